// Ensembles of differences. Two like trees become one whose leaves hold the difference of their
// votes, so that all that they agree on is gone before any search.
#ifndef MILPC_CHECKER_PAIRS_TREES_H
#define MILPC_CHECKER_PAIRS_TREES_H

#include "ir/graph.h"

// Adds nodes whose last is `first` plus differences, and so equals `second`, with room for its
// rounding. Adds nothing where the two are unlike.
bool trees_add_by_difference(Graph *graph, Node first, Node second, Error *error);

// How one output of an ensemble changes as a feature goes past its next cut.
typedef struct {
    uint32_t output, feature;
    double sign;
    double lower, upper; // of the feature
} TreeStep;

// Adds an ensemble whose one element is that change times the sign, to within `rounding`, unless no
// tree can make it negative. `fits` is cleared if it would be too large.
bool trees_add_steps(Graph *graph, Node node, TreeStep step, double *rounding, bool *fits,
                     Error *error);

#endif
