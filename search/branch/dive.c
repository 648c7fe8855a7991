#include "search/branch/dive.h"

#include "search/branch/triangle.h"
#include "support/random.h"
#include "support/rounding.h"
#include "support/tuning.h"

#include <string.h>

typedef struct {
    Triangle triangle;
    bool *fixed; // per unstable neuron
    double *center;
    size_t steps_left;
} Dive;

// Solves the program as it stands and returns its proven bound. What the tableau claims but cannot
// prove is drift, which a fresh start removes.
static double solve(Dive *dive) {
    Brancher *brancher = dive->triangle.brancher;
    Simplex *simplex = dive->triangle.simplex;
    SimplexStatus status = simplex_solve(simplex, goal_limit(brancher->goal, 0), brancher->job);
    double bound = simplex_proven_bound(simplex);
    bool drifted = simplex->objective - bound > TABLEAU_DRIFT * simplex->cost_scale;
    if (brancher_closes(brancher, bound) || (status == SIMPLEX_OPTIMAL && !drifted))
        return bound;
    if (drifted || status != SIMPLEX_CUT_OFF)
        simplex_start(simplex);
    simplex_solve(simplex, INFINITY, brancher->job);
    return greater(simplex_proven_bound(simplex), bound);
}

// The neuron whose relaxation costs the bound most, or `neurons` if all are exact.
static size_t choose_neuron(const Dive *dive, bool *active) {
    const Triangle *triangle = &dive->triangle;
    const Simplex *simplex = triangle->simplex;
    size_t chosen = triangle->neurons;
    double best = 0;
    for (size_t n = 0; n < triangle->neurons; n++) {
        bool leaning = false;
        double excess = triangle_excess(triangle, n, &leaning);
        double scale = simplex->scale[simplex->columns + 2 * n];
        if (dive->fixed[n] ||
            (simplex->status == SIMPLEX_OPTIMAL && excess <= DIVE_EXACT_SHARE * scale))
            continue;
        double score = excess * (fabs(simplex->duals[2 * n + 1]) +
                                 NEURON_TIE_BREAK * simplex->cost_scale / scale);
        if (chosen == triangle->neurons || score > best) {
            best = score;
            chosen = n;
            *active = leaning;
        }
    }
    return chosen;
}

// A vertex can miss a strict comparison, or round out of its region. The average of several that
// lie in the same linear piece is further inside.
static void try_center(Dive *dive) {
    Triangle *triangle = &dive->triangle;
    Simplex *simplex = triangle->simplex;
    Range *margin = &simplex->bounds[triangle_margin(triangle)];
    for (size_t n = 0; n < triangle->neurons; n++) {
        bool active = false;
        double previous = 0;
        triangle_excess(triangle, n, &active);
        triangle_fix(triangle, n, active, &previous);
    }
    margin->upper =
        greater(lesser(goal_limit(triangle->brancher->goal, 0), margin->upper), simplex->objective);
    memset(dive->center, 0, triangle->inputs * sizeof *dive->center);
    simplex->cost[triangle_margin(triangle)] = 0;
    Random random = {1};
    for (int solves = 0; solves < CENTERING_SOLVES; solves++) {
        for (size_t i = 0; i < triangle->inputs; i++)
            simplex->cost[i] =
                solves % 2 ? -simplex->cost[i] : random_between(&random, -1, 1) / simplex->scale[i];
        simplex_reprice(simplex);
        simplex_solve(simplex, INFINITY, triangle->brancher->job);
        for (size_t i = 0; i < triangle->inputs; i++)
            dive->center[i] += simplex->values[i] / CENTERING_SOLVES;
    }
    triangle_try(triangle, dive->center);
    memset(simplex->cost, 0, triangle->inputs * sizeof *simplex->cost);
    simplex->cost[triangle_margin(triangle)] = 1;
    simplex_reprice(simplex);
}

// The program's optimum is a true point, yet it neither passed its replay nor closed the leaf.
static bool give_up(Dive *dive, double bound) {
    Brancher *brancher = dive->triangle.brancher;
    Simplex *simplex = dive->triangle.simplex;
    size_t variables = simplex->columns + simplex->rows;
    Arena arena = {0};
    const Range *saved = COPY(&arena, Range, simplex->bounds, variables);
    TRY(arena_ok(&arena, brancher->error));
    double value = triangle_tried_value(&dive->triangle);
    try_center(dive);
    memcpy(simplex->bounds, saved, variables * sizeof *saved);
    arena_free(&arena);
    brancher_give_up(brancher, bound, value);
    return true;
}

static bool explore(Dive *dive, double bound);

static bool explore_phase(Dive *dive, size_t neuron, bool active, double bound) {
    Domain *domain = &dive->triangle.brancher->domain;
    uint32_t index = dive->triangle.neuron_at[neuron];
    Range whole = domain->ranges[index];
    double previous = 0;
    double *changed = triangle_fix(&dive->triangle, neuron, active, &previous);
    domain->ranges[index] = active ? (Range){0, whole.upper} : (Range){whole.lower, 0};
    dive->fixed[neuron] = domain->guarded[index] = true;
    bool ok = explore(dive, bound);
    dive->fixed[neuron] = domain->guarded[index] = false;
    domain->ranges[index] = whole;
    *changed = previous;
    return ok;
}

static bool explore(Dive *dive, double bound) {
    Brancher *brancher = dive->triangle.brancher;
    if (brancher_closes(brancher, bound))
        return true;
    if (dive->steps_left == 0 || job_expired(brancher->job)) {
        brancher->domain.bound = bound;
        return brancher_store_domain(brancher, (DomainSplit){SPLIT_NOTHING, 0});
    }
    dive->steps_left--;
    brancher->processed++;
    bound = greater(solve(dive), bound);
    if (!brancher_closes(brancher, bound))
        triangle_try(&dive->triangle, dive->triangle.simplex->values);
    if (brancher_closes(brancher, bound) || job_expired(brancher->job))
        return explore(dive, bound);
    bool active = false;
    size_t neuron = choose_neuron(dive, &active);
    if (neuron == dive->triangle.neurons)
        return give_up(dive, bound);
    return explore_phase(dive, neuron, active, bound) &&
           explore_phase(dive, neuron, !active, bound);
}

static bool build_and_explore(Dive *dive, Brancher *brancher, Arena *arena) {
    TRY(triangle_build(&dive->triangle, brancher, arena));
    dive->fixed = NEW(arena, bool, dive->triangle.neurons);
    dive->center = NEW(arena, double, dive->triangle.inputs);
    dive->steps_left = STEPS_PER_DIVE;
    return arena_ok(arena, brancher->error) && explore(dive, brancher->domain.bound);
}

bool dive_domain(Brancher *brancher) {
    Arena arena = {0};
    Dive dive = {0};
    size_t before = brancher->simplex.work;
    bool ok = build_and_explore(&dive, brancher, &arena);
    brancher->work += TABLEAU_ENTRY_COST * (brancher->simplex.work - before);
    arena_free(&arena);
    return ok;
}
