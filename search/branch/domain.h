// The search of one domain: CROWN on its box, clipping, then a dive or a split of an input.
#ifndef MILPC_SEARCH_BRANCH_DOMAIN_H
#define MILPC_SEARCH_BRANCH_DOMAIN_H

#include "search/branch/brancher.h"

// Closes the domain in hand, or stores its parts.
bool domain_search(Brancher *brancher);
// The same for each side of a stored domain's split.
bool domain_search_children(Brancher *brancher, const Subproblem *parent);

#endif
