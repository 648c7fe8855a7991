// Exact search of a small domain: depth-first over ReLU phases, with a warm simplex at each step.
#ifndef MILPC_SEARCH_BRANCH_DIVE_H
#define MILPC_SEARCH_BRANCH_DIVE_H

#include "search/branch/brancher.h"
#include "support/tuning.h"

// Searches the domain in hand for a while, and stores what is left of it as domains. The cone is
// the one that `triangle_size` left.
bool dive_domain(Brancher *brancher);

#endif
