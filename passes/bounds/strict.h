// Strict comparisons at a bound that is attained, as in relu(x) < 0. A bound that gives up anything
// for rounding cannot decide them, so these steps are exact.
#ifndef MILPC_PASSES_BOUNDS_STRICT_H
#define MILPC_PASSES_BOUNDS_STRICT_H

#include "ir/operator.h"
#include "ir/problem.h"

// Narrows each end of a linear node's bounds that every execution reaches without rounding.
void strict_sharpen(const Node *node, Block *scratch, Bounds *bounds);

// Whether the bounds show that the expression is never below zero.
bool strict_is_refuted(const Graph *graph, const Bounds *bounds, const Expression *expression);

// side·element > side·threshold.
typedef struct {
    Element element;
    double side, threshold;
} Excess;

// Rewrites `expression < 0` to speak of a value before a flat piece: relu(v) > 0 becomes v > 0,
// whose closure is false where the former's is not. Returns false if there is no such piece.
bool strict_before_plateau(const Graph *graph, const Expression *expression, Excess *excess);

#endif
