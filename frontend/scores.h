// A classifier's label and probabilities have no exact MILP and no linear bounds, but comparisons
// of them are comparisons of its scores. Those nodes, and all that reads them, are the graph's
// tail.
#ifndef MILPC_FRONTEND_SCORES_H
#define MILPC_FRONTEND_SCORES_H

#include "ir/problem.h"

// The first label or link that a port depends on; NULL if there is none.
bool tail_find(const Graph *graph, const Node **found, Error *error);
// An entry per element. NULL on failure.
bool *tail_mark(const Graph *graph, Arena *arena);
// Makes the tail constant 0. Elements keep their numbers.
bool tail_cut(Graph *graph, const bool *in_tail, Error *error);
// Makes an element the last hidden variable.
bool score_expose(Graph *graph, Element element, Error *error);

// The stated objective is scale·logistic(direction·v) + shift, where v is the derived one and
// `direction` is the sign of `scale`. The scale is 0 if the two are the same.
typedef struct {
    Inexact scale, shift;
} ObjectiveLink;

// Cuts the tail off a problem that has no bounds yet, and rewrites its property and objective.
// Every point and execution that meets the old property meets the new one. Where `expressible` is
// cleared the problem is as it was, and `error` says why.
bool scores_derive(Problem *problem, ObjectiveLink *link, bool *expressible, Error *error);

// From a bound on the derived objective to one on the stated.
double objective_link_bound(const ObjectiveLink *link, Sense sense, double bound);

#endif
