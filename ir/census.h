// How many of a network's decisions its bounds have settled, and how many are left to binaries.
#ifndef MILPC_IR_CENSUS_H
#define MILPC_IR_CENSUS_H

#include "ir/problem.h"

typedef struct {
    size_t activations;
    size_t open;       // activations whose linear piece is not settled: the `unstable` ones
    size_t kinks;      // that lie strictly inside their bounds; a clamp can have two
    size_t maxima;     // outputs of pools and other maxima
    size_t candidates; // of those maxima
    size_t survivors;  // candidates that are not dominated
    size_t selectors;  // survivors that are not alone in their maximum
} Census;

// Without bounds, nothing is settled.
Census census_of_node(const Node *node, const Bounds *bounds);
Census census_of_graph(const Graph *graph, const Bounds *bounds);

// Those of the reduced formulation, without any that the property's `or`s need.
static inline size_t census_binaries(const Census *census) {
    return census->kinks + census->selectors;
}

#endif
