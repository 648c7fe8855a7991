#include "helpers/quad.h"
#include "helpers/suite.h"

// Of two operands: ordinary ones, and those whose product or quotient underflows.
static const int EXPONENTS[][2] = {{0, 0}, {-530, -530}, {-600, -600}, {-530, 530}, {-1060, 0}};
enum { EXPONENT_COUNT = sizeof EXPONENTS / sizeof *EXPONENTS };

START_TEST(outward_rounding_passes_the_true_result) {
    Random random = {1};
    for (int trial = 0; trial < TRIALS; trial++) {
        double a = fabs(random_near(&random, EXPONENTS[_i][0]));
        double b = fabs(random_near(&random, EXPONENTS[_i][1]));
        double c = fabs(random_near(&random, EXPONENTS[_i][0]));
        Quad product = (Quad)a * b;
        ck_assert(round_down(a * b) <= product && product <= round_up(a * b));
        ck_assert(add_up(a, c) >= (Quad)a + c && multiply_up(a, b) >= product);
        ck_assert(divide_up(a, b) >= (Quad)a / b && error_above(a + c) >= (Quad)a + c);
        ck_assert(inexact_relative(a, b).error >= product);
        ck_assert(inexact_greatest_size((Inexact){-a, c}) >= (Quad)a + c);
        ck_assert(inexact_least_size((Inexact){-a, c}) <= (Quad)a - c);
    }
}

START_TEST(a_sum_that_loses_every_term_is_within_its_error) {
    for (size_t terms = 0; terms < 100; terms++) {
        // One more, for subtracting the bound itself.
        double lost = (double)(terms + 1) * DBL_EPSILON / 2;
        ck_assert(sum_error(terms) >= lost);
    }
}

// `truth` gets one end of the number's range.
static Inexact draw(Random *random, int exponent, Quad *truth) {
    double value = random_near(random, exponent);
    Inexact number = {value, random_error(random, exponent - 10)};
    *truth = (Quad)value + random_sign(random) * number.error;
    return number;
}

START_TEST(arithmetic_covers_the_ends_of_its_operands) {
    Random random = {2};
    for (int trial = 0; trial < TRIALS; trial++) {
        Quad x = 0;
        Quad y = 0;
        Quad z = 0;
        Inexact a = draw(&random, EXPONENTS[_i][0], &x);
        Inexact b = draw(&random, EXPONENTS[_i][1], &y);
        Inexact c = draw(&random, EXPONENTS[_i][0], &z);
        ck_assert(covers(inexact_add(a, inexact_negate(c)), x - z));
        ck_assert(covers(inexact_multiply(a, b), x * y));
        ck_assert(covers(inexact_divide(a, b), x / y));
        Inexact root = inexact_sqrt((Inexact){fabs(a.value), a.error});
        Quad low = (Quad)root.value - root.error;
        Quad high = (Quad)root.value + root.error;
        ck_assert(low * low <= quad_abs(x) && quad_abs(x) <= high * high);
    }
}

START_TEST(an_operand_that_may_be_zero_is_covered) {
    ck_assert(inexact_divide((Inexact){1, 0}, (Inexact){1, 2}).error == INFINITY);
    for (int square = 2; square < 50; square++) {
        Quad error = inexact_sqrt((Inexact){0, square}).error;
        ck_assert(error * error >= square);
    }
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, outward_rounding_passes_the_true_result, 0, EXPONENT_COUNT);
    tcase_add_test(tests, a_sum_that_loses_every_term_is_within_its_error);
    tcase_add_loop_test(tests, arithmetic_covers_the_ends_of_its_operands, 0, EXPONENT_COUNT);
    tcase_add_test(tests, an_operand_that_may_be_zero_is_covered);
}
