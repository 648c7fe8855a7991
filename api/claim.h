// From a claim about an open problem to the problems in which no point may be left.
#ifndef MILPC_API_CLAIM_H
#define MILPC_API_CLAIM_H

#include "api/call.h"
#include "api/problem.h"
#include "checker/format.h"

// One for each assignment of an enumeration, and else one.
size_t claim_count_parts(const milpc_problem *opened, const Claim *claim);

typedef bool VisitPart(void *context, size_t index, const Problem *problem, const Job *job,
                       Error *error);

// Visits them, several at once, until a visit fails.
bool claim_visit_parts(ApiCall *call, const milpc_problem *opened, const Claim *claim,
                       VisitPart *visit, void *context);

#endif
