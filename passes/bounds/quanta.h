// Whole numbers, and sums of them with simple weights, lie on a lattice in every execution, since
// rounding only takes a value to a coarser one. So a bound that rounding has widened can be snapped
// back, and a value on a riser stays on its own step.
#ifndef MILPC_PASSES_BOUNDS_QUANTA_H
#define MILPC_PASSES_BOUNDS_QUANTA_H

#include "ir/operator.h"
#include "ir/problem.h"

// Finds the quanta of a node whose operands have theirs, and snaps its bounds to them.
void quanta_snap(const Node *node, Block *scratch, Bounds *bounds);
double expression_quantum(const Graph *graph, const Bounds *bounds, const Expression *expression);

#endif
