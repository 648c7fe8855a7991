// The plain route: the whole problem as one MILP, solved by CBC.
#ifndef MILPC_SEARCH_MILP_H
#define MILPC_SEARCH_MILP_H

#include "backend/lower.h"
#include "search/answer.h"

typedef struct {
    LowerSettings lowering; // `for_worker` is set for you
    double gap;             // as a share of the objective's spread
    bool attack; // first look for a point by gradients, since CBC's own heuristics are off
} MilpRoute;

// As `search_solve`, within the problem's bounds as they are.
bool milp_solve(const Problem *problem, const MilpRoute *route, const Job *job, Answer *answer,
                Error *error);

#endif
