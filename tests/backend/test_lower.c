#include "backend/lower.h"
#include "backend/solver/solver.h"
#include "helpers/networks.h"
#include "helpers/suite.h"
#include "passes/passes.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { INPUTS = 4 };

static void enclose(Problem *problem) {
    Job job = unlimited_job(1);
    Error error = {""};
    ASSERT_OK(pass_intervals(problem, &job, &error), error);
}

static Lowered lower(const Problem *problem, LowerSettings settings) {
    Job job = unlimited_job(1);
    Error error = {""};
    Lowered lowered;
    ASSERT_OK(lower_problem(problem, &settings, &job, &lowered, &error), error);
    return lowered;
}

static Solution solve(Solver *solver) {
    Job job = unlimited_job(1);
    Error error = {""};
    Solution solution;
    ASSERT_OK(solver_solve_milp(solver, (MilpSettings){0}, &job, &solution, &error), error);
    return solution;
}

// Evaluates the graph at a random point of the problem's box, and fixes the X_i there.
static void fix_inputs(const Problem *problem, Program *program, Random *random, double *values) {
    double x[INPUTS];
    for (size_t i = 0; i < INPUTS; i++) {
        x[i] = random_between(random, problem->bounds.lower[i], problem->bounds.upper[i]);
        program->lower[i] = program->upper[i] = x[i];
    }
    Error error = {""};
    ASSERT_OK(graph_evaluate(&problem->graph, x, values, &error), error);
}

START_TEST(a_fixed_input_leaves_only_the_graphs_output) {
    Random random = {(uint64_t)_i};
    Solver *solver = solver_new();
    for (int trial = 0; trial < 12; trial++) {
        Problem problem = random_dag(&random, INPUTS, 6, 1);
        set_box(&problem, trial % 2 ? 0.1 : -1, trial % 2 ? 0.4 : 1);
        for (int i = 0; i < trial % (INPUTS + 1); i++)
            require(&problem,
                    (Formula){FORMULA_EQUAL, .expression = one_term(&problem.graph, ROLE_INPUT,
                                                                    (size_t)i, 1, -0.25)});
        enclose(&problem);
        Lowered lowered = lower(&problem, (LowerSettings){_i % 2, _i / 2, .for_worker = true});
        double *values = calloc(problem.graph.element_count, sizeof *values);
        fix_inputs(&problem, &lowered.program, &random, values);
        solver_load(solver, &lowered.program);
        lowered.program.cost[INPUTS + 1] = 1;
        for (int maximize = 0; maximize < 2; maximize++) {
            lowered.program.maximize = maximize;
            ck_assert_double_eq_tol(solve(solver).objective,
                                    values[problem.graph.variables[ROLE_OUTPUT][1]], 1e-7);
        }
        free(values);
        lowered_free(&lowered);
        graph_free(&problem.graph);
    }
    solver_free(solver);
}

static Formula random_formula(Graph *graph, Random *random, int depth) {
    if (depth == 0 || random_below(random, 4) == 0) {
        Role role = (Role)random_below(random, ROLE_COUNT);
        return (Formula){random_below(random, 8) ? FORMULA_AT_MOST : FORMULA_EQUAL,
                         .expression = one_term(graph, role, random_below(random, 2),
                                                random_between(random, -2, 2),
                                                random_between(random, -0.5, 0.5))};
    }
    size_t count = random_below(random, 4);
    Formula *children = NEW(&graph->arena, Formula, count);
    for (size_t i = 0; i < count; i++)
        children[i] = random_formula(graph, random, depth - 1);
    return (Formula){depth % 2 ? FORMULA_AND : FORMULA_OR, .children = children,
                     .child_count = count};
}

static bool is_true(const Graph *graph, const Formula *formula, const double *values) {
    if (formula_is_comparison(formula)) {
        double value = expression_value(graph, &formula->expression, values);
        return formula->kind == FORMULA_EQUAL ? value == 0 : value <= 0;
    }
    size_t met = 0;
    for (size_t i = 0; i < formula->child_count; i++)
        met += is_true(graph, &formula->children[i], values);
    return formula->kind == FORMULA_AND ? met == formula->child_count : met > 0;
}

START_TEST(a_fixed_input_is_feasible_just_if_the_property_holds) {
    Random random = {7};
    Solver *solver = solver_new();
    int feasible = 0;
    for (int trial = 0; trial < 150; trial++) {
        Problem problem = random_dag(&random, INPUTS, 3, 1);
        Graph *graph = &problem.graph;
        Port hidden = {ROLE_HIDDEN, "h", graph->nodes[2].shape, FLOAT_64, graph->nodes[2].first};
        ck_assert(graph_add_port(graph, hidden, &(Error){""}));
        require(&problem, random_formula(graph, &random, 3 + trial % 2));
        enclose(&problem);
        Lowered lowered = lower(&problem, (LowerSettings){0});
        double *values = calloc(graph->element_count, sizeof *values);
        fix_inputs(&problem, &lowered.program, &random, values);
        solver_load(solver, &lowered.program);
        bool holds = is_true(graph, &problem.property, values);
        ck_assert_int_eq(solve(solver).status, holds ? SOLVE_OPTIMAL : SOLVE_INFEASIBLE);
        feasible += holds;
        free(values);
        lowered_free(&lowered);
        graph_free(graph);
    }
    ck_assert(feasible > 30 && feasible < 120);
    solver_free(solver);
}

