#include "frontend/objective.h"
#include "frontend/region.h"
#include "helpers/networks.h"
#include "helpers/suite.h"

#include <float.h>
#include <math.h>

// Its three outputs are its three inputs.
static Graph graph;
static Error error;

static void build(void) {
    Node input = add_input(&graph, 3);
    add_output(&graph, &input);
}

static void release(void) {
    graph_free(&graph);
}

static bool holds(const Formula *formula, const double *x) {
    size_t true_children = 0;
    for (size_t c = 0; c < formula->child_count; c++)
        true_children += holds(&formula->children[c], x);
    if (formula_is_comparison(formula))
        return expression_value(&graph, &formula->expression, x) <= 0;
    return formula->kind == FORMULA_OR ? true_children > 0 : true_children == formula->child_count;
}

static bool box_of(const char *text, Formula *property) {
    Intervals box;
    return intervals_parse(text, &graph.arena, &box, &error) &&
           region_box(&graph, &box, property, &error);
}

START_TEST(regions_hold_where_their_definitions_do) {
    const double center[] = {0, 0.5, 1};
    Intervals clip = {&center[0], &center[2], 1};
    Formula same;
    Formula each;
    Formula ball;
    Formula rival;
    ASSERT_OK(box_of("-0.25:1", &same) && box_of("0:1, .5 : .5,-1e0:0", &each), error);
    ASSERT_OK(region_ball(&graph, center, 0.25, &clip, &ball, &error), error);
    ASSERT_OK(region_ball(&graph, center, INFINITY, NULL, &rival, &error), error);
    ck_assert_uint_eq(rival.child_count, 0);
    ASSERT_OK(region_add_label(&graph, 1, &rival, &error), error);
    for (int point = 0; point < 8 * 8 * 8; point++) {
        double x[3];
        bool in_same = true;
        bool in_ball = true;
        for (int i = 0, rest = point; i < 3; i++, rest /= 8) {
            x[i] = rest % 8 * 0.25 - 0.5;
            in_same = in_same && x[i] >= -0.25 && x[i] <= 1;
            in_ball = in_ball && fabs(x[i] - center[i]) <= 0.25 && x[i] >= 0 && x[i] <= 1;
        }
        ck_assert(holds(&same, x) == in_same);
        ck_assert(holds(&each, x) == (x[0] >= 0 && x[0] <= 1 && x[1] == 0.5 && x[2] <= 0));
        ck_assert(holds(&ball, x) == in_ball);
        ck_assert(holds(&rival, x) == (x[0] >= x[1] || x[2] >= x[1]));
    }
}

// These sums fit a long double.
START_TEST(a_ball_has_the_next_doubles_outwards_as_strict_ends) {
    size_t strict = 0;
    for (int step = 1; step < 200; step++) {
        const double center[] = {step * 0.01, step * -0.03, 0.5};
        double eps = step % 2 ? 0.1 : 0.25;
        Formula ball;
        ASSERT_OK(region_ball(&graph, center, eps, NULL, &ball, &error), error);
        ck_assert_uint_eq(ball.child_count, 6);
        for (const Formula *side = ball.children; side < ball.children + 6; side++) {
            const Term *term = side->expression.terms;
            long double end = (long double)term->coefficient * center[term->index] + eps;
            double limit = -side->expression.constant;
            ck_assert(limit >= end && nextafter(limit, -INFINITY) < end);
            ck_assert_int_eq(side->kind, limit == end ? FORMULA_AT_MOST : FORMULA_BELOW);
            strict += side->kind == FORMULA_BELOW;
        }
    }
    ck_assert_uint_gt(strict, 100);
}

START_TEST(a_ball_meets_the_clip_and_the_last_double) {
    Formula ball;
    Intervals clip = {(double[]){0}, (double[]){1}, 1};
    ASSERT_OK(region_ball(&graph, (double[]){1, 1, 1}, 1e-30, &clip, &ball, &error), error);
    ck_assert(ball.children[0].kind == FORMULA_BELOW && ball.children[0].expression.constant < 1);
    ck_assert(ball.children[1].kind == FORMULA_AT_MOST &&
              ball.children[1].expression.constant == -1);
    const double beside[] = {1 + DBL_EPSILON, 1, 1};
    ASSERT_REFUSED(region_ball(&graph, beside, 0.9 * DBL_EPSILON, &clip, &ball, &error), error,
                   "X_0");
    const double far[] = {DBL_MAX, -DBL_MAX, 0};
    ASSERT_OK(region_ball(&graph, far, 1, NULL, &ball, &error), error);
    ck_assert_uint_eq(ball.child_count, 4);
    ASSERT_OK(region_ball(&graph, far, DBL_MAX, NULL, &ball, &error), error);
    ck_assert_uint_eq(ball.child_count, 4);
}

