// The leaves of a tree, each with the boxes of feature values that reach it.
#ifndef MILPC_CHECKER_LEAVES_H
#define MILPC_CHECKER_LEAVES_H

#include "checker/format.h"
#include "ir/graph.h"
#include "support/range.h"

typedef struct LeafWalk {
    const Graph *graph;
    const Trees *trees;
    const Element *features;
    // Per element: its value, rounded to the feature's type, lies above `lower` and up to `upper`.
    Range *cells;
    Element path[MAX_TREE_DEPTH + 1]; // the features that have been split on
    size_t depth;
    void (*visit)(const struct LeafWalk *walk, const TreeNode *leaf);
    void *context;
} LeafWalk;

void leaves_walk(LeafWalk *walk, const TreeNode *at);

// No whole number lies between a cut and this.
double cut_of_feature(const Graph *graph, Element feature, double cut);
// The real values of a feature that lie past such a cut once they are rounded.
Limit limit_past_cut(const Graph *graph, Element feature, FloatType type, double cut);

#endif
