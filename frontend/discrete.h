// Inputs that take only whole numbers, alone or as the one-hot code of a category.
#ifndef MILPC_FRONTEND_DISCRETE_H
#define MILPC_FRONTEND_DISCRETE_H

#include "ir/property.h"

// Makes those X_i whole numbers. The graph's nodes are copied, so it may be a borrowed one.
bool discrete_mark(Graph *graph, const size_t *inputs, size_t count, Error *error);
// Adds to `property`: those X_i, which have been marked, lie in [0, 1] and have the sum 1.
bool discrete_add_one_hot(Graph *graph, const size_t *inputs, size_t count, Formula *property,
                          Error *error);
// Spells each strict comparison of whole inputs, such as X < 2, as the closed one, X ≤ 1.
bool discrete_close(Graph *graph, Formula *formula, Error *error);

#endif
