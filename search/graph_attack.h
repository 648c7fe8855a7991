// Projected gradient descent on the graph itself, one point at a time.
#ifndef MILPC_SEARCH_GRAPH_ATTACK_H
#define MILPC_SEARCH_GRAPH_ATTACK_H

#include "ir/box.h"
#include "ir/problem.h"
#include "support/job.h"

// Sets `found` to a counterexample in a finite inner box, as an Answer's values, or to NULL.
bool graph_attack(const Problem *problem, const Box *box, const Job *job, double **found,
                  Error *error);

// How far a formula is from holding, and the comparison that decides that; NULL if there is none.
typedef struct {
    double margin;
    const Formula *comparison;
} Margin;

// Bounds on inputs count as met, and the barred comparisons as out of reach.
Margin property_margin(const Problem *problem, const double *values, const Formula *const *barred,
                       size_t count);
// The gradient of a comparison's margin, per element. `softness` is as in `graph_backpropagate`.
bool comparison_gradient(const Graph *graph, const Formula *comparison, const double *values,
                         double softness, double *gradient, Error *error);

#endif
