#include "search/branch/dive.h"

#include "search/branch/proof.h"
#include "search/branch/triangle.h"
#include "support/random.h"
#include "support/rounding.h"
#include "support/tuning.h"

#include <string.h>

typedef struct {
    Triangle triangle;
    bool *fixed;                      // per unstable neuron
    double *center, *vertex, *pulled; // per input
    size_t steps_left;
} Dive;

static double proven_bound(Dive *dive, double before) {
    double bound = simplex_proven_bound(dive->triangle.simplex);
    if (brancher_must_prove(dive->triangle.brancher, bound, before))
        triangle_prove(&dive->triangle, bound);
    return bound;
}

// Solves the program as it stands and returns its proven bound. What the tableau claims but cannot
// prove is drift, which a fresh start removes.
static double solve(Dive *dive, double before) {
    Brancher *brancher = dive->triangle.brancher;
    Simplex *simplex = dive->triangle.simplex;
    SimplexStatus status = simplex_solve(simplex, goal_limit(brancher->goal, 0), brancher->job);
    double bound = proven_bound(dive, before);
    bool drifted = simplex->objective - bound > TABLEAU_DRIFT * simplex->cost_scale;
    if (brancher_closes(brancher, bound) || (status == SIMPLEX_OPTIMAL && !drifted))
        return bound;
    if (drifted || status != SIMPLEX_CUT_OFF)
        simplex_start(simplex);
    simplex_solve(simplex, INFINITY, brancher->job);
    return greater(proven_bound(dive, greater(bound, before)), bound);
}

// The neuron whose relaxation costs the bound most, or `neurons` if all are exact.
static size_t choose_neuron(const Dive *dive, bool *active) {
    const Triangle *triangle = &dive->triangle;
    const Simplex *simplex = triangle->simplex;
    size_t chosen = triangle->neurons;
    double best = 0;
    for (size_t n = 0; n < triangle->neurons; n++) {
        bool leaning = false;
        double v = 0;
        bool stairs = triangle->forms[n];
        double excess = stairs ? triangle_stair_excess(triangle, n, &v)
                               : triangle_excess(triangle, n, &leaning);
        double scale = simplex->scale[simplex->columns + 2 * n];
        double dual = fabs(simplex->duals[2 * n + 1]) + (stairs ? fabs(simplex->duals[2 * n]) : 0);
        if (dive->fixed[n] ||
            (simplex->status == SIMPLEX_OPTIMAL && excess <= DIVE_EXACT_SHARE * scale))
            continue;
        double score = excess * (dual + NEURON_TIE_BREAK * simplex->cost_scale / scale);
        if (chosen == triangle->neurons || score > best) {
            best = score;
            chosen = n;
            *active = leaning;
        }
    }
    return chosen;
}

// The column that the solution leaves deepest in a gap of its set, or `inputs`.
static size_t choose_fraction(const Triangle *triangle) {
    const Brancher *brancher = triangle->brancher;
    size_t chosen = triangle->inputs;
    double deepest = 0;
    for (size_t i = 0; brancher->circuit->sets && i < triangle->inputs; i++) {
        double excess =
            input_excess(brancher, brancher->cone->inputs[i].weight, triangle->simplex->values[i]);
        chosen = excess > deepest ? i : chosen;
        deepest = greater(excess, deepest);
    }
    return chosen;
}

// An optimum on a riser belongs to the other step, or may in some run. The nearest point that
// passes its replay costs the least of the gap.
static void pull_off_risers(Dive *dive) {
    Triangle *triangle = &dive->triangle;
    for (int pull = FIRST_PULL; pull < 0; pull++) {
        for (size_t i = 0; i < triangle->inputs; i++)
            dive->pulled[i] = dive->vertex[i] + ldexp(dive->center[i] - dive->vertex[i], pull);
        triangle_try(triangle, dive->pulled);
    }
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
        if (triangle->forms[n] || dive->fixed[n])
            continue;
        triangle_excess(triangle, n, &active);
        triangle_fix(triangle, n, active, &previous);
    }
    for (size_t i = 0; i < triangle->inputs; i++) {
        dive->vertex[i] = simplex->values[i];
        const InputSet *set =
            input_set(triangle->brancher->circuit, triangle->brancher->cone->inputs[i].weight);
        if (set && set->whole)
            simplex->bounds[i] = (Range){nearbyint(dive->vertex[i]), nearbyint(dive->vertex[i])};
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
    if (triangle->brancher->circuit->stairs_count)
        pull_off_risers(dive);
    triangle_try(triangle, dive->center);
    memset(simplex->cost, 0, triangle->inputs * sizeof *simplex->cost);
    simplex->cost[triangle_margin(triangle)] = 1;
    simplex_reprice(simplex);
}

// A ReLU whose kink the solution lies on, or `neurons`. If a riser lies there too, only one of its
// phases has room for a point.
static size_t find_kink(const Dive *dive) {
    const Triangle *triangle = &dive->triangle;
    const Brancher *brancher = triangle->brancher;
    for (size_t n = 0; brancher->circuit->stairs_count && n < triangle->neurons; n++) {
        Range range = brancher->domain.ranges[triangle->neuron_at[n]];
        double near =
            RISER_TOLERANCE * range_magnitude(brancher->root->ranges[triangle->neuron_at[n]]);
        if (!triangle->forms[n] && !dive->fixed[n] && lesser(-range.lower, range.upper) > near &&
            fabs(triangle_input(triangle, n)) <= near)
            return n;
    }
    return triangle->neurons;
}

static bool explore_phases(Dive *dive, size_t neuron, bool active_first, double bound);