START_TEST(a_centre_must_lie_inside_the_clip) {
    Intervals clip = {(double[]){0}, (double[]){1}, 1};
    const double beside[] = {0, 1 + DBL_EPSILON, 1};
    ASSERT_OK(region_check_center(&graph, (double[]){0, 0.5, 1}, &clip, &error), error);
    ASSERT_OK(region_check_center(&graph, beside, NULL, &error), error);
    ASSERT_REFUSED(region_check_center(&graph, beside, &clip, &error), error,
                   "X_1 = 1.0000000000000002 lies outside the clip 0:1");
    ASSERT_REFUSED(region_check_center(&graph, (double[]){0, 0, -1e-300}, &clip, &error), error,
                   "X_2");
}

START_TEST(an_objective_keeps_its_rounding) {
    Expression objective;
    ASSERT_OK(objective_parse("Y_0/3 + 1e16 + 1", &graph, &objective, &error), error);
    ck_assert(objective.constant_error >= 1 && objective.relative_error >= 0x1p-54);
    ASSERT_OK(objective_parse("0.1*Y_0 - X_0/4 + 0.3", &graph, &objective, &error), error);
    ck_assert(objective.constant_error == 0 && objective.relative_error == 0);
}

START_TEST(a_label_keeps_the_region) {
    Formula property;
    ASSERT_OK(box_of("0:1", &property) && region_add_label(&graph, 2, &property, &error), error);
    ck_assert(holds(&property, (double[]){1, 0, 0}));
    ck_assert(!holds(&property, (double[]){2, 0, 0}) && !holds(&property, (double[]){0, 0, 1}));
}

START_TEST(bad_regions_are_refused) {
    Formula property = {0};
    const double center[] = {0, 128, NAN};
    Intervals clip = {(double[]){0}, (double[]){1}, 1};
    ASSERT_REFUSED(box_of("", &property), error, "expected LO:HI");
    ASSERT_REFUSED(box_of("0:1,0:inf", &property), error, "found '0:inf'");
    ASSERT_REFUSED(box_of("0,5:1", &property), error, "expected LO:HI");
    ASSERT_REFUSED(box_of("0:1,0:1", &property), error, "2 intervals, but the model has 3");
    ASSERT_REFUSED(box_of("0:1,2:1,0:1", &property), error, "X_1 the empty interval 2:1");
    ASSERT_REFUSED(region_ball(&graph, center, -1, NULL, &property, &error), error, "at least 0");
    ASSERT_REFUSED(region_ball(&graph, center, 1, &clip, &property, &error), error, "same units");
    ASSERT_REFUSED(region_add_label(&graph, 3, &property, &error), error, "0 to 2");
}

START_TEST(objectives_follow_the_rules_of_arithmetic) {
    static const struct {
        const char *text;
        size_t terms;
        double value; // at 1, 10, 100
    } CASES[] = {{"Y_2 - 0.5*X_0", 2, 99.5},     {" -Y_1", 1, -10},
                 {"1-X_0-X_1--3", 2, -7},        {"2 Y_1 + 1e1X_0", 2, 30},
                 {"(X_1+X_2)/2/5*3", 2, 33},     {"-2*(1 - (Y_0 - X_2))", 2, -200},
                 {"Y_1 + X_1 - Y_1 + 4", 1, 14}, {"7", 0, 7}};
    for (size_t i = 0; i < sizeof CASES / sizeof *CASES; i++) {
        Expression objective;
        ASSERT_OK(objective_parse(CASES[i].text, &graph, &objective, &error), error);
        ck_assert_uint_eq(objective.count, CASES[i].terms);
        ck_assert_double_eq_tol(expression_value(&graph, &objective, (double[]){1, 10, 100}),
                                CASES[i].value, 1e-12);
    }
}

START_TEST(bad_objectives_are_refused) {
    char deep[1000] = "";
    memset(deep, '(', sizeof deep - 1);
    const char *const cases[][2] = {
        {"", "at its end"},         {"Y_0 +", "at its end"},  {"Y_3", "there is no Y_3"},
        {"y0", "such as X_0"},      {"X_0*", "at its end"},   {"X_0 Y_0", "at 'Y_0'"},
        {"0,5*X_0", "at ',5*X_0'"}, {"(X_0", "expected ')'"}, {"X_0/0", "division by zero"},
        {"X_0**2", "at '*2'"},      {"1/2 X_0^2", "at '^2'"}, {deep, "limit"}};
    Expression objective;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        ASSERT_REFUSED(objective_parse(cases[i][0], &graph, &objective, &error), error,
                       cases[i][1]);
}

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, build, release);
    tcase_add_test(tests, regions_hold_where_their_definitions_do);
    tcase_add_test(tests, a_ball_has_the_next_doubles_outwards_as_strict_ends);
    tcase_add_test(tests, a_ball_meets_the_clip_and_the_last_double);
    tcase_add_test(tests, a_centre_must_lie_inside_the_clip);
    tcase_add_test(tests, an_objective_keeps_its_rounding);
    tcase_add_test(tests, a_label_keeps_the_region);
    tcase_add_test(tests, bad_regions_are_refused);
    tcase_add_test(tests, objectives_follow_the_rules_of_arithmetic);
    tcase_add_test(tests, bad_objectives_are_refused);
}
