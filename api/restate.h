// Questions about several networks or points, restated as plain ones. Each result borrows from
// `opened`, and is released by the caller, even after a failure.
#ifndef MILPC_API_RESTATE_H
#define MILPC_API_RESTATE_H

#include "api/problem.h"
#include "checker/pairs/relation.h"

// A query over several networks, whose X_i become the X_feeds[i] of the result.
bool restate_query(const milpc_problem *opened, milpc_problem *restated, const uint32_t **feeds,
                   Error *error);
// `exists` is cleared where the slopes cannot stand for the question.
bool restate_query_by_slopes(const milpc_problem *opened, milpc_problem *restated, bool *exists,
                             Error *error);
bool restate_relation(const milpc_problem *opened, const PairRelation *relation, double limit,
                      milpc_problem *restated, Error *error);
bool restate_relation_by_slopes(const milpc_problem *opened, const PairRelation *relation,
                                double limit, milpc_problem *restated, bool *exists, Error *error);

// The model beside itself, and the question how far two of its executions can differ in the outputs
// of a relation. No execution strays from a monotone function by more. It needs no release.
milpc_problem problem_beside_itself(const milpc_problem *opened, PairRelation *relation);
// The same problem over the reals alone. It needs no release.
milpc_problem problem_over_reals(const milpc_problem *opened);

#endif
