// Every curve's values, intervals and lines, held to MPFR.
#include "helpers/curves.h"
#include "helpers/suite.h"
#include "ir/curves/arc.h"
#include "support/random.h"

#include <mpfr.h>

enum { BITS = 160, RANGES = 150, POINTS = 10 };
#define NEAREST MPFR_RNDN

// x / (1 + exp(−t)), in place of t.
static void gate(mpfr_t t, double x) {
    mpfr_neg(t, t, NEAREST);
    mpfr_exp(t, t, NEAREST);
    mpfr_add_d(t, t, 1, NEAREST);
    mpfr_d_div(t, x, t, NEAREST);
}

static void gated_value(const Curve *curve, double x, mpfr_t y) {
    if (curve->kind == CURVE_GELU) {
        mpfr_sqrt_ui(y, 2, NEAREST);
        mpfr_d_div(y, -x, y, NEAREST);
        mpfr_erfc(y, y, NEAREST);
        mpfr_mul_d(y, y, x, NEAREST);
        mpfr_div_ui(y, y, 2, NEAREST);
        return;
    }
    if (curve->kind == CURVE_GELU_TANH) {
        mpfr_sqr(y, y, NEAREST);
        mpfr_mul_d(y, y, curve->b, NEAREST);
        mpfr_add_d(y, y, curve->a, NEAREST);
        mpfr_mul_d(y, y, 2 * x, NEAREST);
    }
    gate(y, curve->kind == CURVE_SIGMOID ? 1 : x);
}

static void true_value(const Curve *curve, double x, mpfr_t y) {
    static int (*const FUNCTIONS[CURVE_KIND_COUNT])(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t) = {
        [CURVE_TANH] = mpfr_tanh, [CURVE_ERF] = mpfr_erf,   [CURVE_EXP] = mpfr_exp,
        [CURVE_LOG] = mpfr_log,   [CURVE_SQRT] = mpfr_sqrt, [CURVE_SQUARE] = mpfr_sqr,
        [CURVE_SIN] = mpfr_sin,   [CURVE_COS] = mpfr_cos};
    mpfr_set_d(y, x, NEAREST);
    if (FUNCTIONS[curve->kind]) {
        FUNCTIONS[curve->kind](y, y, NEAREST);
    } else if (curve->kind == CURVE_POWER || curve->kind == CURVE_RECIPROCAL) {
        MPFR_DECL_INIT(exponent, BITS);
        mpfr_set_d(exponent, curve->kind == CURVE_POWER ? curve->a : -1, NEAREST);
        mpfr_pow(y, y, exponent, NEAREST);
    } else if (curve->kind == CURVE_SOFTPLUS) {
        mpfr_set_d(y, -fabs(x), NEAREST);
        mpfr_exp(y, y, NEAREST);
        mpfr_log1p(y, y, NEAREST);
        mpfr_add_d(y, y, fmax(x, 0), NEAREST);
    } else if (curve->kind == CURVE_HARD_SWISH) {
        mpfr_set_d(y, fmin(fmax(x, -3), 3), NEAREST);
        mpfr_add_d(y, y, 3, NEAREST);
        mpfr_mul_d(y, y, x, NEAREST);
        mpfr_div_ui(y, y, 6, NEAREST);
    } else if (curve->kind == CURVE_ELU) {
        if (x < 0)
            mpfr_expm1(y, y, NEAREST);
        mpfr_mul_d(y, y, x < 0 ? curve->a : 1, NEAREST);
        mpfr_mul_d(y, y, curve->b, NEAREST);
    } else {
        gated_value(curve, x, y);
    }
}

// Tiny, huge, saturated, or around an inflection, a kink or an extremum.
static Range random_range(const Curve *curve, Random *random) {
    static const double LANDMARKS[] = {0,          0,          3,      1.5,  M_SQRT2, 1.4185,
                                       2.39935728, 1.27846454, 0.7518, M_PI, M_PI_2,  20,
                                       40,         700,        1e5,    1e9};
    static const double WIDTHS[] = {1e-300, 1e-15, 1e-9, 1e-5, 0.01, 0.5,
                                    2,      6,     50,   1e4,  1e12, 1e60};
    for (;;) {
        double middle = LANDMARKS[random_below(random, sizeof LANDMARKS / sizeof *LANDMARKS)] *
                        (random_below(random, 2) ? 1 : -1);
        double width = WIDTHS[random_below(random, sizeof WIDTHS / sizeof *WIDTHS)];
        Range range = {middle - width * fmax(random_between(random, -0.3, 1), 0),
                       middle + width * fmax(random_between(random, -0.3, 1), 0)};
        if (domain_contains(curve_domain(curve), NULL, range) &&
            isfinite(range_magnitude(arc_of(curve, range).values)))
            return range;
    }
}

