// The error of one sum, against the worst that its model of rounding allows.
#include "helpers/quad.h"
#include "helpers/rows.h"
#include "helpers/suite.h"
#include "ir/operator.h"

#define HALF float_format(FLOAT_16)

static RowSum point_row(double bias, double weight, double x) {
    RowSum start = row_of_bias(bias, fabs(bias), 0);
    RowSum term = {0};
    row_add_term(&term, weight, x, x);
    return row_join(&start, &term);
}

static Quad grow(Quad value, size_t roundings) {
    for (size_t k = 0; k < roundings; k++)
        value *= 1 + (Quad)HALF->unit;
    return value;
}

START_TEST(growth_covers_roundings_in_a_row) {
    for (size_t count = 1; count < 20000; count *= 2)
        ck_assert(rounding_growth(HALF, (double)count) >= grow(1, count) - 1);
}

// One term dwarfs the bias, and meets every rounding at its worst.
START_TEST(a_row_covers_an_execution_that_always_rounds_away) {
    Random random = {1};
    for (int trial = 0; trial < TRIALS; trial++) {
        Rounding rounding = {.run = {trial % 4 ? HALF : NULL}};
        RunError *run = &rounding.run;
        rounding.stored.relative = random_error(&random, -4);
        rounding.stored.absolute = random_error(&random, 6);
        size_t roundings = 0;
        if (run->format) {
            run->products = (unsigned)random_below(&random, 3);
            run->bias_additions = random_below(&random, 3);
            run->fused_additions = random_below(&random, 3);
            run->absorbs = random_below(&random, 2);
            roundings = run->products + run->bias_additions + run->fused_additions + 1 +
                        (run->absorbs ? 4 : 0);
        }
        double weight = random_near(&random, 10);
        double x = random_near(&random, 10);
        double bias_error = random_error(&random, 16);
        RowSum bias = row_of_bias(0x1p-10, 0x1p-10, bias_error);
        RowSum term = point_row(0, weight, x);
        RowSum row = row_join(&bias, &term);
        Quad size = quad_abs((Quad)weight * x);
        Quad stored = size * rounding.stored.relative + (Quad)rounding.stored.absolute * fabs(x);
        ck_assert(row_error(&row, &rounding) >= grow(size + stored + bias_error, roundings) - size);
    }
}

START_TEST(a_row_covers_what_double_precision_cannot_see) {
    RowSum row = point_row(-(1 + 0x1p-29), 1 + 0x1p-30, 1 + 0x1p-30);
    ck_assert(row_error(&row, &(Rounding){.run = {float_format(FLOAT_32)}}) >= 0x1p-60 * 0x1p-24);
    row = point_row(0, 1e-200, 1e-200);
    ck_assert(row_error(&row, &(Rounding){.stored = {.relative = 0.5}}) > 0);
    ck_assert(row_of_bias(DBL_TRUE_MIN, DBL_TRUE_MIN, 0).positive > 0);
    ck_assert(row_of_bias(-DBL_TRUE_MIN, DBL_TRUE_MIN, 0).negative > 0);
}

START_TEST(a_row_covers_flushing) {
    const double tiny = 0.99 * HALF->smallest;
    const struct {
        double bias, weight, x;
        RunError run;
        double lost;
    } cases[] = {
        {0, tiny, 1000, {HALF, .products = 1}, 1000 * tiny},
        {0, 1000, tiny, {HALF, .products = 1}, 1000 * tiny},
        {0, 0x1p-7, tiny * 0x1p7, {HALF, .products = 3}, 3 * tiny},
        {tiny, 1, tiny, {.format = HALF}, 2 * tiny},
        {0, 100 * tiny, 10, {HALF, .products = 2, .late_scale = 100}, 1000 * tiny},
        {10 * tiny, 0, 0, {HALF, .bias_additions = 9}, 10 * tiny},
    };
    for (size_t k = 0; k < sizeof cases / sizeof *cases; k++) {
        RowSum row = point_row(cases[k].bias, cases[k].weight, cases[k].x);
        ck_assert_msg(row_error(&row, &(Rounding){.run = cases[k].run}) >= cases[k].lost, "%zu", k);
    }
}

START_TEST(only_a_plain_copy_is_free_of_error) {
    RowSum copy = point_row(0, 1, 3);
    ck_assert(row_error(&copy, &(Rounding){.run = {HALF, .products = 1}}) == 0);
    const RunError runs[] = {
        {HALF, .products = 2}, {HALF, .bias_additions = 1}, {HALF, .fused_additions = 1}};
    for (size_t k = 0; k < 3; k++)
        ck_assert(row_error(&copy, &(Rounding){.run = runs[k]}) >= 3 * HALF->unit);
}

static bool stays_finite(double weight, double x, RunError run) {
    RowSum row = point_row(0, weight, x);
    return row_stays_finite(&row, &(Rounding){.run = run});
}

START_TEST(an_overflow_on_the_way_is_seen) {
    ck_assert(stays_finite(2, 30000, (RunError){HALF, .products = 1, .early_gain = 2}));
    ck_assert(!stays_finite(2, 32750, (RunError){HALF, .products = 3}));
    ck_assert(!stays_finite(0.5, 1000, (RunError){HALF, .early_gain = 100}));
    ck_assert(!stays_finite(0.5, 1, (RunError){HALF, .products = 3, .early_gain = 32750}));
    ck_assert(!stays_finite(0, 0x1p-60, (RunError){HALF, .early_gain = HALF->largest}));
}

