// A circuit and its bounds as text, a layer at a time.
#ifndef MILPC_PASSES_BOUNDS_CIRCUIT_DUMP_H
#define MILPC_PASSES_BOUNDS_CIRCUIT_DUMP_H

#include "ir/problem.h"
#include "support/job.h"

#include <stdio.h>

// Translates a problem that has bounds, with its property. Errors of the stream are left for the
// caller to find.
bool circuit_dump(FILE *stream, const Problem *problem, const Job *job, Error *error);

#endif
