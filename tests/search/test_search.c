#include "helpers/brute_force.h"
#include "helpers/networks.h"
#include "helpers/proofs.h"
#include "helpers/suite.h"
#include "passes/passes.h"
#include "search/milp.h"
#include "search/search.h"

#include <math.h>
#include <stdlib.h>

#define GAP 1e-6

typedef enum { ALONE, THREADED, WITHOUT_ATTACK, BY_CBC } Way;

// Keeps no values. An infeasible problem must have a proof too.
static Answer solve(Problem *problem, Way way) {
    Job job = unlimited_job(way == ALONE ? 1 : 2);
    Error error = {""};
    Answer answer;
    ASSERT_OK(pass_intervals(problem, &job, &error), error);
    SearchSettings settings = {way != WITHOUT_ATTACK, .gap = GAP};
    ASSERT_OK(way == BY_CBC
                  ? milp_solve(problem, &(MilpRoute){.gap = GAP / 10}, &job, &answer, &error)
                  : search_solve(problem, &settings, &job, &answer, &error),
              error);
    ck_assert(answer.values || answer.outcome != OUTCOME_SOLVED);
    if (answer.outcome == OUTCOME_INFEASIBLE && (way == ALONE || way == THREADED))
        assert_refuted(problem, job.threads);
    free(answer.values);
    return answer;
}

static Answer maximize(Problem problem, Way way, Arena *arena) {
    problem.graph.arena = *arena;
    problem.sense = SENSE_MAXIMIZE;
    problem.objective = one_term(&problem.graph, ROLE_OUTPUT, 0, 1, 0);
    Answer answer = solve(&problem, way);
    *arena = problem.graph.arena;
    return answer;
}

static Outcome can_exceed(Problem *problem, double threshold, Way way) {
    Formula region = problem->property;
    require(problem, (Formula){FORMULA_BELOW, .expression = one_term(&problem->graph, ROLE_OUTPUT,
                                                                     0, -1, threshold)});
    Outcome outcome = solve(problem, way).outcome;
    problem->property = region;
    return outcome;
}

// The output's spread over many points of the box, which is more than the search's few show.
static double sampled_spread(const Problem *problem) {
    const Graph *graph = &problem->graph;
    Random random = {7};
    double least = INFINITY;
    double greatest = -INFINITY;
    for (int sample = 0; sample < 200; sample++) {
        double *values = sample_values(graph, &random);
        least = fmin(values[graph->variables[ROLE_OUTPUT][0]], least);
        greatest = fmax(values[graph->variables[ROLE_OUTPUT][0]], greatest);
        free(values);
    }
    return greatest - least;
}

static void assert_maximum(Problem *problem, double wanted, double margin) {
    double spread = 2 * sampled_spread(problem);
    for (Way way = ALONE; way < BY_CBC; way++) {
        Answer answer = maximize(*problem, way, &problem->graph.arena);
        double gap = GAP * spread + 1e-9 * (spread > 0 ? fabs(wanted) : fmax(fabs(wanted), 1));
        ck_assert_double_eq_tol(answer.objective, wanted, 1.2 * gap);
        ck_assert_double_ge(answer.bound, wanted - gap / 5);
        // An optimum that is flat beside its own size cannot be proven in double precision.
        bool excused = answer.outcome == OUTCOME_UNKNOWN && spread < 1e-5 * fabs(wanted);
        ck_assert(excused ||
                  (answer.outcome == OUTCOME_SOLVED && answer.bound - answer.objective <= gap));
        ck_assert_int_eq(can_exceed(problem, wanted - margin, way), OUTCOME_SOLVED);
        ck_assert_int_eq(can_exceed(problem, wanted + margin, way), OUTCOME_INFEASIBLE);
    }
}

