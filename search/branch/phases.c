#include "search/branch/phases.h"

#include "search/branch/dive.h"
#include "search/branch/proof.h"
#include "support/rounding.h"
#include "support/tuning.h"

#include <string.h>

// Candidates that a look ahead compares. As many splits at once fill the lanes from one parent.
enum { CANDIDATES = 4 };
_Static_assert(1 << CANDIDATES == LANES, "one parent's children must fit the lanes");

static const Schedule ROOT_SCHEDULE = {ROOT_STEPS, ROOT_FIRST_RATE, ROOT_LAST_RATE};
static const Schedule CHILD_SCHEDULE = {CHILD_STEPS, CHILD_FIRST_RATE, CHILD_LAST_RATE};

// Neurons to branch on, best first.
typedef struct {
    size_t neurons[CANDIDATES];
    float scores[CANDIDATES];
    int count;
} Candidates;

typedef struct {
    float alpha, beta;
} NeuronDuals;

// The duals of the cone's neurons, then a multiplier for each constraint.
typedef struct {
    Subproblem head;
    Candidates splits;
    int stalls; // generations in a row that have hardly raised the bound
    NeuronDuals neurons[];
} Phases;

// What a lane holds: a parent, and a phase for each of its first `depth` candidates.
typedef struct {
    const Phases *parent; // NULL at the root
    int depth;
    unsigned signs;
    ProofScope scope;
} PhaseChild;

static double width(const Brancher *brancher, size_t index) {
    Range range = wire_range(brancher->root, brancher->goal->wires[index]);
    return range.upper - range.lower + FLT_MIN;
}

// The first wire is the objective. Where there are other margins the cutoff is zero, so that they
// are constraints like the rest.
static void begin(Brancher *brancher) {
    const Goal *goal = brancher->goal;
    Ascent *ascent = brancher->ascent;
    goal_cone(goal, brancher->cone, brancher->root->ranges, brancher->slots);
    ascent_begin(ascent, brancher->root->ranges, brancher->root_box);
    ascent->facets = goal->facets;
    ascent->constraint_count = goal->count - 1;
    for (size_t k = 1; k < goal->count; k++) {
        ascent->constraints[k - 1] = (AscentConstraint){.slot = brancher->slots[k]};
        for (int l = 0; l < LANES; l++)
            ascent->constraints[k - 1].unit.at[l] =
                (float)(width(brancher, 0) / width(brancher, k));
    }
}

static void use_lane(Brancher *brancher, int lane, double bound) {
    Ascent *ascent = brancher->ascent;
    ascent->objective[lane] = brancher->slots[0];
    ascent->sign[lane] = 1;
    ascent->bound.at[lane] = bound;
    ascent->enough.at[lane] = goal_limit(brancher->goal, 0);
}

static void set_phase(Ascent *ascent, int lane, size_t neuron, bool active) {
    (active ? &ascent->neurons[neuron].lower : &ascent->neurons[neuron].upper)->at[lane] = 0;
}

static void load_child(Brancher *brancher, PhaseChild child, int lane) {
    const Phases *parent = child.parent;
    Ascent *ascent = brancher->ascent;
    size_t count = brancher->cone->neuron_count;
    for (size_t n = 0; n < count; n++) {
        AscentNeuron *neuron = &ascent->neurons[n];
        neuron->alpha.value.at[lane] = parent->neurons[n].alpha;
        neuron->beta.value.at[lane] = parent->neurons[n].beta;
    }
    const float *multipliers = (const float *)(parent->neurons + count);
    for (size_t c = 0; c < ascent->constraint_count; c++)
        ascent->constraints[c].multiplier.value.at[lane] = multipliers[c];
    for (const Split *split = parent->head.path; split; split = split->parent)
        set_phase(ascent, lane, split->neuron, split->active);
    for (int d = 0; d < child.depth; d++, child.signs >>= 1U)
        set_phase(ascent, lane, parent->splits.neurons[d], child.signs & 1U);
    use_lane(brancher, lane, parent->head.bound);
}

