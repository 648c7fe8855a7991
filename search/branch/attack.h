// Looks for good points by projected gradient steps, sixteen starts at a time.
#ifndef MILPC_SEARCH_BRANCH_ATTACK_H
#define MILPC_SEARCH_BRANCH_ATTACK_H

#include "search/branch/brancher.h"

// Shares the lanes among up to LANES goals. Equal seeds give equal runs.
bool attack_goals(Brancher *brancher, const Goal *const *goals, size_t count, int steps,
                  uint64_t seed);

#endif
