// What the passes that rewrite a graph share.
#ifndef MILPC_IR_REWRITE_H
#define MILPC_IR_REWRITE_H

#include "ir/problem.h"

// Copies a graph node by node into one with a new numbering.
typedef struct {
    Graph old;
    Graph *graph;    // the new one, which has taken over the arena
    Element *map;    // from old elements to new
    size_t *readers; // per old node, how many nodes and ports read it
    Arena scratch;
    void *context; // the caller's
} Rewrite;

// Replaces the problem's graph by what `copy_nodes` builds, and carries the ports over.
bool rewrite_graph(Problem *problem, bool (*copy_nodes)(Rewrite *rewrite, Error *error),
                   void *context, Error *error);
// Per old node, whether a port or a failing table depends on it. NULL on failure.
const bool *rewrite_find_needed(Rewrite *rewrite);
// Makes a node read the new graph's elements.
bool rewrite_redirect(Rewrite *rewrite, Node *node, Error *error);
// Adds `node`, which reads the new graph, in place of `old`.
bool rewrite_add(Rewrite *rewrite, const Node *old, Node *node, Error *error);
bool rewrite_copy(Rewrite *rewrite, const Node *old, Error *error);
// The old node that holds all that `node` reads, if nothing else reads it; or NULL.
const Node *rewrite_private_operand(const Rewrite *rewrite, const Node *node);

#endif
