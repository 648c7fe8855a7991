// A softmax, spelled out in curves: each share is exp(x − L), where L = log Σ exp(x) comes from a
// tournament of a + softplus(b − a). Only differences meet a curve, and nothing can overflow.
#ifndef MILPC_IR_SOFTMAX_H
#define MILPC_IR_SOFTMAX_H

#include "ir/graph.h"

// In place of a score of −∞. Every row has some other.
#define MASKED_SCORE UINT32_MAX

typedef struct {
    const Element *scores; // row by row
    size_t width;
    bool logarithm; // then no score is masked
} Softmax;

// `node` comes with the name, origin, shape and format, and leaves as the last node that is added.
bool graph_add_softmax(Graph *graph, Softmax softmax, Node *node, Error *error);

#endif
