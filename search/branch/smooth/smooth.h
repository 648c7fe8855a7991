// Branch and bound on a circuit with smooth units. docs/smooth.md has the method.
#ifndef MILPC_SEARCH_BRANCH_SMOOTH_SMOOTH_H
#define MILPC_SEARCH_BRANCH_SMOOTH_SMOOTH_H

#include "search/branch/brancher.h"

// Adds the whole region to the brancher's children.
bool smooth_start(Brancher *brancher, double bound);
// Bounds up to LANES subproblems, and adds the parts of those that stay open.
bool smooth_search(Brancher *brancher, Subproblem *const *parts, size_t count);
// As `attack_goals`.
bool smooth_attack(Brancher *brancher, const Goal *const *goals, size_t count, int steps,
                   uint64_t seed);

#endif
