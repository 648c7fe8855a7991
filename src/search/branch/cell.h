// The search of one cell: CROWN on its box, clipping, then a dive or a split of an input.
#ifndef MILPC_SEARCH_BRANCH_CELL_H
#define MILPC_SEARCH_BRANCH_CELL_H

#include "search/branch/brancher.h"

// Closes the cell in hand, or stores its parts.
bool cell_search(Brancher *brancher);

#endif
