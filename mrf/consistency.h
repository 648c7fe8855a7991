// Generalized arc consistency: a label goes once some table allows no entry that has it.
#ifndef MILPC_MRF_CONSISTENCY_H
#define MILPC_MRF_CONSISTENCY_H

#include "mrf/field.h"

// Forbids such labels in `node_cost`, which stands in for the field's own. Stops at the first
// variable that has no label left, and puts that or NO_VARIABLE in `emptied`.
bool field_propagate(const Field *field, double *node_cost, uint32_t *emptied, Error *error);

#endif
