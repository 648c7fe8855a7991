// Joins graphs, by giving the inputs of one their values from another.
#ifndef MILPC_IR_FEED_H
#define MILPC_IR_FEED_H

#include "ir/graph.h"

// Appends `part`, whose X_i becomes row i of `feed`. The feed's sources number the graph's X_i,
// then its Y_j, which those of `part` join. `map` gets the new number of each element of `part`.
// The graph borrows from `part`.
bool graph_append_fed(Graph *graph, const Graph *part, const Affine *feed, Element *map,
                      Error *error);

// Trees split on an input itself, whole or not, and not on a copy of it.
bool ensemble_bypass_copies(Graph *graph, Ensemble *ensemble, Error *error);

#endif
