// A circuit's stable part, multiplied out. What is left are the inputs and the unstable neurons,
// each a sum of those before it. Where few neurons of a large network are unstable, passes over
// that cost far less.
#ifndef MILPC_PASSES_BOUNDS_CONDENSE_H
#define MILPC_PASSES_BOUNDS_CONDENSE_H

#include "passes/bounds/sweep.h"

// Fills a zeroed circuit that computes the wires from the same inputs, and replaces them with its
// own. It leaves that circuit without wires if a pass over it would not be `gain` times cheaper, if
// it would be too large, if there are other units, or if time runs out.
bool condense(const Sweep *sweep, double gain, Wire *wires, size_t count, Circuit *condensed,
              Error *error);

#endif
