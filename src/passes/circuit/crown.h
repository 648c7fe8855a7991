// CROWN (Zhang et al.): linear bounds by one backward pass, with fixed lines at open neurons.
#ifndef MILPC_PASSES_CIRCUIT_CROWN_H
#define MILPC_PASSES_CIRCUIT_CROWN_H

#include "passes/circuit/plan.h"

// Wires whose two bounds fit the lanes, and wires whose passes may share a plan.
enum { WIRES_PER_PASS = LANES / 2, WIRES_PER_PLAN = 8 * WIRES_PER_PASS };

// Plans for the wires, and notes their slots.
void crown_plan(Plan *plan, const Range *ranges, const Wire *wires, size_t count, Slot *slots);
// Carries the caller's objectives back, leaving in each lane the bound
// objective ≥ constant + Σ coefficient·input.
void crown_backward(const Plan *plan, const Range *ranges, Lanes *constant);
// Bounds up to WIRES_PER_PLAN wires. After a single pass, lanes 2k and 2k + 1 keep the coefficients
// for wire k and its negative.
void crown_bound(Plan *plan, const Range *ranges, const Range *box, const Wire *wires, size_t count,
                 Range *found);

#endif
