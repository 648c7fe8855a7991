// Orders in which to eliminate a field's variables.
#ifndef MILPC_MRF_ELIMINATION_ORDERING_H
#define MILPC_MRF_ELIMINATION_ORDERING_H

#include "mrf/field.h"
#include "support/job.h"

typedef struct {
    uint32_t *variables; // the first to go comes first
    double entries;      // in all tables of an exact elimination; INFINITY past a limit
    size_t work;         // that finding it took, in look-ups of an edge
} Ordering;

// Past either, the remaining variables are ordered without regard to fill.
typedef struct {
    double entries, work;
} OrderingLimits;

// Greedily by least fill, each new edge weighted by its ends' numbers of labels. A `seed` other
// than 0 disturbs those weights. `ordering->variables` has room for all.
bool ordering_by_fill(const Field *field, uint64_t seed, OrderingLimits limits, const Job *job,
                      Ordering *ordering, Error *error);

#endif
