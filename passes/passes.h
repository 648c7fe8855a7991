// The passes that need no solver. Each takes a problem and leaves an equivalent one.
#ifndef MILPC_PASSES_PASSES_H
#define MILPC_PASSES_PASSES_H

#include "ir/problem.h"
#include "support/job.h"

// Merges chains of linear nodes where that saves nonzeros. Discards bounds, like the next three.
bool pass_fuse(Problem *problem, const Job *job, Error *error);
// Turns a dense layer that is nearly all zeros into a sparse map.
bool pass_sparsify(Problem *problem, const Job *job, Error *error);
// Turns max(relu(x)) into relu(max(x)), which needs fewer ReLUs.
bool pass_pool_first(Problem *problem, const Job *job, Error *error);
// Drops the nodes that no port depends on.
bool pass_prune(Problem *problem, const Job *job, Error *error);
// Finds the property's box, refusing an unbounded input, and encloses every tensor.
bool pass_intervals(Problem *problem, const Job *job, Error *error);

#endif
