// The gradient of a network, as further nodes of its graph.
#ifndef MILPC_CHECKER_PAIRS_GRADIENT_H
#define MILPC_CHECKER_PAIRS_GRADIENT_H

#include "ir/property.h"

// Per node: whether it depends on an input whose entry in `moves` is not 0. NULL on failure.
bool *graph_mark_moving(const Graph *graph, const signed char *moves, Arena *arena);

// Adds the partial derivatives of a sum of outputs, one for each input that moves, as the graph's
// last elements. `forward` is the graph as it was spelled out, and `moving` marks its nodes. At a
// kink they take one side, so along any line they are right almost everywhere. `exists` is cleared
// if a jump lies on the way.
bool graph_add_gradient(Graph *graph, const Graph *forward, const bool *moving,
                        const signed char *moves, const Expression *sum, bool *exists,
                        Error *error);

#endif
