// Draws the consequences of a trail's events by rows, gaps and clauses. Both functions return false
// at a conflict, or if its arena is exhausted.
#ifndef MILPC_SEARCH_LOOSE_PROPAGATE_H
#define MILPC_SEARCH_LOOSE_PROPAGATE_H

#include "search/loose/trail.h"

bool trail_assign(Trail *trail, Literal literal, Reason reason);
bool trail_propagate(Trail *trail);

#endif
