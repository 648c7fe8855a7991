// The attack on a binarized network, whose gradients are zero: it passes through each step as if
// that were a ramp. Such a search is long and noisy, so every thread runs its own.
#ifndef MILPC_SEARCH_SIGN_ATTACK_H
#define MILPC_SEARCH_SIGN_ATTACK_H

#include "search/graph_attack.h"

// Whether the graph has so many steps that branching is no way to find a point.
bool sign_attack_suits(const Graph *graph);
// As `graph_attack`.
bool sign_attack(const Problem *problem, const Box *box, const Job *job, double **found,
                 Error *error);

#endif
