// Exact MAP against enumeration, and the known relations between the relaxations.
#include "helpers/fields.h"
#include "helpers/suite.h"
#include "mrf/search/map.h"

#include <math.h>
#include <stdlib.h>

static const Job UNLIMITED = {.deadline = INFINITY, .threads = 1};
// Room for so few entries leaves these small fields to the solvers.
enum { NO_ELIMINATION = 1 };

#define ASSERT_AT_MOST(a, b)                                                                       \
    ck_assert_msg((a) <= (b) || (a) <= (b) + 1e-5 * fmax(1, fabs(b)), "%s = %.9g > %s = %.9g", #a, \
                  a, #b, b)
#define ASSERT_CLOSE(a, b)                                                                         \
    do {                                                                                           \
        ASSERT_AT_MOST(a, b);                                                                      \
        ASSERT_AT_MOST(b, a);                                                                      \
    } while (0)

// Checks what holds of any answer, and returns it without its labels.
static MapAnswer solve(const Field *field, MapSettings settings, const Job *job, double exact) {
    MapAnswer answer;
    Error error;
    ASSERT_OK(map_solve(field, &settings, job, &answer, &error), error);
    ck_assert(answer.outcome != OUTCOME_INFEASIBLE || isinf(exact));
    // CBC's bounds rest on its tolerances.
    double slack = settings.relaxation == RELAXATION_NONE ? 1e-9 : 1e-13;
    ck_assert_msg(!(answer.bound > exact + slack * fmax(1, fabs(exact))),
                  "bound %.17g, exact %.17g", answer.bound, exact);
    if (answer.labels)
        ck_assert(answer.energy == field_energy(field, answer.labels) && isfinite(answer.energy));
    else
        ck_assert(isnan(answer.energy));
    free(answer.labels);
    answer.labels = NULL;
    return answer;
}

// INFINITY if the relaxation is infeasible.
static double value_of(const Field *field, Relaxation relaxation, uint32_t clique, double exact) {
    MapAnswer answer =
        solve(field, (MapSettings){relaxation, clique, 1e-6, NO_ELIMINATION}, &UNLIMITED, exact);
    if (answer.outcome == OUTCOME_INFEASIBLE)
        return INFINITY;
    ck_assert_msg(answer.outcome == OUTCOME_SOLVED, "relaxation %d is undecided at %.9g",
                  relaxation, answer.bound);
    if (relaxation == RELAXATION_NONE)
        ck_assert_double_eq_tol(answer.energy, exact, 1e-6 * fmax(1, fabs(exact)));
    return answer.bound;
}

static double bound_of(const Field *field, Relaxation relaxation) {
    return value_of(field, relaxation, MIN_CLIQUE, least_energy(field));
}

START_TEST(the_optimum_is_that_of_enumeration) {
    static const FieldRecipe RECIPES[] = {
        {9, 2, 2, .density = 1, .low = -0.1, .high = 0.1, .repulsion = 2},
        {6, 3, 3, .density = 0.9, .low = 0, .high = 0.3, .repulsion = 3},
        {8, 1, 4, .density = 0.7, .low = -3, .high = 3, .zeros = 0.1},
        {8, 2, 3, .density = 0.8, .low = -3, .high = 3, .zeros = 0.2},
        {8, 3, 3, .density = 0.55, .low = -1, .high = 1, .repulsion = INFINITY},
        {8, 2, 3, .density = 0.9, .low = -2, .high = 2, .zeros = 0.12, .penalty = 1e12},
        {8, 3, 3, .density = 0.55, .low = -1, .high = 1, .repulsion = 1e9},
        {10, 2, 2, .density = 1, .low = -1e8, .high = 1e8},
    };
    Field field = random_field(_i, RECIPES[_i % (sizeof RECIPES / sizeof *RECIPES)]);
    double exact = least_energy(&field);
    double bound = value_of(&field, RELAXATION_NONE, 0, exact);
    ASSERT_CLOSE(bound, exact);
    MapAnswer eliminated = solve(&field, (MapSettings){.gap = 1e-6}, &UNLIMITED, exact);
    ck_assert_int_eq(eliminated.outcome, isinf(exact) ? OUTCOME_INFEASIBLE : OUTCOME_SOLVED);
    field_free(&field);
}
END_TEST

START_TEST(the_relaxations_keep_their_order) {
    FieldRecipe recipe = {6, 2, 2 + _i % 3, .density = _i % 2 ? 1 : 0.6, .low = -1, .high = 1};
    recipe.repulsion = _i % 5;
    recipe.zeros = _i % 4 == 3 ? 0.08 : 0;
    Field field = random_field(_i, recipe);
    double exact = least_energy(&field);
    double value[RELAXATION_COUNT];
    for (Relaxation r = 0; r < RELAXATION_COUNT; r++)
        value[r] = value_of(&field, r, MIN_CLIQUE, exact);
    double larger_cliques = value_of(&field, RELAXATION_SOCP_Q, 6, exact);
    ASSERT_CLOSE(value[RELAXATION_QP_RL], value[RELAXATION_SOCP_MS]);
    ASSERT_AT_MOST(value[RELAXATION_SOCP_MS], value[RELAXATION_SDP_L]);
    ASSERT_AT_MOST(value[RELAXATION_SOCP_MS], value[RELAXATION_LP_S]);
    ASSERT_AT_MOST(value[RELAXATION_LP_S], value[RELAXATION_SOCP_C]);
    ASSERT_AT_MOST(value[RELAXATION_SOCP_C], value[RELAXATION_LP_CYCLE]);
    ASSERT_AT_MOST(value[RELAXATION_LP_CYCLE], value[RELAXATION_SOCP_Q]);
    ASSERT_AT_MOST(value[RELAXATION_SOCP_Q], larger_cliques);
    field_free(&field);
}
END_TEST

START_TEST(every_relaxation_decides_a_field_that_is_mostly_forbidden) {
    Field field = random_field(_i, (FieldRecipe){6, 2, 3, .density = 1, -1, 1, .zeros = 0.25});
    double exact = least_energy(&field);
    for (Relaxation r = 0; r < RELAXATION_COUNT; r++) {
        double value = value_of(&field, r, MIN_CLIQUE, exact);
        ASSERT_AT_MOST(value, exact);
    }
    field_free(&field);
}
END_TEST

START_TEST(lp_s_is_exact_on_trees) {
    Field field = random_field(_i, (FieldRecipe){8, 2, 4, TOPOLOGY_TREE, 1, -3, 3, .zeros = 0.05});
    double bound = bound_of(&field, RELAXATION_LP_S);
    double exact = least_energy(&field);
    ASSERT_CLOSE(bound, exact);
    field_free(&field);
}
END_TEST

START_TEST(lp_s_beats_sdp_l_on_attractive_and_on_bipartite_repulsive_fields) {
    FieldRecipe attractive = {6, 2, 3, TOPOLOGY_ANY, 0.8, .low = -3, .high = 0};
    FieldRecipe repulsive = {6, 2, 3, TOPOLOGY_BIPARTITE, 0.8, .low = 0, .high = 3};
    Field field = random_field(_i, _i % 2 ? attractive : repulsive);
    double sdp = bound_of(&field, RELAXATION_SDP_L);
    double lp = bound_of(&field, RELAXATION_LP_S);
    ASSERT_AT_MOST(sdp, lp);
    field_free(&field);
}
END_TEST

// Unequal labels cost 1 on every edge of the cycle but one, where equal labels do.
static Field frustrated_cycle(uint32_t length) {
    static const double ATTRACT[] = {0, 1, 1, 0};
    static const double REPEL[] = {1, 0, 0, 1};
    uint32_t counts[8];
    uint32_t ring[9] = {0};
    Factor factors[8];
    for (uint32_t a = 0; a < length; a++) {
        counts[a] = 2;
        ring[a] = a;
        factors[a] = (Factor){2, 4, ring + a, a ? ATTRACT : REPEL};
    }
    Field field;
    Error error;
    ASSERT_OK(field_build(counts, length, factors, length, &field, &error), error);
    return field;
}

START_TEST(frustrated_cycles_have_their_known_values) {
    static const struct {
        uint32_t length;
        double sdp_l, socp_c;
    } CYCLES[] = {{3, 0.75, 0.75}, {4, 0, 2 - M_SQRT2}, {6, 0, 0}};
    double wanted[RELAXATION_COUNT] = {[RELAXATION_NONE] = 1,
                                       [RELAXATION_SDP_L] = CYCLES[_i].sdp_l,
                                       [RELAXATION_SOCP_C] = CYCLES[_i].socp_c,
                                       [RELAXATION_LP_CYCLE] = 1,
                                       [RELAXATION_SOCP_Q] = 1};
    Field field = frustrated_cycle(CYCLES[_i].length);
    for (Relaxation r = 0; r < RELAXATION_COUNT; r++)
        ck_assert_double_eq_tol(bound_of(&field, r), wanted[r], 1e-5);
    field_free(&field);
}
END_TEST

// Five mutually repelling variables leave 4 edges equal. lp-cycle leaves a third of each of the 10,
// which the cones of four allow; the cone of five raises that to 3/8.
START_TEST(larger_cliques_tighten_socp_q) {
    Field field = random_field(0, (FieldRecipe){5, 2, 2, .density = 1, .repulsion = 1});
    for (uint32_t p = 0; p < field.node_count; p++)
        field.node_cost[p] = 0;
    ck_assert_double_eq_tol(value_of(&field, RELAXATION_LP_CYCLE, 4, 4), 10.0 / 3, 1e-4);
    ck_assert_double_eq_tol(value_of(&field, RELAXATION_SOCP_Q, 4, 4), 10.0 / 3, 1e-4);
    ck_assert_double_eq_tol(value_of(&field, RELAXATION_SOCP_Q, 5, 4), 3.75, 1e-4);
    field_free(&field);
}
END_TEST

typedef struct {
    int reports_left, cancelled;
} Fuse;

static void burn(void *listener, const Progress *progress) {
    (void)progress;
    Fuse *fuse = listener;
    fuse->cancelled |= --fuse->reports_left <= 0;
}

START_TEST(a_search_that_is_cut_short_keeps_a_labelling_and_a_valid_bound) {
    Field field =
        random_field(_i, (FieldRecipe){7, 3, 3, .density = 1, .high = 0.3, .repulsion = 3});
    Fuse fuse = {1 + 2 * (_i / RELAXATION_COUNT), _i < RELAXATION_COUNT};
    Job job = {INFINITY, &fuse.cancelled, 1, burn, .listener = &fuse};
    MapSettings settings = {_i % RELAXATION_COUNT, MIN_CLIQUE, 1e-6, NO_ELIMINATION};
    MapAnswer answer = solve(&field, settings, &job, least_energy(&field));
    ck_assert(isfinite(answer.energy));
    ck_assert(answer.outcome == OUTCOME_TIMED_OUT ||
              (answer.outcome == OUTCOME_SOLVED && settings.relaxation && _i >= RELAXATION_COUNT));
    field_free(&field);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, the_optimum_is_that_of_enumeration, 0, 64);
    tcase_add_loop_test(tests, the_relaxations_keep_their_order, 0, 12);
    tcase_add_loop_test(tests, every_relaxation_decides_a_field_that_is_mostly_forbidden, 0, 10);
    tcase_add_loop_test(tests, lp_s_is_exact_on_trees, 0, 10);
    tcase_add_loop_test(tests, lp_s_beats_sdp_l_on_attractive_and_on_bipartite_repulsive_fields, 0,
                        12);
    tcase_add_loop_test(tests, frustrated_cycles_have_their_known_values, 0, 3);
    tcase_add_test(tests, larger_cliques_tighten_socp_q);
    tcase_add_loop_test(tests, a_search_that_is_cut_short_keeps_a_labelling_and_a_valid_bound, 0,
                        3 * RELAXATION_COUNT);
}
