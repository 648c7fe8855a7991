// What evaluation, intervals and the search share of an ensemble node.
#ifndef MILPC_IR_ENSEMBLE_H
#define MILPC_IR_ENSEMBLE_H

#include "ir/graph.h"

// The leaf of a tree at the graph's `values`. NULL where the model has no value.
const TreeNode *ensemble_leaf(const Ensemble *ensemble, size_t tree, const double *values);
// Whether bounds on the graph's elements let a split go to that side.
bool ensemble_reaches(const Ensemble *ensemble, const TreeNode *split, unsigned side,
                      const double *lower, const double *upper);

// One output's sum over the trees, with a term for each.
typedef struct {
    RowSum row;
    // The rest is about the tree in hand.
    double least, greatest;
    uint32_t leaves, next_voted;
} Tally;

// Fills a tally for each of the node's elements, from the leaves that the bounds leave in reach.
void ensemble_tally(const Node *node, const double *lower, const double *upper, Tally *tallies);

#endif
