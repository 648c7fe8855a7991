// Verification of a model as it runs: proofs that hold for every execution in its own types.
#ifndef MILPC_SEARCH_EXECUTION_H
#define MILPC_SEARCH_EXECUTION_H

#include "search/search.h"

// As `search_solve`, but a proof also shows that nothing overflows, for which it may tighten the
// problem's bounds. It ends, as unknown, at the first obstacle of a graph that covers execution.
bool execution_prove(Problem *problem, const SearchSettings *settings, const Job *job,
                     Answer *answer, Error *error);

// The same. Past an obstacle, it goes on over the reals: to find a counterexample that is clear of
// rounding, or to say that only rounding stands in the way.
bool execution_verify(Problem *problem, const SearchSettings *settings, const Job *job,
                      Answer *answer, Error *error);

// A copy, without bounds, whose proofs are about the reals alone. Its counterexamples are still
// run in the model's types. Free its graph, even after a failure.
bool execution_set_aside(const Problem *problem, Problem *real, Error *error);

// Fails, naming the node, unless the bounds show that nothing overflows.
bool execution_check_finite(const Bounds *bounds, Error *error);

#endif
