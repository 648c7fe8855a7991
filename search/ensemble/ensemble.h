// The search for graphs that have trees. docs/trees.md has the method.
#ifndef MILPC_SEARCH_ENSEMBLE_ENSEMBLE_H
#define MILPC_SEARCH_ENSEMBLE_ENSEMBLE_H

#include "search/search.h"

// As `search_solve`, which calls it.
bool ensemble_solve(const Problem *problem, const SearchSettings *settings, const Job *job,
                    Answer *answer, Error *error);

// Narrows the bounds of the ensembles' outputs by a search of each that ends after `budget`
// subproblems. Leaves alone a graph that the search does not take.
bool ensemble_tighten(Problem *problem, size_t budget, const Job *job, Error *error);
// Whether a graph is better left to these than to a circuit.
bool ensemble_search_suits(const Graph *graph);

#endif
