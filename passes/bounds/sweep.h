// Tightens a circuit's bounds stage by stage, on all threads, with any way of bounding wires.
#ifndef MILPC_PASSES_BOUNDS_SWEEP_H
#define MILPC_PASSES_BOUNDS_SWEEP_H

#include "passes/bounds/ascent.h"
#include "passes/bounds/smooth/tuning.h"

// What one thread needs for passes over a circuit.
typedef struct {
    Arena arena;
    Cone cone;
    Ascent ascent;
    LaneRelaxation relaxation; // in its place, for a circuit with smooth units
    Trace trace;
    Error error;
} Workspace;

typedef struct Sweep Sweep;

typedef struct {
    const char *name;
    size_t batch; // the most wires in a call
    // Narrows `found`, which holds the wires' bounds so far. Reports into the workspace's error.
    bool (*bound)(const Sweep *sweep, int thread, const Wire *wires, size_t count, Range *found);
    Schedule schedule;
    void *context;
} Bounder;

struct Sweep {
    const Circuit *circuit;
    CircuitBounds *bounds;
    const Job *job;
    Arena arena;
    Range *box; // per input wire
    // Bounds need hold only where none of these is positive.
    const Wire *constraints;
    size_t constraint_count;
    bool *ignored;         // per neuron: no wire of interest depends on it
    Workspace *workspaces; // per thread
    Bounder bounder;
    Progress standing;  // what its reports say of the search around it
    size_t stage;       // in hand
    double budget;      // multiplications left; wires that would take more keep their bounds
    bool signs_suffice; // the wires feed neurons, so a bound need not get past zero
};

Bounder crown_bounder(void);
Bounder alpha_bounder(int steps);

// Workspaces have room for `most_constraints` in an ascent.
bool sweep_open(Sweep *sweep, CircuitBounds *bounds, const Job *job, size_t most_constraints,
                Error *error);
// From now on, leaves alone the neurons that none of these wires depends on.
void sweep_focus(Sweep *sweep, const Wire *wires, size_t count);
// Bounds the unstable neurons of the stages from `first` up to `end`, and carries the gains
// onwards.
bool sweep_neurons(Sweep *sweep, Bounder bounder, size_t first, size_t end, Error *error);
// Bounds the wires, which it sorts.
bool sweep_wires(Sweep *sweep, Bounder bounder, Wire *wires, size_t count, Error *error);
void sweep_close(Sweep *sweep);

#endif
