// Puts a network into a graph, on inputs that it shares with those before it.
#ifndef MILPC_CHECKER_PAIRS_COPY_H
#define MILPC_CHECKER_PAIRS_COPY_H

#include "ir/graph.h"

// A choice of a graph's elements, to be its outputs.
typedef struct {
    const Element *elements;
    size_t count;
} Outputs;

// Input i of `part` becomes X_feeds[i]. That is one which `graph` has by then, rounded to the type
// that `part` takes, or else the next, which is added. Without `outputs`, the part keeps its own.
// The graph borrows from it.
bool graph_append_copy(Graph *graph, const Graph *part, const uint32_t *feeds,
                       const Outputs *outputs, Error *error);
// The feeds of a part whose inputs are the graph's first, in their order. NULL on failure.
uint32_t *feeds_in_order(size_t count, Arena *arena);

#endif
