// Interval bound propagation.
#ifndef MILPC_PASSES_BOUNDS_INTERVALS_H
#define MILPC_PASSES_BOUNDS_INTERVALS_H

#include "ir/box.h"
#include "ir/problem.h"
#include "support/range.h"

// Bounds of every element over a finite box, in `arena`. Unless they are the problem's own, the box
// lies in its region, and it has bounds.
bool intervals_over_box(const Problem *problem, const Box *box, Arena *arena, Bounds *bounds,
                        Error *error);

// Makes `bounds`, those of `part`, cover a graph that has more linear nodes. They live in its
// arena.
bool intervals_extend(Graph *graph, const Graph *part, Bounds *bounds, Error *error);

// Carries what `bounds` already knows forwards, and marks the candidates that it rules out.
bool intervals_refresh(const Graph *graph, Bounds *bounds, Error *error);

#endif
