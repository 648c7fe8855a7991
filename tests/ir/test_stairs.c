// A staircase's lines and cuts, against its value at each riser and the doubles beside it.
#include "helpers/quad.h"
#include "helpers/suite.h"
#include "ir/units/stairs.h"
#include "support/random.h"

static const Unit *const STAIRS[] = {&STEP_UNIT, &ABOVE_UNIT, &SIGN_UNIT, &FLOOR_UNIT, &ROUND_UNIT};

// Often a riser, or beside one.
static double random_end(Random *random) {
    double end = random_between(random, -6, 6);
    if (random_below(random, 2))
        return ldexp(end, -(int)random_below(random, 2) * (int)random_below(random, 60));
    double half = nearbyint(end) / 2;
    return nextafter(half, half + (double)random_below(random, 3) - 1);
}

static Range random_range(Random *random) {
    double a = random_end(random);
    double b = random_end(random);
    return (Range){lesser(a, b), greater(a, b)};
}

static bool holds_at(const Unit *unit, Range x, double slope, double at) {
    Range residual = stairs_residual(unit, x, slope);
    at = lesser(greater(at, x.lower), x.upper);
    Quad rest = unit->value(NULL, 0, at) - (Quad)slope * at;
    return residual.lower <= rest && rest <= residual.upper;
}

START_TEST(lines_hold_on_both_sides_of_every_riser) {
    const Unit *unit = STAIRS[_i];
    Random random = {(uint64_t)_i};
    int wrong = 0;
    for (int trial = 0; trial < 3000; trial++) {
        Range x = random_range(&random);
        double at = random_between(&random, x.lower, x.upper);
        const double slopes[] = {stairs_lower_slope(unit, x, at), stairs_upper_slope(unit, x, at),
                                 random_between(&random, 0, 3)};
        for (int k = 0; k < 3; k++)
            for (int half = -13; half <= 13; half++)
                for (int side = -1; side <= 1; side++)
                    wrong +=
                        !holds_at(unit, x, slopes[k], nextafter(half / 2.0, half / 2.0 + side));
    }
    ck_assert_int_eq(wrong, 0);
}

START_TEST(a_cut_parts_two_steps_and_loses_no_double) {
    const Unit *unit = STAIRS[_i];
    Random random = {(uint64_t)_i};
    for (int trial = 0; trial < 3000; trial++) {
        Range x = random_range(&random);
        Cut cut;
        bool parts = stairs_cut(unit, x, random_end(&random), &cut);
        ck_assert(parts == !stairs_are_flat(unit, x));
        ck_assert(!parts ||
                  (x.lower <= cut.below && cut.above <= x.upper &&
                   nextafter(cut.below, INFINITY) == cut.above &&
                   unit->value(NULL, 0, cut.below) + 1 == unit->value(NULL, 0, cut.above)));
    }
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, lines_hold_on_both_sides_of_every_riser, 0, 5);
    tcase_add_loop_test(tests, a_cut_parts_two_steps_and_loses_no_double, 0, 5);
}