static bool extend_path(Subproblem *stored, PhaseChild child, Error *error) {
    for (int d = 0; d < child.depth; d++, child.signs >>= 1U) {
        Split *longer = split_new(d ? stored->path : child.parent->head.path,
                                  (uint32_t)child.parent->splits.neurons[d], child.signs & 1U);
        split_release(stored->path);
        stored->path = longer;
        TRY(longer || FAIL_MEMORY(error));
    }
    return true;
}

static bool store_phases(Brancher *brancher, int lane, PhaseChild child, const Candidates *splits,
                         int stalls) {
    const Ascent *ascent = brancher->ascent;
    size_t count = brancher->cone->neuron_count;
    size_t bytes =
        sizeof(Phases) + count * sizeof(NeuronDuals) + ascent->constraint_count * sizeof(float);
    Phases *phases =
        (Phases *)brancher_add_child(brancher, SUBPROBLEM_PHASES, bytes, ascent->bound.at[lane]);
    TRY(phases && extend_path(&phases->head, child, brancher->error));
    phases->head.scopes[0] = trace_leave(brancher->trace);
    phases->splits = *splits;
    phases->stalls = stalls;
    for (size_t n = 0; n < count; n++) {
        const AscentNeuron *neuron = &ascent->neurons[n];
        phases->neurons[n] =
            (NeuronDuals){neuron->alpha.value.at[lane], neuron->beta.value.at[lane]};
    }
    float *multipliers = (float *)(phases->neurons + count);
    for (size_t c = 0; c < ascent->constraint_count; c++)
        multipliers[c] = ascent->constraints[c].multiplier.value.at[lane];
    return true;
}

static bool store_as_domain(Brancher *brancher, int lane) {
    brancher_reset_domain(brancher);
    Domain *domain = &brancher->domain;
    for (size_t n = 0; n < brancher->cone->neuron_count; n++) {
        const AscentNeuron *neuron = &brancher->ascent->neurons[n];
        uint32_t index = brancher->cone->neurons[n].neuron;
        if (brancher->circuit->neurons[index].stairs)
            continue;
        domain->ranges[index] =
            (Range){greater(neuron->lower.at[lane], domain->ranges[index].lower),
                    lesser(neuron->upper.at[lane], domain->ranges[index].upper)};
        domain->guarded[index] = !range_is_unstable(domain->ranges[index]);
    }
    domain->bound = brancher->ascent->bound.at[lane];
    return brancher_store_domain(brancher, (DomainSplit){0});
}

static void consider(Candidates *candidates, size_t neuron, float score) {
    int at = candidates->count < CANDIDATES ? candidates->count++ : CANDIDATES - 1;
    for (; at > 0 && candidates->scores[at - 1] < score; at--) {
        candidates->scores[at] = candidates->scores[at - 1];
        candidates->neurons[at] = candidates->neurons[at - 1];
    }
    candidates->scores[at] = score;
    candidates->neurons[at] = neuron;
}

// A neuron's score is what its chord costs the bound, at worst and at the averaged primal point.
VECTORIZED static void find_candidates(const Brancher *brancher, Candidates *candidates) {
    FloatLanes threshold = {{0}};

    for (size_t n = 0; n < brancher->cone->neuron_count; n++) {
        const AscentNeuron *neuron = &brancher->ascent->neurons[n];
        FloatLanes scores;
        FOR_LANES(l) {
            float lower = neuron->lower.at[l];
            float upper = neuron->upper.at[l];
            float v = neuron->primal.at[l];
            float gap = v < 0 ? upper * (v - lower) : lower * (v - upper);
            gap = (gap > 0 ? gap : 0) - lower * upper;
            float a = neuron->coefficient.at[l];
            float score = (a < 0 ? -a : LOWER_LINE_WEIGHT * a) * gap / (upper - lower) + FLT_MIN;
            scores.at[l] = lower < 0 && upper > 0 ? score : 0;
        }
        for (int l = 0; l < LANES; l++)
            if (scores.at[l] > threshold.at[l]) {
                consider(&candidates[l], n, scores.at[l]);
                threshold.at[l] =
                    candidates[l].count == CANDIDATES ? candidates[l].scores[CANDIDATES - 1] : 0;
            }
    }
}