START_TEST(full_forms_give_every_choice_a_binary) {
    Problem problem = random_dag(&(Random){(uint64_t)_i}, INPUTS, 8, 1);
    set_box(&problem, 0.2, 0.21);
    enclose(&problem);
    size_t kinks = 0;
    for (size_t n = 0; n < problem.graph.node_count; n++) {
        const Node *node = &problem.graph.nodes[n];
        if (node->kind == OP_ACTIVATION)
            kinks += node->size * (node->activation.kind == ACTIVATION_CLAMP ? 2 : 1);
    }
    Lowered full = lower(&problem, (LowerSettings){.full_relu = true, .full_max = true});
    Lowered reduced = lower(&problem, (LowerSettings){0});
    ck_assert_uint_eq(full.selector_count, problem.graph.candidate_count);
    ck_assert_uint_eq(program_integer_count(&full.program), kinks + full.selector_count);
    ck_assert_uint_lt(program_integer_count(&reduced.program), (kinks + full.selector_count) / 2);
    lowered_free(&full);
    lowered_free(&reduced);
    graph_free(&problem.graph);
}

START_TEST(a_form_gets_a_column_just_if_that_saves_nonzeros) {
    // The middle layer's elements are read once each with one output, and nine times with nine.
    Random random = {1};
    Problem problem = {0};
    Node last = add_input(&problem.graph, INPUTS);
    last = add_dense(&problem.graph, &last, 2, 1, &random);
    last = add_dense(&problem.graph, &last, _i ? 9 : 1, 1, &random);
    add_output(&problem.graph, &last);
    set_box(&problem, -1, 1);
    enclose(&problem);
    Lowered lowered = lower(&problem, (LowerSettings){0});
    ck_assert_uint_eq(lowered.program.nonzero_count, _i ? 2 * (INPUTS + 1) + 9 * 3 : INPUTS + 1);
    lowered_free(&lowered);
    graph_free(&problem.graph);
}

START_TEST(a_program_past_the_limit_is_refused) {
    enum { CHANNELS = 128, LENGTH = 20000 };
    Problem problem = {0};
    Graph *graph = &problem.graph;
    Node node = add_input(graph, (size_t)CHANNELS * LENGTH);
    double *ones = NEW(&graph->arena, double, node.size * 2);
    for (size_t i = 0; i < node.size * 2; i++)
        ones[i] = 1;
    Window window = {1, false, {LENGTH}, {LENGTH}, {1}, {1}, {1}, {0}, {0}};
    node.kind = OP_CONV;
    node.conv = (Conv){node.first, 1, 1, CHANNELS, CHANNELS, window, ones, ones};
    Error error = {""};
    ASSERT_OK(graph_add(graph, &node, &error), error);
    add_output(graph, &node);
    problem.bounds = (Bounds){NEW(&graph->arena, double, node.size * 2), .upper = ones};
    Job job = unlimited_job(1);
    ck_assert(!lower_problem(&problem, &(LowerSettings){0}, &job, &(Lowered){0}, &error));
    ck_assert_ptr_nonnull(strstr(error.message, "limit"));
    graph_free(graph);
}

static void check_names(const char **names, size_t count) {
    for (size_t i = 0; i < count; i++) {
        ck_assert(!strncmp(names[i], "net_", 4) && strlen(names[i]) <= 100);
        ck_assert(isalpha((unsigned char)names[i][4]) && tolower(names[i][4]) != 'e');
        for (const char *letter = names[i]; *letter; letter++)
            ck_assert(isalnum((unsigned char)*letter) || *letter == '_');
        for (size_t other = 0; other < i; other++)
            ck_assert_str_ne(names[i], names[other]);
    }
}

START_TEST(names_are_safe_and_unique_whatever_nodes_are_called) {
    static const char *const hostile[] = {"", "a b\nENDATA\n", "a_b", "\xff\xc3\xa9:<=+",
                                          "/very/long/name/that/goes/on/and/on/and/on/and/on"};
    Random random = {(uint64_t)_i};
    Problem problem = random_dag(&random, INPUTS, 6, 1);
    for (size_t n = 0; n < problem.graph.node_count; n++)
        problem.graph.nodes[n].name = hostile[_i];
    enclose(&problem);
    Lowered lowered = lower(&problem, (LowerSettings){true, true, true, .prefix = "net_"});
    check_names(lowered.program.column_names, lowered.program.column_count);
    check_names(lowered.program.row_names, lowered.program.row_count);
    ck_assert_str_eq(lowered.program.column_names[INPUTS + 1], "net_Y_1");
    lowered_free(&lowered);

    static const char *const refused[] = {
        "1st", "a b", "Inference_", "na", "e1_", "E9", "ee", ".5", "a_prefix_that_is_far_too_long"};
    Job job = unlimited_job(1);
    Error error = {""};
    for (size_t i = 0; i < sizeof refused / sizeof *refused; i++) {
        ck_assert(!lower_problem(&problem, &(LowerSettings){.prefix = refused[i]}, &job, &lowered,
                                 &error));
        ck_assert_ptr_nonnull(strstr(error.message, "prefix"));
    }
    graph_free(&problem.graph);
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_fixed_input_leaves_only_the_graphs_output, 0, 4);
    tcase_add_test(tests, a_fixed_input_is_feasible_just_if_the_property_holds);
    tcase_add_loop_test(tests, full_forms_give_every_choice_a_binary, 0, 6);
    tcase_add_loop_test(tests, a_form_gets_a_column_just_if_that_saves_nonzeros, 0, 2);
    tcase_add_test(tests, a_program_past_the_limit_is_refused);
    tcase_add_loop_test(tests, names_are_safe_and_unique_whatever_nodes_are_called, 0, 5);
}
