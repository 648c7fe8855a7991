// Forward bounds by a zonotope (Singh et al.): every element is an affine form in the inputs that
// vary, and in one more generator for each unstable unit before it. Its cost is that of one batch
// through the network, so it suits a large network with few such inputs.
#ifndef MILPC_PASSES_BOUNDS_ZONOTOPE_H
#define MILPC_PASSES_BOUNDS_ZONOTOPE_H

#include "ir/box.h"
#include "ir/problem.h"
#include "support/job.h"

typedef struct {
    size_t generators, bytes;
} ZonotopeLimits;

// Sets `margin` to a lower bound, over the reals and a finite box, of how far the property is from
// holding: where it is positive, no point meets it. It is −INFINITY if the job or a limit ends the
// work.
bool zonotope_margin(const Problem *problem, const Box *box, ZonotopeLimits limits, const Job *job,
                     double *margin, Error *error);

#endif
