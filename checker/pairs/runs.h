// Elementwise arithmetic on runs of a graph's elements, in which the slopes of units are written.
#ifndef MILPC_CHECKER_PAIRS_RUNS_H
#define MILPC_CHECKER_PAIRS_RUNS_H

#include "ir/graph.h"

// Each function adds a node and returns its first element. After a failure they add nothing.
typedef struct {
    Graph *graph;
    const Node *like; // lends its name, and the runs' length
    Error *error;
    bool failed;
} Runs;

Element runs_multiply(Runs *runs, Element a, Element b);
// The slope of each element of `like`: a curve, or an activation that is no staircase or clamp.
Element runs_slope(Runs *runs);

#endif
