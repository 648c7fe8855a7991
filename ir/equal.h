// Whether two graphs are the same, number for number.
#ifndef MILPC_IR_EQUAL_H
#define MILPC_IR_EQUAL_H

#include "ir/graph.h"

// False for any that has labels or probabilities.
bool graphs_are_equal(const Graph *a, const Graph *b);

// Whether they would be equal if they had the same operands.
bool nodes_are_alike(const Node *a, const Node *b);
// Whether two elements of these nodes are ReLUs, leaky units or curves of one shape.
bool units_are_alike(const Node *a, Element of_a, const Node *b, Element of_b);

#endif
