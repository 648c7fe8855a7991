// Bounds a network over the inputs that other networks can give it, and not over a box around them.
#ifndef MILPC_SEARCH_CONTEXT_H
#define MILPC_SEARCH_CONTEXT_H

#include "search/tighten/tighten.h"

// The problem's inputs are always `feed` of the context, which needs no bounds yet. Narrows the
// problem's bounds, other than those of its inputs, to hold only at such points.
bool tighten_in_context(Problem *problem, const Problem *context, const Affine *feed,
                        BoundsLevel level, const Job *job, Error *error);

#endif
