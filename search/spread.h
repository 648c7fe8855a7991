// How much an objective varies over its region, which is what a gap is a share of.
#ifndef MILPC_SEARCH_SPREAD_H
#define MILPC_SEARCH_SPREAD_H

#include "ir/problem.h"

// From points that were run, so it errs on the small side. Objectives are as minimizations.
typedef struct {
    double worst; // the greatest value at a feasible point; −INFINITY if none is known
    double least; // what the spread is taken to be without one
    double flat;  // what is allowed while every value that was seen is the same
} Spread;

// Samples the box of a problem that has bounds and an objective.
bool spread_measure(const Problem *problem, Spread *spread, Error *error);
// How far a bound may lie below `best`, the value at a feasible point, for it to be optimal.
double spread_allowance(const Spread *spread, double gap, double best);

// A copy whose objective leaves out its constant, and its outputs' biases where those dwarf the
// spread, since a bound's rounding grows with them. Elements keep their numbers. Free its graph,
// even after a failure.
bool spread_without_offset(const Problem *problem, const Spread *spread, Problem *centered,
                           Inexact *offset, Error *error);

#endif