// The program's optimum is a true point, yet it neither passed its replay nor closed the leaf.
static bool give_up(Dive *dive, double bound) {
    Brancher *brancher = dive->triangle.brancher;
    Simplex *simplex = dive->triangle.simplex;
    size_t variables = simplex->columns + simplex->rows;
    Arena arena = {0};
    const Range *saved = COPY(&arena, Range, simplex->bounds, variables);
    TRY(arena_ok(&arena, brancher->error));
    double value = triangle_tried_value(&dive->triangle);
    size_t kink = find_kink(dive);
    try_center(dive);
    memcpy(simplex->bounds, saved, variables * sizeof *saved);
    arena_free(&arena);
    if (kink < dive->triangle.neurons)
        return explore_phases(dive, kink, true, bound);
    return brancher_split_or_give_up(brancher, bound, value);
}

static bool explore(Dive *dive, double bound);

static bool explore_in(Dive *dive, ProofScope scope, double bound) {
    Trace *trace = dive->triangle.brancher->trace;
    trace_enter(trace, scope);
    bool ok = explore(dive, bound);
    trace_leave(trace);
    return ok;
}

static bool explore_phase(Dive *dive, size_t neuron, bool active, ProofScope scope, double bound) {
    Domain *domain = &dive->triangle.brancher->domain;
    uint32_t index = dive->triangle.neuron_at[neuron];
    Range whole = domain->ranges[index];
    double previous = 0;
    double *changed = triangle_fix(&dive->triangle, neuron, active, &previous);
    domain->ranges[index] = active ? (Range){0, whole.upper} : (Range){whole.lower, 0};
    dive->fixed[neuron] = domain->guarded[index] = true;
    bool ok = explore_in(dive, scope, bound);
    dive->fixed[neuron] = domain->guarded[index] = false;
    domain->ranges[index] = whole;
    *changed = previous;
    return ok;
}

static bool explore_phases(Dive *dive, size_t neuron, bool active_first, double bound) {
    ProofScope sides[2] = {0};
    brancher_split_scope(dive->triangle.brancher,
                         (DomainSplit){SPLIT_NEURON, .index = dive->triangle.neuron_at[neuron]},
                         sides);
    return explore_phase(dive, neuron, active_first, sides[active_first], bound) &&
           explore_phase(dive, neuron, !active_first, sides[!active_first], bound);
}

static bool explore_fraction(Dive *dive, size_t column, double bound) {
    Brancher *brancher = dive->triangle.brancher;
    Wire input = brancher->cone->inputs[column].weight;
    Range *side = &brancher->domain.box[input];
    Range *bounds = &dive->triangle.simplex->bounds[column];
    Range whole = *side;
    double value = dive->triangle.simplex->values[column];
    Cut cut = split_of_input(brancher, input, value).cut;
    const Range parts[] = {{whole.lower, cut.below}, {cut.above, whole.upper}};
    bool up = value - cut.below > cut.above - value;
    ProofScope sides[2] = {0};
    brancher_split_scope(brancher, (DomainSplit){SPLIT_INPUT, input, cut}, sides);
    *bounds = *side = parts[up];
    bool ok = explore_in(dive, sides[up], bound);
    *bounds = *side = parts[!up];
    ok = ok && explore_in(dive, sides[!up], bound);
    *bounds = *side = whole;
    return ok;
}

// A staircase's parts need lines of their own, so they leave the dive.
static bool split_stairs(Dive *dive, size_t neuron, double bound) {
    Brancher *brancher = dive->triangle.brancher;
    double v = 0;
    triangle_stair_excess(&dive->triangle, neuron, &v);
    DomainSplit split = split_of_neuron(brancher, dive->triangle.neuron_at[neuron], v);
    brancher->domain.bound = bound;
    return split.kind ? brancher_store_domain(brancher, split) : give_up(dive, bound);
}

static bool explore(Dive *dive, double bound) {
    Brancher *brancher = dive->triangle.brancher;
    if (brancher_closes(brancher, bound))
        return true;
    if (dive->steps_left == 0 || job_expired(brancher->job)) {
        brancher->domain.bound = bound;
        return brancher_store_domain(brancher, (DomainSplit){0});
    }
    dive->steps_left--;
    brancher->processed++;
    bound = greater(solve(dive, bound), bound);
    if (!brancher_closes(brancher, bound))
        triangle_try(&dive->triangle, dive->triangle.simplex->values);
    if (brancher_closes(brancher, bound) || job_expired(brancher->job))
        return explore(dive, bound);
    size_t column = choose_fraction(&dive->triangle);
    if (column < dive->triangle.inputs)
        return explore_fraction(dive, column, bound);
    bool active = false;
    size_t neuron = choose_neuron(dive, &active);
    if (neuron == dive->triangle.neurons)
        return give_up(dive, bound);
    if (dive->triangle.forms[neuron])
        return split_stairs(dive, neuron, bound);
    return explore_phases(dive, neuron, active, bound);
}

static bool build_and_explore(Dive *dive, Brancher *brancher, Arena *arena) {
    TRY(triangle_build(&dive->triangle, brancher, arena));
    dive->fixed = NEW(arena, bool, dive->triangle.neurons);
    dive->center = NEW(arena, double, dive->triangle.inputs);
    dive->vertex = NEW(arena, double, dive->triangle.inputs);
    dive->pulled = NEW(arena, double, dive->triangle.inputs);
    dive->steps_left = STEPS_PER_DIVE;
    if (brancher->circuit->prover)
        trace_flat_lines(brancher->trace, brancher->cone);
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
