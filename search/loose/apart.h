// Solves the parts of a goal apart, each by a tree of its own, where one tree would multiply their
// cases.
#ifndef MILPC_SEARCH_LOOSE_APART_H
#define MILPC_SEARCH_LOOSE_APART_H

#include "search/loose/rows.h"

// Tries to show that the goal's first wire is positive. `scope` is then that of the proof.
bool solve_apart(const SparseGoal *sparse, const Job *job, bool *refuted, ProofScope *scope,
                 Error *error);

#endif
