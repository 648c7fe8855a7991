// What the property says of the points that are left.
#ifndef MILPC_CHECKER_CASES_H
#define MILPC_CHECKER_CASES_H

#include "checker/state.h"

// Assumes the comparisons of inputs alone that all cases share.
void cases_assume_region(CheckState *state);
// Shows that the model has a value at each point, with no overflow. Only then may anything be
// assumed of its outputs.
bool cases_show_defined(CheckState *state);
// Assumes that one of these cases holds, which all are left.
bool cases_assume(CheckState *state, const uint32_t *cases, size_t count);

#endif
