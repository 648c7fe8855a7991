// Which tensors a box leaves only one value.
#ifndef MILPC_PASSES_FIXED_H
#define MILPC_PASSES_FIXED_H

#include "passes/bounds/box.h"

// Refuses a product or quotient with an operand that varies over the box.
bool check_products_are_fixed(const Graph *graph, const Box *box, Error *error);

#endif
