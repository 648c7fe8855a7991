// A domain as one sparse program, for Clp or CBC.
#ifndef MILPC_SEARCH_BRANCH_LEAF_H
#define MILPC_SEARCH_BRANCH_LEAF_H

#include "search/branch/brancher.h"

// Offers the points that CBC finds in the domain in hand. What it says beyond that rests on its
// tolerances, and only sets `hopeless`: more time would not help.
bool leaf_seek_point(Brancher *brancher, bool *hopeless);
// Closes the domain in hand by a bound proven from Clp's duals, or stores its parts.
bool leaf_solve(Brancher *brancher);

#endif
