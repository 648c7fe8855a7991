// CROWN (Zhang et al.): linear bounds by one backward pass, with fixed lines at unstable neurons.
#ifndef MILPC_PASSES_BOUNDS_CROWN_H
#define MILPC_PASSES_BOUNDS_CROWN_H

#include "passes/bounds/cone.h"

// Wires whose two bounds fit the lanes, and wires whose passes may share a cone.
enum { WIRES_PER_PASS = LANES / 2, WIRES_PER_CONE = 8 * WIRES_PER_PASS };

// Makes the cone of the wires, and notes their slots.
void crown_cone(Cone *cone, const Range *ranges, const Wire *wires, size_t count, Slot *slots);
// Carries the caller's objectives back, leaving in each lane the bound
// objective ≥ constant + Σ coefficient·input.
void crown_backward(const Cone *cone, const Range *ranges, Lanes *constant);
// Bounds up to WIRES_PER_CONE wires, within the circuit's ball. After a single pass, lanes 2k and
// 2k + 1 keep the coefficients for wire k and its negative.
void crown_bound(Cone *cone, const Range *ranges, const Range *box, const Wire *wires, size_t count,
                 Range *found);

#endif
