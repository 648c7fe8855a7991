// From a point at which a slope is too steep, or has the wrong sign, to two points that show it.
#ifndef MILPC_API_RELATE_WITNESS_H
#define MILPC_API_RELATE_WITNESS_H

#include "api/relate/inquiry.h"

// Each keeps the pair that it finds in the inquiry, if that reaches more.
bool witness_fall(Inquiry *inquiry, const double *x);
bool witness_slope(Inquiry *inquiry, const double *x, const double *gradient);
// Runs `trial` over the reals.
bool witness_try(Inquiry *inquiry, Arena *arena, const double **y);
// Keeps `trial` and these outputs.
bool witness_keep(Inquiry *inquiry, const double *y, double reached);
// The most that an output of the second copy falls, or for other relations differs.
double change_between(const Inquiry *inquiry, const double *y);
// The greatest magnitude, in either copy.
double size_of_outputs(const Inquiry *inquiry, const double *y);
// Of the move between the two points of `trial`.
double length_between(const Inquiry *inquiry);
double witness_in_box(const Inquiry *inquiry, size_t input, double value);

static inline const Graph *witness_graph(const Inquiry *inquiry) {
    return &inquiry->copies.problem.graph;
}

#endif
