#include "passes/proof/lemmas.h"
#include "search/branch/tree.h"
#include "search/tighten/bounders.h"
#include "support/rounding.h"
#include "support/tuning.h"

#include <stdlib.h>

typedef struct {
    BranchingEffort effort;
    Brancher branchers[];
} Branching;

// Points need no replay here: a wrong one only lowers the cutoff, which loosens the bound.
typedef struct {
    Incumbent incumbent;
    double gap;
} Extreme;

static void offer(Incumbent *incumbent, const double *point, double value) {
    (void)point;
    incumbent->cutoff = lesser(value - ((Extreme *)incumbent)->gap, incumbent->cutoff);
}

// Raises `bound`, the least value of the first wire.
static bool minimize(const Sweep *sweep, Brancher *brancher, const Wire *wires, bool exact,
                     double *bound) {
    Range range = wire_range(sweep->bounds, wires[0]);
    Extreme extreme = {
        {sweep->signs_suffice && range_is_unstable(range) ? 0 : INFINITY, offer, NULL},
        (exact ? OBJECTIVE_GAP : NEURON_GAP) * (range.upper - range.lower) + FLT_MIN};
    Goal goal = {wires, sweep->constraint_count + 1, 1, &extreme.incumbent, .claims_bounds = true};
    Job job = job_alone(sweep->job);
    Tree tree = tree_new(goal, *bound, NEURON_FRONTIER_BYTES);
    goal_cone(&goal, brancher->cone, sweep->bounds->ranges, brancher->slots);
    size_t pass = cone_cost(brancher->cone) * (exact ? OBJECTIVE_WORK : 1);
    Turn turn = {INFINITY, ((const Branching *)sweep->bounder.context)->effort.passes * pass};
    bool ok = tree_run(&tree, brancher, turn, &job, brancher->error);
    double least = lesser(tree_bound(&tree), extreme.incumbent.cutoff);
    if (ok && least > *bound && sweep->circuit->prover) {
        least = lesser(least, DBL_MAX);
        trace_refute_below(brancher->trace, wire_name(sweep->bounds, *wires), least, tree.scope);
        trace_add_to_chain(brancher->trace);
    }
    *bound = ok ? greater(least, *bound) : *bound;
    tree_free(&tree);
    return ok;
}

static bool bound_by_branching(const Sweep *sweep, int thread, const Wire *wire, size_t count,
                               Range *found) {
    (void)count;
    Branching *branching = sweep->bounder.context;
    Brancher *brancher = &branching->branchers[thread];
    brancher_close(brancher);
    TRY(brancher_open(brancher, sweep, thread, sweep->constraint_count + 1,
                      &sweep->workspaces[thread].error));
    Wire *wires = NEW(&brancher->arena, Wire, sweep->constraint_count + 1);
    TRY(arena_ok(&brancher->arena, brancher->error));
    for (size_t k = 0; k < sweep->constraint_count; k++)
        wires[k + 1] = sweep->constraints[k];
    wires[0] = circuit_probe(sweep->circuit, (size_t)thread);
    probe_aim(sweep->bounds, wires[0], *wire);
    double direction = *wire == branching->effort.objective ? branching->effort.direction : 0;
    double negated = -found->upper;
    TRY(minimize(sweep, brancher, wires, direction < 0, &negated));
    found->upper = -negated;
    wires[0] = *wire;
    return (sweep->signs_suffice && !range_is_unstable(*found)) ||
           minimize(sweep, brancher, wires, direction > 0, &found->lower);
}

bool branching_bounder_open(Bounder *bounder, const Sweep *sweep, BranchingEffort effort,
                            Error *error) {
    Branching *branching =
        calloc(1, sizeof(Branching) + (size_t)sweep->job->threads * sizeof(Brancher));
    *bounder =
        (Bounder){.name = "milp", .batch = 1, .bound = bound_by_branching, .context = branching};
    if (!branching)
        return FAIL_MEMORY(error);
    branching->effort = effort;

    return true;
}

void branching_bounder_close(Bounder *bounder, const Sweep *sweep) {
    Branching *branching = bounder->context;
    for (int t = 0; branching && t < sweep->job->threads; t++)
        brancher_close(&branching->branchers[t]);
    free(branching);
}
