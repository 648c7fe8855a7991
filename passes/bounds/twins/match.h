// Finds the neurons of a later network that nearly agree with some of the first. It goes by their
// values, so pruning, quantization and another order of the neurons do not hide them.
#ifndef MILPC_PASSES_BOUNDS_TWINS_MATCH_H
#define MILPC_PASSES_BOUNDS_TWINS_MATCH_H

#include "ir/problem.h"

// The element's operand is about `scale` times that of `other`. The scale is 0 if there is none.
typedef struct {
    Element other;
    double scale;
} Match;

// Gives a match for each element, or NULL for a lone network. The problem has bounds.
bool twins_match(const Problem *problem, Arena *arena, const Match **matches, Error *error);

#endif
