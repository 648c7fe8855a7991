// The search, on a statement, with its steps written down.
#ifndef MILPC_SEARCH_PROVE_H
#define MILPC_SEARCH_PROVE_H

#include "passes/proof/trace.h"
#include "search/search.h"

// As `execution_prove`, of a problem that no pass has touched. If the outcome is infeasible, the
// log has a proof whose root is `index`. A point's values go by the problem's own elements.
bool search_prove(const Problem *problem, ProofLog *log, size_t index,
                  const SearchSettings *settings, const Job *job, Answer *answer, Error *error);

#endif
