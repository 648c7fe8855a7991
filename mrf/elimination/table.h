// Moving cost between a table and a smaller one over some of its variables.
//
// Costs here are counted in ticks (see ticks.h): whole numbers, so that no operation rounds.
#ifndef MILPC_MRF_ELIMINATION_TABLE_H
#define MILPC_MRF_ELIMINATION_TABLE_H

#include "mrf/field.h"

enum { RUN_CAPACITY = 256 };

// Which entry of the smaller table each entry of the larger one falls on. The larger is walked in
// runs over its last variables.
typedef struct {
    uint32_t length, part_length, run_length, outer_count;
    uint32_t labels[MAX_ARITY], strides[MAX_ARITY]; // of the other variables, fastest first
    uint32_t offsets[RUN_CAPACITY];
} Projection;

// Only the scopes and lengths are read. That of `part` lies within that of `whole`, in any order.
void projection_begin(const Field *field, const Factor *whole, const Factor *part,
                      Projection *projection);
// The least entry of `whole` for each entry of `part`.
void table_marginalize(const Projection *projection, const double *whole, double *part);
// Adds `part` to `whole`, and forbids the entries that reach `room`.
void table_add(const Projection *projection, const double *part, double room, double *whole);

#endif
