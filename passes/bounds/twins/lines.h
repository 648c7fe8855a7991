// Bounds a neuron by its twin (after ReluDiff and NeuroDiff, Paulsen et al.). Their outputs differ
// by one of the unit's slopes, times the difference of their operands.
#ifndef MILPC_PASSES_BOUNDS_TWINS_LINES_H
#define MILPC_PASSES_BOUNDS_TWINS_LINES_H

#include "passes/bounds/cone.h"

// Lines in that difference, below and above out − scale·(the twin's out), with room for a pass's
// rounding. Returns false where the neuron's own lines are closer.
bool twin_lines(const CircuitBounds *bounds, const Range *ranges, uint32_t neuron, Lines *lines);
// Takes the coefficients off the step's neurons that go by their twins, and hands them on.
void twins_backward(const Cone *cone, const ConeStep *step, Lanes *constant);
// Puts those coefficients back, once the step is done.
void twins_restore(const Cone *cone, const ConeStep *step);

#endif