START_TEST(matches_brute_force_over_phases) {
    Random random = {(uint64_t)_i};
    for (int trial = 0; trial < 20; trial++) {
        Problem problem = random_mlp(&random, (size_t[]){2, 8, 8, 8, 8, 1}, 6, SCALES[_i]);
        double high = true_maximum(&problem, 1);
        double margin = 1e-6 * (high + true_maximum(&problem, -1)) + 1e-8 * fabs(high);
        assert_maximum(&problem, high, margin);
        graph_free(&problem.graph);
    }
}

// With this many inputs the search splits ReLUs, on β-CROWN.
START_TEST(matches_cbc_with_many_inputs) {
    Problem problem = random_mlp(&(Random){(uint64_t)_i}, (size_t[]){200, 12, 8, 8, 1}, 5, 1);
    set_box(&problem, -0.05, 0.05);
    Answer reference = maximize(problem, BY_CBC, &problem.graph.arena);
    ck_assert_int_eq(reference.outcome, OUTCOME_SOLVED);
    assert_maximum(&problem, reference.objective, 1e-4);
    graph_free(&problem.graph);
}

static Formula random_formula(Problem *problem, Random *random, int depth) {
    Arena *arena = &problem->graph.arena;
    if (depth == 0 || random_below(random, 5) == 0) {
        Term terms[] = {
            {ROLE_INPUT, (uint32_t)random_below(random, 2), random_between(random, -1, 1)},
            {(Role)random_below(random, 2), 0, random_between(random, -1, 1)}};
        terms[1].index = terms[1].role == ROLE_INPUT ? 2 : (uint32_t)random_below(random, 2);
        Expression expression = {COPY(arena, Term, terms, 2), 1 + random_below(random, 2),
                                 .constant = random_between(random, -0.6, 0.6)};
        return (Formula){random_below(random, 10) ? FORMULA_AT_MOST : FORMULA_EQUAL,
                         .expression = expression};
    }
    size_t count = 2 + random_below(random, 2);
    Formula *children = NEW(arena, Formula, count);
    for (size_t i = 0; i < count; i++)
        children[i] = random_formula(problem, random, depth - 1);
    return (Formula){depth % 2 ? FORMULA_OR : FORMULA_AND, .children = children,
                     .child_count = count};
}

START_TEST(matches_cbc_under_random_formulas) {
    Random random = {(uint64_t)_i};
    Problem problem = random_dag(&random, 3, 4, 1);
    require(&problem, random_formula(&problem, &random, 2 + _i % 3));
    Answer reference = maximize(problem, BY_CBC, &problem.graph.arena);
    ck_assert(reference.outcome == OUTCOME_SOLVED || reference.outcome == OUTCOME_INFEASIBLE);
    ck_assert_int_eq(solve(&problem, THREADED).outcome, reference.outcome);
    if (reference.outcome == OUTCOME_SOLVED)
        assert_maximum(&problem, reference.objective, 1e-4);
    else
        ck_assert_int_eq(maximize(problem, THREADED, &problem.graph.arena).outcome,
                         OUTCOME_INFEASIBLE);
    graph_free(&problem.graph);
}

// Such a constraint also narrows the neurons' bounds, and may settle those that it speaks of.
START_TEST(matches_cbc_under_a_constraint_on_hidden_values) {
    Problem problem = random_mlp(&(Random){(uint64_t)_i}, (size_t[]){24, 6, 6, 1}, 4, 1);
    Graph *graph = &problem.graph;
    const Node *relu = &graph->nodes[2];
    Error error = {""};
    ASSERT_OK(
        graph_add_port(graph, (Port){ROLE_HIDDEN, "h", relu->shape, FLOAT_64, relu->first}, &error),
        error);
    Term terms[] = {{ROLE_HIDDEN, 0, -1}, {ROLE_HIDDEN, 1, 1}, {ROLE_HIDDEN, 2, 1}};
    require(&problem, (Formula){.expression = {terms, 3, .constant = 4 + _i % 5}});
    Answer reference = maximize(problem, BY_CBC, &graph->arena);
    ck_assert_int_eq(reference.outcome, OUTCOME_SOLVED);
    assert_maximum(&problem, reference.objective, 1e-4);
    graph_free(graph);
}

