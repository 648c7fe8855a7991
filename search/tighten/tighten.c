#include "search/tighten/tighten.h"

#include "passes/bounds/intervals.h"
#include "passes/bounds/translate.h"
#include "search/cases.h"
#include "search/tighten/bounders.h"
#include "support/rounding.h"
#include "support/tuning.h"

// Two candidates of one maximum, by their numbers in the graph, and a wire for a − b.
typedef struct {
    size_t a, b;
    Wire difference;
} CandidatePair;

typedef struct {
    Problem *problem;
    Translation translation;
    Arena arena;
    CandidatePair *pairs;
    size_t pair_count, pair_capacity;
    Wire *targets; // room for every wire that `climb` may want
    CircuitBounds wires;
    Sweep sweep;
} Ladder;

static bool add_pair(Ladder *ladder, const Max *max, uint32_t a, uint32_t b) {
    Translation *translation = &ladder->translation;
    const bool *dominated = ladder->problem->bounds.dominated + max->first_candidate;
    if (dominated[a] || dominated[b])
        return true;
    Wire pair[] = {translate_element(translation, max->candidates[a]),
                   translate_element(translation, max->candidates[b])};
    ladder->pairs = arena_grow(&ladder->arena, ladder->pairs, &ladder->pair_capacity,
                               ladder->pair_count + 1, sizeof(CandidatePair));
    TRY(ladder->pairs);
    ladder->pairs[ladder->pair_count++] =
        (CandidatePair){max->first_candidate + a, max->first_candidate + b,
                        circuit_add_sum(&translation->circuit, pair, (double[]){1, -1}, 2, 0)};
    return true;
}

static bool add_group_pairs(Ladder *ladder, const Max *max, size_t group) {
    const Bounds *bounds = &ladder->problem->bounds;
    uint32_t likeliest = 0;
    size_t left = 0;
    double highest = -INFINITY;
    for (uint32_t k = max->starts[group]; k < max->starts[group + 1]; k++) {
        double height = bounds->lower[max->candidates[k]] + bounds->upper[max->candidates[k]];
        if (bounds->dominated[max->first_candidate + k])
            continue;
        left++;
        likeliest = height > highest ? k : likeliest;
        highest = greater(height, highest);
    }
    for (uint32_t a = max->starts[group]; a < max->starts[group + 1]; a++) {
        if (left > LARGEST_ROUND_ROBIN && a != likeliest)
            TRY(add_pair(ladder, max, a, likeliest));
        for (uint32_t b = max->starts[group]; left <= LARGEST_ROUND_ROBIN && b < a; b++)
            TRY(add_pair(ladder, max, a, b));
    }
    return true;
}

// The constraints on inputs that the box does not already say.
static bool translate_constraints(Ladder *ladder, Wire **wires, size_t *count, Error *error) {
    Cases cases;
    bool ok = cases_split(&cases, &ladder->problem->property, error);
    *wires = NEW(&ladder->arena, Wire, 2 * cases.shared_count);
    for (size_t k = 0; ok && *wires && k < cases.shared_count; k++)
        if (formula_compares_inputs(cases.formulas[k]))
            *count += translate_conjunct(&ladder->translation, cases.formulas[k], *wires + *count);
    arena_free(&cases.arena);
    return ok && arena_ok(&ladder->arena, error);
}

static bool open_ladder(Ladder *ladder, const Job *job, Error *error) {
    const Problem *problem = ladder->problem;
    const Graph *graph = &problem->graph;
    Circuit *circuit = &ladder->translation.circuit;
    TRY(translate_graph(&ladder->translation, problem, &problem->bounds, error));
    for (const Node *node = graph->nodes; node < graph->nodes + graph->node_count; node++)
        for (size_t i = 0; node->kind == OP_MAX && i < node->size; i++)
            if (!add_group_pairs(ladder, &node->max, i))
                return FAIL_MEMORY(error);
    Wire *constraints = NULL;
    size_t constraint_count = 0;
    TRY(translate_constraints(ladder, &constraints, &constraint_count, error));
    ladder->targets = NEW(&ladder->arena, Wire,
                          ladder->pair_count + graph->variable_count[ROLE_OUTPUT] +
                              graph->variable_count[ROLE_HIDDEN] + graph->element_count);
    TRY(arena_ok(&ladder->arena, error) && circuit_finish(circuit, (size_t)job->threads, error));
    TRY(circuit_bounds_open(&ladder->wires, circuit, job, &ladder->arena, error));
    TRY(sweep_open(&ladder->sweep, &ladder->wires, job, constraint_count, error));
    ladder->sweep.constraints = constraints;
    ladder->sweep.constraint_count = constraint_count;
    return true;
}

static bool pair_is_open(const Ladder *ladder, const CandidatePair *pair) {
    const bool *dominated = ladder->problem->bounds.dominated;
    return !dominated[pair->a] && !dominated[pair->b];
}

// Takes the circuit's bounds into the problem's.
static bool write_back(Ladder *ladder, Error *error) {
    Problem *problem = ladder->problem;
    Bounds *bounds = &problem->bounds;
    for (size_t e = 0; e < problem->graph.element_count; e++) {
        Wire wire = ladder->translation.wire_of[e];
        if (wire == NO_WIRE)
            continue;
        Range range = range_narrow((Range){bounds->lower[e], bounds->upper[e]},
                                   wire_range(&ladder->wires, wire));
        bounds->lower[e] = range.lower;
        bounds->upper[e] = range.upper;
    }
    for (const CandidatePair *pair = ladder->pairs; pair < ladder->pairs + ladder->pair_count;
         pair++) {
        Range range = wire_range(&ladder->wires, pair->difference);
        if (pair_is_open(ladder, pair) && !range_is_unstable(range))
            bounds->dominated[range.upper <= 0 ? pair->a : pair->b] = true;
    }
    if (problem->prover) {
        trace_enclose(&ladder->sweep.workspaces->trace, NO_NAME);
        trace_add_to_chain(&ladder->sweep.workspaces->trace);
    }
    return intervals_refresh(&problem->graph, bounds, error);
}

