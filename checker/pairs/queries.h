// VNN-LIB 2.0 queries over several networks, restated so that a search sees what ties them
// together.
#ifndef MILPC_CHECKER_PAIRS_QUERIES_H
#define MILPC_CHECKER_PAIRS_QUERIES_H

#include "ir/problem.h"

// Gives the inputs that the property equates one number.
void query_share_inputs(const Problem *problem, uint32_t *feeds);
// The query is about two copies of one network. If it says that a sum of outputs falls while each
// input stays or moves one way, this asks that of the slopes, and else it clears `exists`.
bool query_by_slopes(const Problem *problem, Problem *slopes, bool *exists, Error *error);

#endif