// Each input lies outside (−0.5, 0.5), in 2^40 ways that must not be listed.
START_TEST(many_disjunctions_do_not_multiply) {
    Problem problem = random_mlp(&(Random){1}, (size_t[]){40, 1}, 2, 1);
    Graph *graph = &problem.graph;
    double wanted = graph->nodes[1].dense.bias[0];
    for (size_t i = 0; i < 40; i++) {
        require(&problem,
                combine(&problem, FORMULA_OR,
                        (Formula){.expression = one_term(graph, ROLE_INPUT, i, 1, 0.5)},
                        (Formula){.expression = one_term(graph, ROLE_INPUT, i, -1, 0.5)}));
        wanted += fabs(graph->nodes[1].dense.weights[i]);
    }
    assert_maximum(&problem, wanted, 1e-4);
    graph_free(graph);
}

// Y_0 = relu(width − Σ |w_k·(x − c)|) for a few random w_k: zero with no gradient, except in a
// sliver around a hidden point c, where it reaches `width`.
static Problem planted_needle(Random *random, size_t inputs, double width) {
    enum { FACETS = 12 };
    Problem problem = random_mlp(random, (size_t[]){inputs, 2 * FACETS, 1, 1}, 4, 1);
    Arena *arena = &problem.graph.arena;
    Node *nodes = problem.graph.nodes;
    double *weights = COPY(arena, double, nodes[1].dense.weights, 2 * FACETS * inputs);
    double *bias = NEW(arena, double, 2 * FACETS);
    double *sum = NEW(arena, double, 2 * FACETS);
    for (size_t i = 0; i < inputs; i++) {
        double center = random_between(random, -0.9, 0.9);
        for (size_t k = 0; k < 2 * FACETS; k++) {
            weights[k * inputs + i] =
                k % 2 ? -weights[(k - 1) * inputs + i] : weights[k * inputs + i];
            bias[k] -= weights[k * inputs + i] * center;
            sum[k] = -1;
        }
    }
    const double *last = COPY(arena, double, ((double[]){width, 1, 0}), 3);
    const double *replacements[][2] = {{weights, bias}, {sum, last}, {last + 1, last + 2}};
    for (int layer = 0; layer < 3; layer++) {
        nodes[1 + 2 * layer].dense.weights = replacements[layer][0];
        nodes[1 + 2 * layer].dense.bias = replacements[layer][1];
    }
    problem.graph.ports[0].type = FLOAT_32;
    return problem;
}

START_TEST(a_planted_counterexample_is_found_without_gradients) {
    const size_t inputs[] = {2, 5, 16, 30, 300};
    double width = _i < 5 ? 1e-2 : 1e-4;
    Problem problem = planted_needle(&(Random){(uint64_t)_i}, inputs[_i % 5], width);
    ck_assert_int_eq(can_exceed(&problem, width / 2, WITHOUT_ATTACK), OUTCOME_SOLVED);
    ck_assert_int_eq(can_exceed(&problem, width * 2, WITHOUT_ATTACK), OUTCOME_INFEASIBLE);
    graph_free(&problem.graph);
}

START_TEST(a_bound_that_is_attained_is_not_exceeded) {
    Problem problem = {0};
    Node input = add_input(&problem.graph, 1);
    Node relu = add_relu(&problem.graph, &input);
    add_output(&problem.graph, &relu);
    set_box(&problem, -1, 1);
    ck_assert_int_eq(can_exceed(&problem, 1, (Way)_i), OUTCOME_INFEASIBLE);
    require(&problem, (Formula){.expression = one_term(&problem.graph, ROLE_OUTPUT, 0, -1, 1)});
    ck_assert_int_eq(solve(&problem, (Way)_i).outcome, OUTCOME_SOLVED);
    graph_free(&problem.graph);
}

