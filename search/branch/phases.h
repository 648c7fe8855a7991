// Branching on ReLU phases over the whole box, with β-CROWN on a batch of subproblems at a time.
#ifndef MILPC_SEARCH_BRANCH_PHASES_H
#define MILPC_SEARCH_BRANCH_PHASES_H

#include "search/branch/brancher.h"

// Each fills two lanes with its children.
enum { PHASES_PER_BATCH = LANES / 2 };

// Bounds the domain in hand, whose box is the whole region's, and stores it unless that closes it.
bool phases_start(Brancher *brancher);
// Splits the subproblems, and stores the children that stay open.
bool phases_search(Brancher *brancher, Subproblem *const *parents, size_t count);

// Fits the goal's facets to the first of these that are of phases. It bounds none.
void phases_tilt_facets(Brancher *brancher, Subproblem *const *subproblems, size_t count);

#endif
