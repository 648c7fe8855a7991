// Backpropagation on the graph itself.
#ifndef MILPC_IR_GRADIENT_H
#define MILPC_IR_GRADIENT_H

#include "ir/graph.h"

// Both arrays have an entry per element. `values` is an evaluation; `gradient` holds the weights of
// a sum of elements, and ends with that sum's derivative at each input.
// A step counts as a ramp, `softness` times as wide as its layer's typical operand.
bool graph_backpropagate(const Graph *graph, const double *values, double softness,
                         double *gradient, Error *error);

#endif
