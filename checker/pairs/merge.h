// Makes use of what two networks on shared inputs have in common.
#ifndef MILPC_CHECKER_PAIRS_MERGE_H
#define MILPC_CHECKER_PAIRS_MERGE_H

#include "ir/problem.h"

// Computes once what both compute alike, and writes a second ensemble as the first plus their
// differences. It leaves a lone network as it is, and discards bounds.
bool pair_merge(Problem *problem, Error *error);

#endif
