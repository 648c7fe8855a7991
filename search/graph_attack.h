// Projected gradient descent on the graph itself, one point at a time.
#ifndef MILPC_SEARCH_GRAPH_ATTACK_H
#define MILPC_SEARCH_GRAPH_ATTACK_H

#include "ir/problem.h"
#include "passes/bounds/box.h"
#include "support/job.h"

// Sets `found` to a counterexample in a finite inner box, as an Answer's values, or to NULL.
bool graph_attack(const Problem *problem, const Box *box, const Job *job, double **found,
                  Error *error);

#endif
