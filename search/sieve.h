// Refutes a property's many small boxes on one circuit, a box to a lane, which spares each of them
// a circuit of its own.
#ifndef MILPC_SEARCH_SIEVE_H
#define MILPC_SEARCH_SIEVE_H

#include "ir/problem.h"
#include "search/cases.h"
#include "support/job.h"

// Removes the cases that it refutes, and adds the boxes that it bounded to `processed`. Leaves
// alone a property that has few boxes, or wide ones. The problem has bounds, and no objective.
bool sieve_cases(const Problem *problem, Cases *cases, const Box *region, const Job *job,
                 size_t *processed, Error *error);

#endif