// The bounds, without further steps, if each lane's candidate `rank` were given a phase.
static void look_ahead(Brancher *brancher, const Candidates *candidates, int rank, bool active,
                       Lanes *bounds) {
    float saved[LANES];
    float *ends[LANES];
    for (int l = 0; l < LANES; l++) {
        ends[l] = &saved[l];
        if (rank >= candidates[l].count)
            continue;
        AscentNeuron *neuron = &brancher->ascent->neurons[candidates[l].neurons[rank]];
        ends[l] = &(active ? &neuron->lower : &neuron->upper)->at[l];
        saved[l] = *ends[l];
        *ends[l] = 0;
    }
    ascent_evaluate(brancher->ascent, bounds);
    for (int l = 0; l < LANES; l++)
        if (rank < candidates[l].count)
            *ends[l] = saved[l];
}

// Ranks each lane's candidates by the mean bound of the two children (after De Palma's FSB).
static void rank_candidates(Brancher *brancher, Candidates *candidates) {
    Candidates ranked[LANES] = {0};
    for (int rank = 0; rank < CANDIDATES; rank++) {
        Lanes off;
        Lanes on;
        if (job_expired(brancher->job))
            return;
        look_ahead(brancher, candidates, rank, false, &off);
        look_ahead(brancher, candidates, rank, true, &on);
        for (int l = 0; l < LANES; l++)
            if (rank < candidates[l].count)
                consider(&ranked[l], candidates[l].neurons[rank],
                         (float)(off.at[l] + on.at[l] - 2 * brancher->ascent->bound.at[l]));
    }
    memcpy(candidates, ranked, sizeof ranked);
}

// Gradient steps converge too slowly to settle a subproblem where splits have stopped helping.
// The simplex does, so it gets those with nothing left to split, and a share of the time for
// others.
static bool store_lane(Brancher *brancher, int lane, PhaseChild child, const Candidates *splits) {
    const Phases *parent = child.parent;
    const Cone *cone = brancher->cone;
    double bound = brancher->ascent->bound.at[lane];
    if (brancher_closes(brancher, bound))
        return true;
    trace_enter(brancher->trace, child.scope);
    double gap = goal_limit(brancher->goal, 0) - bound;
    int stalls = parent && bound - parent->head.bound < STALL_SHARE * gap ? parent->stalls + 1 : 0;
    bool affordable =
        TABLEAU_ENTRY_COST * brancher->simplex.work < brancher->ascent_work &&
        2 * cone->neuron_count * (cone->neuron_count + cone->input_count) <= LARGEST_TABLEAU / 2;
    // The simplex would not know the ball.
    if (brancher->circuit->lacks_ball_rows) {
        int retries = parent && !parent->splits.count ? parent->stalls + 1 : 0;
        return retries < MOST_BALL_RETRIES ? store_phases(brancher, lane, child, splits, retries)
                                           : brancher_split_or_give_up(brancher, bound, bound);
    }
    if (splits->count == 0 || (affordable && isfinite(gap) && stalls > MOST_STALLS))
        return store_as_domain(brancher, lane);
    return store_phases(brancher, lane, child, splits, stalls);
}

static void prove_lane(Brancher *brancher, int lane, PhaseChild *child) {
    const Ascent *ascent = brancher->ascent;
    if (!ascent->has_risen[lane] ||
        !brancher_must_prove(brancher, ascent->bound.at[lane], -INFINITY))
        return;
    trace_enter(brancher->trace, child->scope);
    trace_begin_sum(brancher->trace);
    trace_ascent_sum(brancher->trace, ascent, lane, *brancher->goal->wires,
                     brancher->goal->wires + 1);
    brancher_end_sum(brancher, ascent->bound.at[lane]);
    child->scope = trace_leave(brancher->trace);
}

