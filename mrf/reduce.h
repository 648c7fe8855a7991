// A field without what is forbidden.
#ifndef MILPC_MRF_REDUCE_H
#define MILPC_MRF_REDUCE_H

#include "mrf/field.h"

// A copy without the forbidden labels; a variable may be left with none. With `fold`, a variable of
// one label also hands its edges' costs to its neighbours, and leaves its edges and hyperedges. The
// caller frees `reduced` even on failure.
bool field_reduce(const Field *field, bool fold, Field *reduced, Error *error);

#endif
