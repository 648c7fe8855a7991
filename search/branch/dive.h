// Exact search of a small domain: depth-first over ReLU phases, with a warm simplex at each step.
#ifndef MILPC_SEARCH_BRANCH_DIVE_H
#define MILPC_SEARCH_BRANCH_DIVE_H

#include "search/branch/brancher.h"

// Larger tableaus leave the processor's caches, and a sparse solver does better.
enum { LARGEST_TABLEAU = 1 << 21 };
// Updating an entry takes about as long as this many multiplications of a pass.
enum { TABLEAU_ENTRY_COST = 4 };

// Searches the domain in hand for a while, and stores what is left of it as domains. The cone is
// the one that `triangle_size` left.
bool dive_domain(Brancher *brancher);

#endif
