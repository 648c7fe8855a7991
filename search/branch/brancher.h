// One thread's part in a tree: its scratch space, the domain in hand, and what it gives back.
#ifndef MILPC_SEARCH_BRANCH_BRANCHER_H
#define MILPC_SEARCH_BRANCH_BRANCHER_H

#include "backend/solver/solver.h"
#include "passes/bounds/sweep.h"
#include "search/branch/frontier.h"
#include "search/branch/goal.h"
#include "search/simplex/simplex.h"
#include "support/tuning.h"

#include <math.h>

// A domain is a box with a range for each neuron. A guarded neuron is settled by a split or by the
// cutoff and not by the box, so its sign is a constraint.
typedef struct {
    Range *box;    // per input
    Range *ranges; // per neuron
    bool *guarded; // per neuron
    double bound;
} Domain;

// An interrupted domain has none, and is taken up as it is.
typedef struct {
    enum { SPLIT_NOTHING, SPLIT_INPUT, SPLIT_NEURON } kind;
    uint32_t index;
    Cut cut;
} DomainSplit;

typedef struct {
    const Circuit *circuit;
    const CircuitBounds *root;
    const Range *root_box;
    const Goal *goal;
    const Job *job;
    Cone *cone;
    Ascent *ascent;
    Error *error;
    Arena arena;

    // The unstable neurons that a goal depends on, in order: all that a stored domain need
    // describe.
    uint32_t *unstable;
    size_t unstable_count;
    Domain domain;
    Slot *slots;      // of the goal's wires
    double *scratch;  // for `goal_try_lanes`
    double *point;    // per input
    float *influence; // per neuron and input, when inputs are split
    Simplex simplex;
    Solver *solver; // NULL until it is needed

    Subproblem *children;   // a list, for the tree
    double unresolved;      // the least bound of a leaf that could be neither closed nor split
    size_t processed, work; // subproblems, and roughly the multiplications spent on them
    size_t ascent_work;     // the part spent on phases, ever
    // A runtime's rounding may decide the goal, so it is worth weighing closely.
    bool weighs_rounding;
    CircuitBounds local; // over the domain in hand; empty until it is needed

    Trace *trace; // its scope is that of the domain in hand
    Trace claims; // on that domain's neurons, which wait for its lines

    // For smooth units.
    LaneRelaxation *relaxation;
    const Wire *relaxed_goal; // the wires of the goal that it is open on, or NULL
    size_t batches;
    double descent_lead; // a point must beat the cutoff by this to be polished
} Brancher;

// `most_wires` is the largest count of any goal. Takes the circuit's ranges as they stand.
bool brancher_open(Brancher *brancher, const Sweep *sweep, int thread, size_t most_wires,
                   Error *error);
void brancher_close(Brancher *brancher);

// Adds a subproblem of `bytes` to the children, with only its head set. NULL on failure.
Subproblem *brancher_add_child(Brancher *brancher, SubproblemKind kind, size_t bytes, double bound);
// Makes the domain in hand the whole region.
void brancher_reset_domain(Brancher *brancher);
// Takes one side of a stored domain's split in hand. Returns false if it has no such side.
bool brancher_load_domain(Brancher *brancher, const Subproblem *stored, int side);
// Adds the domain in hand to the children, with the split that it waits for.
bool brancher_store_domain(Brancher *brancher, DomainSplit split);

// Splits of the domain in hand, near a point. Their kind is SPLIT_NOTHING if there is nothing to
// part.
DomainSplit split_of_input(const Brancher *brancher, Wire input, double near);
DomainSplit split_of_neuron(const Brancher *brancher, uint32_t neuron, double near);
// Of any discrete input in the cone that still has a choice.
DomainSplit split_of_discrete_input(const Brancher *brancher);

// How deep a relaxation's value lies in a gap of an input's set, as a share of the gap.
double input_excess(const Brancher *brancher, Wire input, double value);
// How far a relaxation's y lies from the steps at and around its v. Being near a riser counts,
// since only a split there can settle which side a point is on.
double stairs_excess(const Neuron *neuron, Range range, double v, double error, double y);

// Leaves a part of the domain in hand undecided, unless it has discrete inputs left to choose,
// which would settle more. `value` is that of its best point.
bool brancher_split_or_give_up(Brancher *brancher, double bound, double value);

static inline bool brancher_closes(const Brancher *brancher, double bound) {
    return bound > brancher->goal->incumbent->cutoff || bound == INFINITY;
}

#endif
