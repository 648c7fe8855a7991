// α,β-CROWN (Xu, Wang et al.): raises sixteen bounds by gradient steps on the dual of the triangle
// relaxation. Each lane has its own objective and its own ranges for the unstable neurons.
//
// α picks a neuron's lower line. β is a multiplier on its range, on the lower end if positive and
// the upper if negative, so a split is just a range that ends at zero. Any values give a valid
// bound, which is why single precision can hold them.
#ifndef MILPC_PASSES_BOUNDS_ASCENT_H
#define MILPC_PASSES_BOUNDS_ASCENT_H

#include "passes/bounds/crown.h"
#include "passes/bounds/facets.h"
#include "support/job.h"

// A variable with the running moments of Adam.
typedef struct {
    FloatLanes value, mean, square;
} Dual;

typedef struct {
    FloatLanes lower, upper; // of the pre-activation, rounded outwards
    Dual alpha, beta;
    FloatLanes coefficient; // on the output, in the last pass
    FloatLanes primal;      // the pre-activation, averaged over the passes
    FloatLanes by_facet;    // how much of a negative coefficient its plane took
} AscentNeuron;

// For a proof: what a neuron had in each lane's best pass.
typedef struct {
    FloatLanes coefficient, slope, beta, by_facet;
    Range first_slopes; // below and above, as the ascent began
} BestDuals;

// A wire that must not be positive, in the lanes that give it a `unit`.
typedef struct {
    Slot slot;
    FloatLanes unit; // the size of a multiplier that starts to matter
    Dual multiplier;
    FloatLanes best; // likewise
} AscentConstraint;

typedef struct {
    Cone *cone;
    const Range *box;
    AscentNeuron *neurons; // in the cone's order
    AscentConstraint *constraints;
    size_t constraint_count;
    Slot objective[LANES];
    double sign[LANES];
    Lanes enough;    // a lane is finished once its bound passes this
    Lanes bound;     // the best so far
    BestDuals *best; // beside `neurons`; NULL without a prover
    bool has_risen[LANES];
    Facets *facets; // may be NULL
    bool tilts_facets;
} Ascent;

typedef struct {
    int steps;
    float first_rate, last_rate;
} Schedule;

// Check the arena afterwards.
void ascent_reserve(Ascent *ascent, Cone *cone, size_t most_constraints, Arena *arena);
// Starts afresh on the current cone, with CROWN's lines, no objectives and no constraints.
void ascent_begin(Ascent *ascent, const Range *ranges, const Range *box);
// The bounds for the duals as they stand. The cone keeps the inputs' coefficients.
void ascent_evaluate(Ascent *ascent, Lanes *bounds);
// Improves `bound`. The cone keeps the inputs' coefficients of the last pass.
void ascent_run(Ascent *ascent, Schedule schedule, const Job *job);

// Bounds up to WIRES_PER_PASS wires of the circuit, where no constraint is positive.
void ascent_bound(Ascent *ascent, const Range *box, const Wire *wires, size_t count,
                  const Wire *constraints, size_t constraint_count, Schedule schedule,
                  const Job *job, Range *found);

#endif
