// Boxes, intervals and strict comparisons must keep every point that rounding may let in.
#include "helpers/quad.h"
#include "helpers/rows.h"
#include "helpers/suite.h"
#include "ir/box.h"
#include "passes/bounds/strict.h"

static void narrow(Box *box, Expression expression) {
    Error error = {""};
    ASSERT_OK(box_narrow(box, &(Formula){FORMULA_AT_MOST, .expression = expression}, &error),
              error);
}

// a·x + b·y + constant ≤ 0 at a fixed y, or without it.
START_TEST(a_box_keeps_the_furthest_point) {
    Random random = {1};
    for (int trial = 0; trial < TRIALS; trial++) {
        int exponent = trial % 2 ? 0 : -540;
        double a = fabs(random_near(&random, exponent));
        double b = random_near(&random, exponent);
        double y = _i ? random_near(&random, exponent) : 0;
        double constant = _i && trial % 3 ? -b * y : random_near(&random, 2 * exponent);
        Term terms[] = {{ROLE_INPUT, 0, a}, {ROLE_INPUT, 1, b}};
        Expression expression = {terms, 1 + (size_t)_i, .constant = constant};
        expression.constant_error = random_error(&random, 2 * exponent - 10);
        double relative = expression.relative_error = random_error(&random, -10);
        Quad rest = (Quad)b * y + constant;
        Quad doubt = relative * quad_abs((Quad)b * y) + expression.constant_error;
        Box box = {(double[]){-INFINITY, y}, (double[]){INFINITY, y}, .size = 2};
        narrow(&box, expression);
        Quad end = box.upper[0];
        ck_assert(a * end - relative * quad_abs(a * end) + rest - doubt >= 0);
        if (_i)
            continue;
        box.upper[0] = INFINITY;
        box.inner = true;
        narrow(&box, expression);
        end = box.upper[0];
        ck_assert(a * end + relative * quad_abs(a * end) + rest + doubt <= 0);
    }
}

START_TEST(a_box_is_not_emptied_by_doubt_or_overflow) {
    Box box = {(double[]){1, 1, 1, 1}, (double[]){1, 1, 1, 1}, .size = 4};
    narrow(&box, (Expression){.constant = 1, .constant_error = 2});
    Term terms[4];
    for (uint32_t k = 0; k < 4; k++)
        terms[k] = (Term){ROLE_INPUT, k, k < 2 ? 1e308 : -1e308};
    narrow(&box, (Expression){terms, .count = 4});
    ck_assert(!box.empty);
}

START_TEST(an_input_is_rounded_to_its_type) {
    const double ends[][4] = {{1.0001, 1.9999, 1, 2}, {1e-5, 1, 0, 1}, {0, 1e5, 0, 1e5}};
    Problem problem = line_problem(1, 0, (Rounding){0}, ends[_i][0], ends[_i][1]);
    problem.graph.nodes->rounding.run.format = float_format(FLOAT_16);
    find_bounds(&problem);
    ck_assert(problem.bounds.lower[0] == ends[_i][2] && problem.bounds.upper[0] == ends[_i][3]);
    ck_assert((problem.bounds.overflow != NULL) == (_i == 2));
    graph_free(&problem.graph);
}

START_TEST(an_end_that_may_be_passed_is_not_sharpened) {
    const double half = 0.5;
    const struct {
        double bias;
        StoredError stored;
        double low, end;
    } cases[] = {{0, {.absolute = 2}, 0, 0},
                 {0, {.biases = &half}, 0, 0},
                 {0, {.relative = 0.5}, 1, -1},
                 {DBL_TRUE_MIN, {.relative = 0}, 0, 0}};
    Problem problem =
        line_problem(-1, cases[_i].bias, (Rounding){.stored = cases[_i].stored}, cases[_i].low, 2);
    find_bounds(&problem);
    ck_assert(problem.bounds.upper[1] > cases[_i].end);
    graph_free(&problem.graph);
}

START_TEST(a_doubtful_strict_comparison_is_not_refuted) {
    Problem problem = line_problem(1, 0, (Rounding){0}, 1, 2);
    find_bounds(&problem);
    Expression below = one_term(&problem.graph, ROLE_OUTPUT, 0, 1, -1);
    ck_assert(strict_is_refuted(&problem.graph, &problem.bounds, &below));
    *(_i ? &below.relative_error : &below.constant_error) = 1e-20;
    ck_assert(!strict_is_refuted(&problem.graph, &problem.bounds, &below));
    graph_free(&problem.graph);
}

// relu(x) + 0.1 > 0.1 means x > 0, unless anything about it is inexact.
START_TEST(only_an_exact_plateau_is_stepped_over) {
    const double speck = 1e-20;
    const Rounding roundings[6] = {[1] = {.stored = {.absolute = speck}},
                                   [2] = {.stored = {.biases = &speck}},
                                   [3] = {.run = {float_format(FLOAT_32), .bias_additions = 1}}};
    double level = _i == 1 ? 0 : 0.1;
    Graph graph = {0};
    Node last = add_input(&graph, 1);
    last = add_relu(&graph, &last);
    last = add_row(&graph, &last, &(double){1}, _i == 5 ? 1.0 / 3 : level, roundings[_i]);
    add_output(&graph, &last);
    Expression above = one_term(&graph, ROLE_OUTPUT, 0, _i == 5 ? -3 : -1, _i == 5 ? 1 : level);
    above.constant_error = _i == 4 ? speck : 0;
    ck_assert(strict_before_plateau(&graph, &above, &(Excess){0}) == (_i == 0));
    graph_free(&graph);
}

START_TEST(a_box_counts_the_terms_that_its_constant_swallows) {
    enum { COUNT = 64 };
    Term terms[COUNT];
    double lower[COUNT];
    double upper[COUNT];
    for (uint32_t k = 0; k < COUNT; k++) {
        terms[k] = (Term){ROLE_INPUT, k, 1};
        lower[k] = k ? -0x1p-55 : -INFINITY;
        upper[k] = 0;
    }
    narrow(&(Box){lower, upper, .size = COUNT}, (Expression){terms, COUNT, .constant = 1});
    ck_assert(upper[0] >= -1 + (Quad)0x1p-55 * (COUNT - 1));
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_box_keeps_the_furthest_point, 0, 2);
    tcase_add_test(tests, a_box_is_not_emptied_by_doubt_or_overflow);
    tcase_add_loop_test(tests, an_input_is_rounded_to_its_type, 0, 3);
    tcase_add_loop_test(tests, an_end_that_may_be_passed_is_not_sharpened, 0, 4);
    tcase_add_loop_test(tests, a_doubtful_strict_comparison_is_not_refuted, 0, 2);
    tcase_add_loop_test(tests, only_an_exact_plateau_is_stepped_over, 0, 6);
    tcase_add_test(tests, a_box_counts_the_terms_that_its_constant_swallows);
}
