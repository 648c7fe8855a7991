#include "search/branch/tree.h"
#include "search/tighten/bounders.h"
#include "support/rounding.h"

#include <stdlib.h>

// A bound this close to the optimum, relative to the wire's range, is as good as exact.
#define CLOSE_ENOUGH 5e-3

// The objective's bound gets far more work and aims to be exact: a solver would otherwise spend
// most of its time on proving it.
#define EXACT 1e-8
enum { OBJECTIVE_WORK = 64 };

enum { FRONTIER_BYTES = 64 << 20 };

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
    Range range = circuit_range(sweep->circuit, wires[0]);
    Extreme extreme = {
        {sweep->signs_suffice && range_is_unstable(range) ? 0 : INFINITY, offer, NULL},
        (exact ? EXACT : CLOSE_ENOUGH) * (range.upper - range.lower) + FLT_MIN};
    Goal goal = {wires, sweep->constraint_count + 1, 1, &extreme.incumbent};
    Job job = {sweep->job->deadline, sweep->job->cancelled, 1, NULL, NULL};
    Tree tree = tree_new(goal, *bound, FRONTIER_BYTES);
    goal_cone(&goal, brancher->cone, sweep->circuit->ranges, brancher->slots);
    size_t pass = cone_cost(brancher->cone) * (exact ? OBJECTIVE_WORK : 1);
    Turn turn = {INFINITY, ((const Branching *)sweep->bounder.context)->effort.passes * pass};
    bool ok = tree_run(&tree, brancher, turn, &job, brancher->error);
    if (ok)
        *bound = greater(lesser(tree_bound(&tree), extreme.incumbent.cutoff), *bound);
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
    wires[0] = sweep->workspaces[thread].probe;
    circuit_aim_probe(sweep->circuit, wires[0], *wire);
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
