// The steps of a sweep, which go into the prover's chain.
#ifndef MILPC_PASSES_PROOF_SWEEP_H
#define MILPC_PASSES_PROOF_SWEEP_H

#include "passes/bounds/sweep.h"

// Intervals up to the stage in hand, and CROWN's lines before it.
void prove_stage(const Sweep *sweep);
// These coarsen what has been found, and claim it.
void prove_crown_bounds(const Sweep *sweep, const Wire *wires, size_t count, Range *found);
void prove_ascent_bounds(const Sweep *sweep, int thread, const Wire *wires, size_t count,
                         Range *found);

#endif
