// The last check on every point that is reported, kept apart from whatever found it.
#ifndef MILPC_IR_REPLAY_H
#define MILPC_IR_REPLAY_H

#include "ir/problem.h"

// Moves `x` into the box `lower`, `upper` (a value per input; both may be NULL), and sets `holds`
// if the whole property is true there. `values` has an entry per element of the problem's graph,
// and gets those of its ports. Without an objective the point is a counterexample: `x` is rounded
// to the model's input type, and must hold with room to spare in several executions of the imported
// graph.
bool replay_point(const Problem *problem, const double *lower, const double *upper, double *x,
                  double *values, bool *holds, Error *error);
// Whether runs of the typed graph stay on the side of each jump that `x` is on over the reals, or
// at least give the same outputs.
bool replay_keeps_sides(const Problem *problem, const double *x, bool *keeps, Error *error);

#endif
