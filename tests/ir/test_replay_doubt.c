// A counterexample must be clear of every error that its graph and its property carry.
#include "helpers/rows.h"
#include "helpers/suite.h"
#include "ir/execute.h"
#include "ir/replay.h"

static double output(const Problem *problem, Execution execution, double x) {
    double values[2];
    Error error = {""};
    ASSERT_OK(graph_execute(&problem->graph, execution, &x, values, &error), error);
    return values[1];
}

START_TEST(a_shaken_sum_moves_by_each_of_its_errors) {
    const FloatFormat *half = float_format(FLOAT_16);
    const double speck = 1e-30;
    const double one = 1;
    const struct {
        double weight, x;
        Rounding rounding;
        double moved;
    } cases[] = {
        {2, 3, {.stored = {.relative = 0.5}}, 3 * 16},
        {2, 3, {.stored = {.absolute = 1}}, 3},
        {2, 3, {.stored = {.biases = &one}}, 1},
        {2, 3, {.stored = {.biases = &speck}}, DBL_EPSILON},
        {1025, 3, {.run = {.format = half}}, 3075 * half->unit / 2},
        {1024, 3, {.run = {half, .products = 99}}, 3072 * half->unit * 5},
        {0x1p-10, 0x1p-10, {.run = {half, .products = 1}}, half->smallest / 2},
    };
    for (size_t k = 0; k < sizeof cases / sizeof *cases; k++) {
        Problem problem = line_problem(cases[k].weight, 0, cases[k].rounding, 0, 3);
        double moved =
            output(&problem, EXECUTION_SHAKEN, cases[k].x) - cases[k].weight * cases[k].x;
        ck_assert_msg(fabs(moved) >= cases[k].moved, "case %zu", k);
        graph_free(&problem.graph);
    }
}

// Whether Y_0 ≤ limit at X_0 = 1.
static bool replays(Problem *problem, double limit, double constant_error, double relative_error) {
    Expression expression = one_term(&problem->graph, ROLE_OUTPUT, 0, 1, -limit);
    expression.constant_error = constant_error;
    expression.relative_error = relative_error;
    problem->property = (Formula){FORMULA_AT_MOST, .expression = expression};
    double values[2];
    bool holds = false;
    Error error = {""};
    ASSERT_OK(replay_point(problem, NULL, NULL, &(double){1}, values, &holds, &error), error);
    return holds;
}

START_TEST(a_point_must_clear_the_errors_of_the_property) {
    Problem problem = line_problem(2, 0, (Rounding){0}, 0, 1);
    ck_assert(replays(&problem, 3, 0.25, 0.25));
    ck_assert(!replays(&problem, 3, 2, 0) && !replays(&problem, 3, 0, 0.75));
    graph_free(&problem.graph);
}

START_TEST(a_point_must_pass_by_as_much_as_its_runs_differ) {
    Problem problem = line_problem(2, 0, (Rounding){.stored = {.relative = 1e-6}}, 0, 1);
    double first = output(&problem, EXECUTION_SHAKEN, 1);
    double second = output(&problem, EXECUTION_SHAKEN + 1, 1);
    double greatest = fmax(fmax(first, second), 2);
    double spread = greatest - fmin(fmin(first, second), 2);
    ck_assert(replays(&problem, greatest + 1.01 * spread, 0, 0));
    ck_assert(!replays(&problem, greatest + 0.99 * spread, 0, 0));
    graph_free(&problem.graph);
}

START_TEST(a_long_sum_is_shaken_further) {
    enum { TERMS = 400 };
    double x[TERMS];
    double weights[TERMS];
    for (int k = 0; k < TERMS; k++) {
        x[k] = 1025;
        weights[k] = k % 2 ? 3 : -3;
    }
    Graph graph = {0};
    Node input = add_input(&graph, TERMS);
    add_row(&graph, &input, weights, 0, (Rounding){.run = {float_format(FLOAT_16)}});
    double values[TERMS + 1];
    Error error = {""};
    ASSERT_OK(graph_execute(&graph, EXECUTION_SHAKEN, x, values, &error), error);
    ck_assert(fabs(values[TERMS]) >= sqrt(TERMS) / 2 * 3075 * 0x1p-11);
    graph_free(&graph);
}

START_TEST(a_near_point_is_spared_no_run) {
    for (int k = 0; k < 40; k++) {
        Rounding rounding = {.run = {float_format(FLOAT_16), .products = 1}};
        Problem problem = line_problem(1025 + k, 0.1 * k + 0.05, rounding, 0, 1);
        problem.graph.nodes->rounding.run.format = rounding.run.format;
        double least = INFINITY;
        double greatest = -INFINITY;
        for (Execution execution = 0; execution <= EXECUTION_SHAKEN + 2; execution++) {
            least = fmin(output(&problem, execution, 1), least);
            greatest = fmax(output(&problem, execution, 1), greatest);
        }
        ck_assert(!replays(&problem, greatest + 0.99 * (greatest - least), 0, 0));
        graph_free(&problem.graph);
    }
}

START_TEST(an_equation_is_met_within_its_own_error) {
    Problem problem = line_problem(2, 0, (Rounding){0}, 0, 1);
    problem.property =
        (Formula){FORMULA_EQUAL, .expression = one_term(&problem.graph, ROLE_OUTPUT, 0, 1, -2.001)};
    for (int k = 0; k < 2; k++) {
        problem.property.expression.constant_error = 0.002 * k;
        double values[2];
        bool holds = false;
        Error error = {""};
        ASSERT_OK(replay_point(&problem, NULL, NULL, &(double){1}, values, &holds, &error), error);
        ck_assert(holds == k);
    }
    graph_free(&problem.graph);
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_shaken_sum_moves_by_each_of_its_errors);
    tcase_add_test(tests, a_point_must_clear_the_errors_of_the_property);
    tcase_add_test(tests, a_point_must_pass_by_as_much_as_its_runs_differ);
    tcase_add_test(tests, a_long_sum_is_shaken_further);
    tcase_add_test(tests, a_near_point_is_spared_no_run);
    tcase_add_test(tests, an_equation_is_met_within_its_own_error);
}
