// Fields with hyperedges, against an enumeration of their factors as they were given.
#include "helpers/suite.h"
#include "mrf/elimination/andor.h"
#include "mrf/search/feasible.h"
#include "mrf/search/map.h"
#include "support/random.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_VARIABLES = 12, MOST_FACTORS = 24, LONGEST = 243 };

static const Job UNLIMITED = {.deadline = INFINITY, .threads = 1};

typedef struct {
    uint32_t variables, fewest_labels, most_labels, factors, widest;
    double scale;          // of the costs
    double zeros, penalty; // the chance of an entry that costs the penalty
    bool whole;            // costs are whole numbers from 0, and so often tie
} Recipe;

static const Recipe RECIPES[] = {
    {12, 2, 2, 20, 4, .scale = 1},
    {8, 1, 3, 14, 5, .scale = 3, .zeros = 0.15, .penalty = INFINITY},
    {11, 2, 2, 16, 3, .scale = 1, .zeros = 0.25, .penalty = INFINITY},
    {7, 3, 3, 18, 3, .scale = 3, .zeros = 0.3, .penalty = INFINITY, .whole = true},
    {12, 2, 2, 8, 3, .scale = 3, .whole = true},
    {10, 2, 2, 18, 4, .scale = 1, .zeros = 0.12, .penalty = 1e12},
    {8, 2, 3, 20, 3, .scale = 1e8},
    {10, 2, 2, 24, 3, .scale = 1e-4},
};
enum { RECIPE_COUNT = sizeof RECIPES / sizeof *RECIPES };

typedef struct {
    Recipe recipe;
    uint32_t counts[MOST_VARIABLES], scopes[MOST_FACTORS][MOST_VARIABLES];
    double tables[MOST_FACTORS][LONGEST];
    Factor factors[MOST_FACTORS];
    Field field;
    double optimum;
} Sample;

static double energy_of(const Sample *sample, const uint32_t *labels) {
    double sum = 0;
    for (uint32_t f = 0; f < sample->recipe.factors; f++) {
        uint32_t entry = 0;
        for (uint32_t k = 0; k < sample->factors[f].arity; k++)
            entry = entry * sample->counts[sample->scopes[f][k]] + labels[sample->scopes[f][k]];
        sum += sample->tables[f][entry];
    }
    return sum;
}

static double enumerate(const Sample *sample, uint32_t *labels, uint32_t a) {
    if (a == sample->recipe.variables)
        return energy_of(sample, labels);
    double least = INFINITY;
    for (labels[a] = 0; labels[a] < sample->counts[a]; labels[a]++)
        least = fmin(least, enumerate(sample, labels, a + 1));
    return least;
}

static void shuffle(Random *random, uint32_t *items, uint32_t count) {
    for (uint32_t k = 0; k < count; k++) {
        size_t other = random_below(random, k + 1);
        items[k] = other < k ? items[other] : k;
        items[other] = k;
    }
}

static void draw(Sample *sample, uint64_t seed, Recipe recipe) {
    Random random = {seed};
    *sample = (Sample){.recipe = recipe};
    for (uint32_t a = 0; a < recipe.variables; a++)
        sample->counts[a] = recipe.fewest_labels +
                            random_below(&random, recipe.most_labels - recipe.fewest_labels + 1);
    for (uint32_t f = 0; f < recipe.factors; f++) {
        Factor *factor = &sample->factors[f];
        uint32_t arity = f % 3 ? random_below(&random, recipe.widest + 1) : recipe.widest;
        *factor = (Factor){arity, 1, sample->scopes[f], sample->tables[f]};
        shuffle(&random, sample->scopes[f], recipe.variables);
        for (uint32_t k = 0; k < arity; k++)
            factor->length *= sample->counts[factor->scope[k]];
        for (uint32_t k = 0; k < factor->length; k++) {
            double cost = random_between(&random, -recipe.scale, recipe.scale);
            cost = recipe.whole ? floor(fabs(cost)) : cost;
            bool zero = arity && random_between(&random, 0, 1) < recipe.zeros;
            sample->tables[f][k] = zero ? recipe.penalty : cost;
        }
    }
    uint32_t labels[MOST_VARIABLES] = {0};
    sample->optimum = enumerate(sample, labels, 0);
    Error error;
    ASSERT_OK(field_build(sample->counts, recipe.variables, sample->factors, recipe.factors,
                          &sample->field, &error),
              error);
}

static MapAnswer solve(const Sample *sample, MapSettings settings, const Job *job) {
    MapAnswer answer;
    Error error;
    ASSERT_OK(map_solve(&sample->field, &settings, job, &answer, &error), error);
    double noise = 1e-13 * fmax(sample->recipe.scale, fabs(sample->optimum));
    ck_assert(answer.outcome != OUTCOME_INFEASIBLE || isinf(sample->optimum));
    ck_assert_msg(!(answer.bound > sample->optimum + noise), "bound %.17g, optimum %.17g",
                  answer.bound, sample->optimum);
    if (answer.labels) {
        double energy = energy_of(sample, answer.labels);
        ck_assert_double_eq_tol(answer.energy, energy, noise + 1e-13 * fabs(energy));
    }
    free(answer.labels);
    return answer;
}