START_TEST(enclosures_hold_the_exact_sum) {
    Random random = {2};
    Problem problem = line_problem(1, 0, (Rounding){0}, 0, 1);
    for (int trial = 0; trial < TRIALS; trial++) {
        int exponent = trial % 2 ? 0 : -540;
        double weight = random_near(&random, exponent);
        double x = random_near(&random, exponent);
        double error = random_error(&random, 2 * exponent + (trial % 3 ? -10 : 55));
        const double biases[] = {0, -weight * x, ldexp(weight, exponent + 20)};
        double bias = biases[random_below(&random, 3)];
        Quad sum = (Quad)weight * x + bias;
        RowSum row = point_row(bias, weight, x);
        double low = 0;
        double high = 0;
        row_enclose(&row, error, &low, &high);
        ck_assert(low <= sum - error && sum + error <= high);

        Expression expression = one_term(&problem.graph, ROLE_INPUT, 0, weight, bias);
        expression.constant_error = error;
        expression.relative_error = random_error(&random, -10);
        Quad doubt = error + expression.relative_error * quad_abs((Quad)weight * x);
        expression_range(&problem.graph, &expression, &x, &x, &low, &high);
        ck_assert(low <= sum - doubt && sum + doubt <= high);
    }
    graph_free(&problem.graph);
}

START_TEST(a_stored_error_covers_its_weights) {
    Random random = {3};
    for (int trial = 0; trial < TRIALS; trial++) {
        int exponent = trial % 2 ? 0 : -1060;
        double weight = random_near(&random, exponent);
        StoredError stored = {0};
        stored.relative = random_error(&random, -20);
        stored.absolute = random_error(&random, exponent - 10);
        Inexact read = stored_weight(&stored, weight);
        ck_assert(read.error >= (Quad)stored.relative * fabs(weight) + stored.absolute);
        stored = (StoredError){0};
        stored_error_cover(&stored, read, 0x1p-15);
        ck_assert((Quad)stored.relative * fabs(weight) + stored.absolute >= read.error);
    }
}

START_TEST(a_node_is_enclosed_with_the_errors_of_its_bias) {
    const double four = 4096;
    const Rounding roundings[] = {{.stored = {.biases = &four}},
                                  {.run = {HALF, .bias_additions = 2, .bias_sizes = &four}}};
    Problem problem = line_problem(1, 1, roundings[_i], 1, 1);
    find_bounds(&problem);
    ck_assert(problem.bounds.lower[1] <= 1 && problem.bounds.upper[1] >= 3);
    graph_free(&problem.graph);
}

START_TEST(a_leaky_unit_is_enclosed_with_the_errors_of_its_slope) {
    const struct {
        double slope, x;
        Rounding rounding;
        double low, high;
    } cases[] = {{0.5, -2, {.stored = {.absolute = 1}}, -3, 1},
                 {-0.5, -2, {.stored = {.absolute = 1}}, -1, 3},
                 {4, -20000, {.run = {HALF, .products = 1}}, -80020, -79980}};
    Problem problem = {0};
    add_input(&problem.graph, 1);
    Activation leaky = {.kind = ACTIVATION_LEAKY, .slopes = &cases[_i].slope};
    add_node(&problem.graph,
             (Node){.kind = OP_ACTIVATION, .rounding = cases[_i].rounding, .activation = leaky}, 1);
    set_box(&problem, cases[_i].x, cases[_i].x);
    find_bounds(&problem);
    ck_assert(problem.bounds.lower[1] <= cases[_i].low &&
              problem.bounds.upper[1] >= cases[_i].high);
    ck_assert((problem.bounds.overflow != NULL) == (_i == 2));
    graph_free(&problem.graph);
}

START_TEST(a_sum_is_exact_only_if_nothing_rounds) {
    ExactSum sum = {0};
    ck_assert(exact_sum_add(&sum, HALF, 2, 1024) && !exact_sum_add(&sum, HALF, 1, 1));
    ck_assert(!exact_sum_add(&(ExactSum){0}, HALF, 0x1p-15, 1024));
    ck_assert(!exact_sum_add(&(ExactSum){0}, HALF, 256, 256));
    ck_assert(!exact_sum_add(&(ExactSum){0}, HALF, 0x1.8p-14, 1));
    const FloatFormat *full = float_format(FLOAT_64);
    ck_assert(!exact_sum_add(&(ExactSum){0}, full, 1 + 0x1p-30, 1 + 0x1p-30));
    ck_assert(!exact_sum_add(&(ExactSum){0}, full, 0x1.0000000000001p-500, 0x1.ffffffffffffep-501));
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, growth_covers_roundings_in_a_row);
    tcase_add_test(tests, a_row_covers_an_execution_that_always_rounds_away);
    tcase_add_test(tests, a_row_covers_what_double_precision_cannot_see);
    tcase_add_test(tests, a_row_covers_flushing);
    tcase_add_test(tests, only_a_plain_copy_is_free_of_error);
    tcase_add_test(tests, an_overflow_on_the_way_is_seen);
    tcase_add_test(tests, enclosures_hold_the_exact_sum);
    tcase_add_test(tests, a_stored_error_covers_its_weights);
    tcase_add_loop_test(tests, a_node_is_enclosed_with_the_errors_of_its_bias, 0, 2);
    tcase_add_loop_test(tests, a_leaky_unit_is_enclosed_with_the_errors_of_its_slope, 0, 3);
    tcase_add_test(tests, a_sum_is_exact_only_if_nothing_rounds);
}