static double point_in(Range range, Random *random) {
    double share = fmin(fmax(random_between(random, -0.1, 1.1), 0), 1);
    double x = random_below(random, 4) ? (1 - share) * range.lower + share * range.upper
                                       : random_between(random, -4, 4);
    return fmin(fmax(x, range.lower), range.upper);
}

static void assert_side(const CurveArc *arc, Line line, int side, double x) {
    MPFR_DECL_INIT(y, BITS);
    MPFR_DECL_INIT(bound, 2200);
    true_value(arc->curve, x, y);
    mpfr_set_d(bound, x, NEAREST);
    mpfr_mul_d(bound, bound, line.slope, NEAREST);
    mpfr_add_d(bound, bound, line.offset, NEAREST);
    if (!isfinite(line.offset) || side * mpfr_cmp(y, bound) < 0)
        ck_abort_msg("%s over [%a, %a], side %d, at %a", curve_row(arc->curve)->name, arc->x.lower,
                     arc->x.upper, side, x);
}

START_TEST(lines_and_intervals_hold_the_curve) {
    const Curve *curve = &TEST_CURVES[_i];
    Random random = {_i};
    for (int k = 0; k < RANGES; k++) {
        CurveArc arc = arc_of(curve, random_range(curve, &random));
        for (int side = -1; side <= 1; side += 2) {
            double near = point_in(arc.x, &random);
            Line lines[] = {{0, side > 0 ? arc.values.lower : arc.values.upper},
                            arc_line(&arc, side, near),
                            arc_line_of_slope(&arc, side, random_between(&random, -1, 2))};
            for (int p = 0; p < 3 * POINTS; p++)
                assert_side(&arc, lines[p % 3], side,
                            p < 3   ? near
                            : p < 6 ? arc.x.lower
                            : p < 9 ? arc.x.upper
                                    : point_in(arc.x, &random));
        }
    }
    mpfr_free_cache();
}

START_TEST(values_and_slopes_are_as_accurate_as_stated) {
    const Curve *curve = &TEST_CURVES[_i];
    Random random = {_i};
    MPFR_DECL_INIT(y, BITS);
    MPFR_DECL_INIT(next, BITS);
    for (int k = 0; k < RANGES; k++) {
        double x = point_in(random_range(curve, &random), &random);
        Tangent tangent = curve_at(curve, x);
        true_value(curve, x, y);
        double value = mpfr_get_d(y, NEAREST);
        ck_assert_double_le(fabs(tangent.value - value), CURVE_ERROR / 2 * fabs(value) + 1e-300);
        if (fabs(x) < 1e-3 || fabs(x) > 6 || fabs(fabs(x) - 3) < 1e-12)
            continue;
        true_value(curve, nextafter(x, INFINITY), next);
        mpfr_sub(next, next, y, NEAREST);
        double slope = mpfr_get_d(next, NEAREST) / (nextafter(x, INFINITY) - x);
        ck_assert_double_le(fabs(tangent.slope - slope),
                            CURVE_ERROR / 2 * (fabs(slope) + curve_row(curve)->slope_cancels));
    }
    mpfr_free_cache();
}

// A line that only held would pass the first test by lying anywhere.
START_TEST(the_gap_between_the_lines_falls_with_the_square_of_the_width) {
    const Curve *curve = &TEST_CURVES[_i];
    for (int k = 1; k <= 5; k++) {
        double radius = pow(10, -k);
        CurveArc arc = arc_of(curve, (Range){1.2 - radius, 1.2 + radius});
        Line below = arc_line(&arc, 1, 1.2);
        Line above = arc_line(&arc, -1, 1.2);
        ck_assert_double_le((above.slope - below.slope) * 1.2 + above.offset - below.offset,
                            10 * radius * radius);
        ck_assert_double_ge(range_magnitude(curve_slopes(arc.curve, arc.x)),
                            fabs(arc.to - arc.from) / (2.001 * radius));
    }
}

START_TEST(every_row_is_among_the_curves_tested) {
    bool seen = false;
    for (int k = 0; k < TEST_CURVE_COUNT; k++)
        seen |= (int)TEST_CURVES[k].kind == _i;
    ck_assert(seen);
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, lines_and_intervals_hold_the_curve, 0, TEST_CURVE_COUNT);
    tcase_add_loop_test(tests, values_and_slopes_are_as_accurate_as_stated, 0, TEST_CURVE_COUNT);
    tcase_add_loop_test(tests, the_gap_between_the_lines_falls_with_the_square_of_the_width, 0,
                        TEST_CURVE_COUNT);
    tcase_add_loop_test(tests, every_row_is_among_the_curves_tested, 0, CURVE_KIND_COUNT);
}