// A kink away from zero has its neuron on a shifted wire, whose bounds say nothing of the operand.
static size_t list_shifted_operands(const Ladder *ladder, const Node *node, Wire *targets) {
    size_t count = 0;
    for (Element i = 0; i < node->size; i++) {
        Wire wire = ladder->translation.wire_of[node->activation.source + i];
        if (wire == NO_WIRE)
            continue;
        Pieces pieces = unit_pieces(node, i, ladder->wires.lower[wire], ladder->wires.upper[wire]);
        targets[count] = wire;
        count += pieces.kinks && pieces.knot != 0;
    }
    return count;
}

// Bounds the neurons, then the named tensors and the differences of candidates.
static bool climb(Ladder *ladder, Bounder bounder, Error *error) {
    const Graph *graph = &ladder->problem->graph;
    TRY(sweep_neurons(&ladder->sweep, bounder, 0, ladder->translation.circuit.stage_count, error));
    size_t count = 0;
    for (Role role = ROLE_OUTPUT; role < ROLE_COUNT; role++)
        for (size_t j = 0; j < graph->variable_count[role]; j++) {
            ladder->targets[count] = ladder->translation.wire_of[graph->variables[role][j]];
            count += ladder->targets[count] != NO_WIRE;
        }
    for (const Node *node = graph->nodes; node < graph->nodes + graph->node_count; node++)
        if (node->kind == OP_ACTIVATION && !node_is_staircase(node))
            count += list_shifted_operands(ladder, node, ladder->targets + count);
    TRY(sweep_wires(&ladder->sweep, bounder, ladder->targets, count, error));
    count = 0;
    for (const CandidatePair *pair = ladder->pairs; pair < ladder->pairs + ladder->pair_count;
         pair++)
        if (pair_is_open(ladder, pair) &&
            range_is_unstable(wire_range(&ladder->wires, pair->difference)))
            ladder->targets[count++] = pair->difference;
    return sweep_wires(&ladder->sweep, bounder, ladder->targets, count, error) &&
           write_back(ladder, error);
}

// About the multiplications of one backward pass from each unstable neuron, pair and output.
static double sweep_cost(const Ladder *ladder) {
    const Circuit *circuit = &ladder->translation.circuit;
    size_t outputs = ladder->problem->graph.variable_count[ROLE_OUTPUT];
    return (double)(count_unstable(&ladder->wires) + ladder->pair_count + outputs) *
           (double)(circuit->products + SLOT_COST * (size_t)circuit_probe(circuit, 0));
}

static bool climb_by_lp(Ladder *ladder, Error *error) {
    Bounder bounder;
    bool ok = lp_bounder_open(&bounder, &ladder->sweep, error) && climb(ladder, bounder, error);
    lp_bounder_close(&bounder, &ladder->sweep);
    return ok;
}

static bool climb_by_branching(Ladder *ladder, size_t passes, Error *error) {
    const Problem *problem = ladder->problem;
    BranchingEffort effort = {.passes = passes};
    if (problem->sense != SENSE_NONE && problem->objective.count == 1) {
        const Term *term = problem->objective.terms;
        effort.objective = ladder->translation.wire_of[term_element(&problem->graph, term)];
        effort.direction = sense_sign(problem->sense) * term->coefficient;
    }
    Bounder bounder;
    bool ok = branching_bounder_open(&bounder, &ladder->sweep, effort, error) &&
              climb(ladder, bounder, error);
    branching_bounder_close(&bounder, &ladder->sweep);
    return ok;
}

static bool climb_to(Ladder *ladder, BoundsLevel level, Error *error) {
    bool automatic = level == LEVEL_AUTO;
    // Intervals leave far more neurons open than CROWN will meet, so its cost is found as it goes.
    ladder->sweep.budget = automatic ? CROWN_BUDGET : INFINITY;
    TRY(climb(ladder, crown_bounder(), error));
    ladder->sweep.budget = INFINITY;
    if (automatic ? 2 * LADDER_ALPHA_STEPS * sweep_cost(ladder) > ALPHA_BUDGET
                  : level < LEVEL_ALPHA)
        return true;
    TRY(climb(ladder, alpha_bounder(LADDER_ALPHA_STEPS), error));
    if (level >= LEVEL_LP && !ladder->translation.circuit.smooth_count && !ladder->problem->prover)
        TRY(climb_by_lp(ladder, error));
    if (level == LEVEL_MILP)
        return climb_by_branching(ladder, MOST_PASSES, error);
    size_t passes = (size_t)lesser(BRANCHING_BUDGET / (sweep_cost(ladder) + 1), MOST_PASSES);
    return !automatic || passes < FEWEST_PASSES || climb_by_branching(ladder, passes, error);
}

bool tighten_bounds(Problem *problem, BoundsLevel level, const Job *job, Error *error) {
    if (level == LEVEL_IBP || problem->bounds.empty || job_expired(job))
        return true;
    Ladder ladder = {.problem = problem};
    bool ok = open_ladder(&ladder, job, error) && climb_to(&ladder, level, error);
    sweep_close(&ladder.sweep);
    circuit_free(&ladder.translation.circuit);
    arena_free(&ladder.arena);
    return ok;
}
