// The ladder of bounds above intervals.
#ifndef MILPC_SEARCH_TIGHTEN_TIGHTEN_H
#define MILPC_SEARCH_TIGHTEN_TIGHTEN_H

#include "ir/problem.h"
#include "support/job.h"

typedef enum { LEVEL_AUTO, LEVEL_IBP, LEVEL_CROWN, LEVEL_ALPHA, LEVEL_LP, LEVEL_MILP } BoundsLevel;

// Narrows the bounds that `pass_intervals` left, by every level up to `level`. When the job
// expires, it succeeds with what it has. The result does not depend on the number of threads.
bool tighten_bounds(Problem *problem, BoundsLevel level, const Job *job, Error *error);

#endif
