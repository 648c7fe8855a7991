// From a solver's point, which meets the property only to a tolerance, to one that passes replay.
#ifndef MILPC_SEARCH_POLISH_H
#define MILPC_SEARCH_POLISH_H

#include "backend/lower.h"
#include "backend/solver/solver.h"

// Replays the inputs among `columns` within the box of the property's branch that they come nearest
// to meeting. `values` has an entry per element.
bool replay_columns(const Problem *problem, const double *columns, double *values, bool *holds,
                    Error *error);

// Fixes the binaries as in `columns`, which leaves an LP, and replays its optimum, pushing it off
// the comparisons that it touches until it passes. `bound` is the LP's proven one. `solver` has
// the lowered program loaded, which ends as it began.
bool polish_point(const Problem *problem, Lowered *lowered, Solver *solver, const double *columns,
                  const Job *job, double *values, bool *holds, double *bound, Error *error);

#endif