static void cancel_later(void *flag, const Progress *progress) {
    if (progress->open > 0)
        __atomic_store_n((int *)flag, 1, __ATOMIC_RELAXED);
}

START_TEST(a_cancelled_search_reports_the_best_so_far) {
    Problem problem = random_mlp(&(Random){1}, (size_t[]){_i ? 12 : 60, 70, 70, 70, 1}, 5, 1);
    problem.sense = SENSE_MINIMIZE;
    problem.objective = one_term(&problem.graph, ROLE_OUTPUT, 0, 1, 0);
    int cancelled = 0;
    Job job = {INFINITY, &cancelled, 2, cancel_later, &cancelled, unlimited_job(2).pool};
    Error error = {""};
    Answer answer;
    ASSERT_OK(pass_intervals(&problem, &job, &error), error);
    ASSERT_OK(search_solve(&problem, &(SearchSettings){.attack = true, .gap = GAP}, &job, &answer,
                           &error),
              error);
    ck_assert_int_eq(answer.outcome, OUTCOME_TIMED_OUT);
    ck_assert_double_eq(answer.objective, answer.values[problem.graph.variables[ROLE_OUTPUT][0]]);
    ck_assert_double_lt(answer.bound, answer.objective);
    free(answer.values);
    graph_free(&problem.graph);
}

// The distance to a hyperplane is its margin over the dual norm of its normal.
START_TEST(the_radius_of_a_linear_classifier_is_exact) {
    enum { INPUTS = 6 };
    Norm norm = (Norm)(_i % 2);
    Problem problem = random_mlp(&(Random){(uint64_t)_i}, (size_t[]){INPUTS, 1}, 2, 1);
    const Dense *dense = &problem.graph.nodes[1].dense;
    double dual = 0;
    for (size_t i = 0; i < INPUTS; i++)
        dual =
            norm == NORM_ONE ? fmax(fabs(dense->weights[i]), dual) : dual + fabs(dense->weights[i]);
    double margin = _i < 4 ? 0.3 : 100;
    require(&problem, (Formula){.expression = one_term(&problem.graph, ROLE_OUTPUT, 0, -1,
                                                       dense->bias[0] + margin)});
    Job job = unlimited_job(2);
    Error error = {""};
    Answer answer;
    ASSERT_OK(search_radius(&problem, (double[INPUTS]){0}, norm,
                            &(SearchSettings){.attack = true, .gap = GAP}, &job, &answer, &error),
              error);
    ck_assert_int_eq(answer.outcome, _i < 4 ? OUTCOME_SOLVED : OUTCOME_INFEASIBLE);
    if (answer.values)
        ck_assert(answer.bound <= margin / dual && fabs(answer.objective - margin / dual) <= GAP &&
                  answer.objective - answer.bound <= GAP);
    free(answer.values);
    graph_free(&problem.graph);
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, matches_brute_force_over_phases, 0, SCALE_COUNT);
    tcase_add_loop_test(tests, matches_cbc_with_many_inputs, 0, 3);
    tcase_add_loop_test(tests, matches_cbc_under_random_formulas, 0, 60);
    tcase_add_loop_test(tests, matches_cbc_under_a_constraint_on_hidden_values, 0, 10);
    tcase_add_test(tests, many_disjunctions_do_not_multiply);
    tcase_add_loop_test(tests, a_planted_counterexample_is_found_without_gradients, 0, 10);
    tcase_add_loop_test(tests, a_bound_that_is_attained_is_not_exceeded, ALONE, BY_CBC);
    tcase_add_loop_test(tests, a_cancelled_search_reports_the_best_so_far, 0, 2);
    tcase_add_loop_test(tests, the_radius_of_a_linear_classifier_is_exact, 0, 6);
}
