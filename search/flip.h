// From a point on the boundary of a class to one that loses the class when it is run.
#ifndef MILPC_SEARCH_FLIP_H
#define MILPC_SEARCH_FLIP_H

#include "ir/problem.h"

// Moves the point in `values` away from the centre, no further than it must, until its replay meets
// every comparison of outputs strictly. Leaves it alone, and clears `flips`, if that takes too far.
bool flip_point(const Problem *problem, const double *center, double *values, bool *flips,
                Error *error);

// Makes every comparison of outputs ask for a small lead, so that a search passes over ties.
bool flip_exclude_ties(Problem *problem, const double *center, Error *error);

#endif