static bool bound_and_store(Brancher *brancher, PhaseChild *children, int lanes,
                            Schedule schedule) {
    const Ascent *ascent = brancher->ascent;
    Cone *cone = brancher->cone;
    ascent_run(brancher->ascent, schedule, brancher->job);
    brancher->processed += (size_t)lanes;
    size_t work = (size_t)(2 * LANES * (schedule.steps + CANDIDATES)) * cone_cost(cone);
    brancher->work += work;
    brancher->ascent_work += work;
    bool all_closed = true;
    for (int l = 0; l < lanes; l++) {
        prove_lane(brancher, l, &children[l]);
        all_closed &= brancher_closes(brancher, ascent->bound.at[l]);
    }
    if (all_closed)
        return true;
    cone_take_corner(cone, brancher->root_box);
    cone_evaluate(cone);
    goal_try_lanes(brancher->goal, cone, brancher->slots, brancher->root_box, brancher->scratch);

    Candidates candidates[LANES] = {0};
    find_candidates(brancher, candidates);
    rank_candidates(brancher, candidates);
    for (int l = 0; l < lanes; l++)
        TRY(store_lane(brancher, l, children[l], &candidates[l]));
    return true;
}

bool phases_start(Brancher *brancher) {
    begin(brancher);
    use_lane(brancher, 0, brancher->domain.bound);
    if (brancher->circuit->prover)
        trace_ascent_lines(brancher->trace, brancher->ascent);
    return bound_and_store(brancher, &(PhaseChild){.scope = trace_leave(brancher->trace)}, 1,
                           ROOT_SCHEDULE);
}

// Gives a scope to each choice of phases, which are the bits of its place.
static void split_scopes(Brancher *brancher, const Phases *parent, int depth, ProofScope *scopes) {
    scopes[0] = parent->head.scopes[0];
    for (unsigned d = 0, count = 1; d < (unsigned)depth; d++, count *= 2)
        for (unsigned signs = 0; signs < count; signs++) {
            ProofScope sides[2] = {0};
            trace_enter(brancher->trace, scopes[signs]);
            brancher_split_scope(
                brancher,
                (DomainSplit){SPLIT_NEURON,
                              .index = brancher->cone->neurons[parent->splits.neurons[d]].neuron},
                sides);
            scopes[signs] = sides[0];
            scopes[signs + count] = sides[1];
        }
}

bool phases_search(Brancher *brancher, Subproblem *const *parents, size_t count) {
    begin(brancher);
    int room = 1; // splits for each parent, so that few parents still fill the lanes
    while (count << (unsigned)(room + 1) <= LANES)
        room++;
    PhaseChild children[LANES];
    int lanes = 0;
    for (size_t p = 0; p < count; p++) {
        const Phases *parent = (const Phases *)parents[p];
        int depth = parent->splits.count < room ? parent->splits.count : room;
        ProofScope scopes[LANES];
        split_scopes(brancher, parent, depth, scopes);
        for (unsigned signs = 0; signs < 1U << (unsigned)depth; signs++) {
            children[lanes] = (PhaseChild){parent, depth, signs, scopes[signs]};
            load_child(brancher, children[lanes], lanes);
            lanes++;
        }
    }
    // Those that have nothing left to split need ever finer steps.
    const Phases *first = (const Phases *)parents[0];
    Schedule schedule = CHILD_SCHEDULE;
    if (!first->splits.count)
        schedule = (Schedule){4 * CHILD_STEPS, CHILD_FIRST_RATE / (float)(first->stalls + 1),
                              CHILD_LAST_RATE / (float)(4 * first->stalls + 4)};
    return bound_and_store(brancher, children, lanes, schedule);
}

void phases_tilt_facets(Brancher *brancher, Subproblem *const *subproblems, size_t count) {
    begin(brancher);
    int lanes = 0;
    for (size_t k = 0; k < count && lanes < LANES; k++)
        if (subproblems[k]->kind == SUBPROBLEM_PHASES) {
            load_child(brancher, (PhaseChild){.parent = (const Phases *)subproblems[k]}, lanes);
            brancher->ascent->enough.at[lanes++] = INFINITY;
        }
    brancher->ascent->tilts_facets = true;
    ascent_run(brancher->ascent, (Schedule){FACET_STEPS, FACET_FIRST_RATE, FACET_LAST_RATE},
               brancher->job);
    if (brancher->circuit->prover)
        facets_prove(brancher->goal->facets, brancher->trace);
}
