// What is known of a circuit's wires over a region. Any number of these may share one circuit.
#ifndef MILPC_PASSES_BOUNDS_CIRCUIT_BOUNDS_H
#define MILPC_PASSES_BOUNDS_CIRCUIT_BOUNDS_H

#include "passes/bounds/circuit.h"
#include "passes/bounds/lines.h"
#include "support/job.h"

typedef struct {
    const Circuit *circuit;
    double *lower, *upper; // per wire
    // Per wire, what a backward pass must give up for each unit of its coefficient there: a sum's
    // slack and its gate's error, and all the rounding that the coefficient takes part in.
    double *noise;
    Range *ranges; // per neuron, of `pre`; kept by `wires_refresh`
    Lines *lines;  // likewise, of curves; NULL without smooth units
    Tap *probed;   // per probe
} CircuitBounds;

// Check the arena afterwards.
void circuit_bounds_reserve(CircuitBounds *bounds, const Circuit *circuit, Arena *arena);
// Reserves, and starts from intervals.
bool circuit_bounds_open(CircuitBounds *bounds, const Circuit *circuit, const Job *job,
                         Arena *arena, Error *error);
// Makes `local` the bounds over a part of the region, where smaller values round less.
void circuit_bounds_localize(CircuitBounds *local, const CircuitBounds *bounds, const Range *box,
                             const Range *ranges);

static inline Range wire_range(const CircuitBounds *bounds, Wire wire) {
    return (Range){bounds->lower[wire], bounds->upper[wire]};
}

void wire_narrow(CircuitBounds *bounds, Wire wire, Range range);
// Narrows the wires from `first` up to `end` by intervals, and updates their noise.
void wires_refresh(CircuitBounds *bounds, Wire first, Wire end, const Job *job);
size_t count_unstable(const CircuitBounds *bounds);

// Threads may aim different probes at the same time.
void probe_aim(CircuitBounds *bounds, Wire probe, Wire wire);
// The probe as a gate, whose output the caller lends.
Block probe_gate(const CircuitBounds *bounds, Tap *output);

#endif
