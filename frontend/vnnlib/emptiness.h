// Bounds that leave an input no value would prove any property, and are nearly always a slip.
#ifndef MILPC_FRONTEND_VNNLIB_EMPTINESS_H
#define MILPC_FRONTEND_VNNLIB_EMPTINESS_H

#include "frontend/vnnlib/vnnlib.h"

// Refuses bounds that clash within one conjunction, and an `or` that the bounds around it leave no
// branch. Only some branches may be ruled out so. `*blamed` is then the number of the later bound
// among the comparisons, from 1.
bool check_input_bounds(const Query *query, Arena *scratch, size_t *blamed, Error *error);

#endif
