// What takes the place of a slope in a model of trees.
#ifndef MILPC_CHECKER_PAIRS_TREE_STEPS_H
#define MILPC_CHECKER_PAIRS_TREE_STEPS_H

#include "ir/box.h"

// Adds one element, unless it cannot be negative. To within `rounding`, it has the sign of the
// change in a term as an input rises across a threshold of the trees. `exists` is cleared unless
// the output only scales a sum of trees, and the input one of their features.
bool graph_add_tree_steps(Graph *graph, const Graph *forward, const Box *box, size_t input,
                          Term output, double *rounding, bool *exists, Error *error);

#endif
