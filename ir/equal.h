// Whether two graphs are the same, number for number.
#ifndef MILPC_IR_EQUAL_H
#define MILPC_IR_EQUAL_H

#include "ir/graph.h"

// False for any that has trees, labels or probabilities.
bool graphs_are_equal(const Graph *a, const Graph *b);

#endif
