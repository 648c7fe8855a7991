// A cell as one sparse program, for Clp and then CBC.
#ifndef MILPC_SEARCH_BRANCH_LEAF_H
#define MILPC_SEARCH_BRANCH_LEAF_H

#include "search/branch/brancher.h"

// Raises the bound of the cell in hand, and offers the points that it meets.
bool leaf_bound(Brancher *brancher);
// Decides the cell in hand, or stores it again if the job ends first.
bool leaf_solve(Brancher *brancher);

#endif
