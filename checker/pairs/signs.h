// Monotonicity that follows from the signs of the weights alone. Nothing in it rounds.
#ifndef MILPC_CHECKER_PAIRS_SIGNS_H
#define MILPC_CHECKER_PAIRS_SIGNS_H

#include "ir/property.h"

// Clears the entry in `moves` of each input that cannot make a sum of outputs fall as it moves the
// way of that entry. The graph is spelled out, and may have staircases.
bool signs_settle(const Graph *graph, const Expression *sum, signed char *moves, Error *error);

#endif