START_TEST(the_optimum_is_that_of_enumeration_however_little_room_there_is) {
    static const size_t ROOM[] = {0, 1, 600};
    static const double GAPS[] = {1e-6, 1e-9, 0.2};
    Sample sample;
    for (uint64_t seed = 0; seed < 9; seed++) {
        draw(&sample, seed * RECIPE_COUNT + _i, RECIPES[_i % RECIPE_COUNT]);
        for (size_t k = 0; k < 3; k++) {
            MapSettings settings = {.gap = GAPS[seed % 3], .bucket_entries = ROOM[k]};
            MapAnswer answer = solve(&sample, settings, &UNLIMITED);
            bool feasible = isfinite(sample.optimum);
            ck_assert_int_eq(answer.outcome, feasible ? OUTCOME_SOLVED : OUTCOME_INFEASIBLE);
            if (feasible)
                ck_assert(answer.energy - sample.optimum <=
                          settings.gap * fmax(1, fabs(answer.energy)));
        }
        field_free(&sample.field);
    }
}
END_TEST

// Without local search or messages, which leave the search little to do on so small a field.
START_TEST(the_search_is_exact_over_any_order_and_any_clusters) {
    Recipe recipe = RECIPES[_i];
    recipe.whole = true;
    recipe.scale = 9;
    Sample sample;
    for (uint64_t seed = 0; seed < 12; seed++) {
        draw(&sample, seed, recipe);
        uint32_t order[MOST_VARIABLES];
        shuffle(&(Random){seed + 100}, order, recipe.variables);
        Buckets buckets;
        AndOrSearch search = {0};
        Error error;
        ASSERT_OK(buckets_plan(&sample.field, order, seed % 3 * 16, &buckets, &error) &&
                      buckets_fill(&buckets, 1e15, &UNLIMITED, &error),
                  error);
        buckets_forward(&buckets, &UNLIMITED);
        if (seed % 2 && !buckets_are_spent(&buckets)) {
            buckets_backward(&buckets, &UNLIMITED);
            buckets_forward(&buckets, &UNLIMITED);
        }
        ASSERT_OK(andor_begin(&buckets, 0, 1 << 16, &UNLIMITED, &search, &error), error);
        double ticks = 0;
        // Each call starts from the bound of the last, and from its memos.
        while (isfinite(buckets.bound + ticks) &&
               andor_solve(&search, ticks + 1, &ticks) == ANDOR_NONE)
            ck_assert(buckets.bound + ticks <= sample.optimum);
        ck_assert(buckets.bound + ticks == sample.optimum);
        ck_assert(isinf(sample.optimum) || energy_of(&sample, search.labels) == sample.optimum);
        arena_free(&search.arena);
        arena_free(&buckets.arena);
        field_free(&sample.field);
    }
}
END_TEST

START_TEST(backtracking_finds_a_labelling_just_when_one_is_allowed) {
    Recipe recipe = {_i ? 7 : 12,        2, 2 + _i, 22, 3, .scale = 1, .zeros = _i ? 0.22 : 0.2,
                     .penalty = INFINITY};
    int found = 0;
    Sample sample;
    for (uint64_t seed = 0; seed < 40; seed++) {
        draw(&sample, seed, recipe);
        uint32_t labels[MOST_VARIABLES] = {0};
        Outcome outcome = OUTCOME_UNKNOWN;
        Error error;
        ASSERT_OK(labelling_find(&sample.field, INFINITY, &UNLIMITED, labels, &outcome, &error),
                  error);
        ck_assert_int_eq(outcome, isinf(sample.optimum) ? OUTCOME_INFEASIBLE : OUTCOME_SOLVED);
        ck_assert(isinf(sample.optimum) || isfinite(energy_of(&sample, labels)));
        found += outcome == OUTCOME_SOLVED;
        field_free(&sample.field);
    }
    ck_assert(found > 5 && found < 35);
}
END_TEST

START_TEST(lp_s_bounds_the_optimum_and_is_exact_on_one_factor) {
    Recipe recipe = RECIPES[_i % 4];
    recipe.factors = _i < 4 ? recipe.factors : 1;
    Sample sample;
    draw(&sample, _i, recipe);
    MapAnswer answer = solve(&sample, (MapSettings){.relaxation = RELAXATION_LP_S}, &UNLIMITED);
    ck_assert(answer.outcome == OUTCOME_SOLVED || answer.outcome == OUTCOME_INFEASIBLE);
    if (recipe.factors == 1)
        ck_assert_double_eq_tol(answer.bound, sample.optimum, 1e-5);
    field_free(&sample.field);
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

START_TEST(a_search_that_is_cut_short_keeps_a_valid_bound) {
    Sample sample;
    draw(&sample, _i, RECIPES[_i]);
    for (int reports = 0; reports < 40; reports += 3) {
        Fuse fuse = {reports, !reports};
        Job job = {INFINITY, &fuse.cancelled, 1, burn, .listener = &fuse};
        MapAnswer answer = solve(&sample, (MapSettings){.gap = 1e-6, .bucket_entries = 1}, &job);
        ck_assert(answer.outcome != OUTCOME_UNKNOWN);
    }
    field_free(&sample.field);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, the_optimum_is_that_of_enumeration_however_little_room_there_is, 0,
                        RECIPE_COUNT);
    tcase_add_loop_test(tests, the_search_is_exact_over_any_order_and_any_clusters, 0, 5);
    tcase_add_loop_test(tests, backtracking_finds_a_labelling_just_when_one_is_allowed, 0, 2);
    tcase_add_loop_test(tests, lp_s_bounds_the_optimum_and_is_exact_on_one_factor, 0, 8);
    tcase_add_loop_test(tests, a_search_that_is_cut_short_keeps_a_valid_bound, 0, 4);
}
