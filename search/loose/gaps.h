// Propagation by a goal's wires. One backward pass writes a wire as a sum of terms in one variable
// each. At a ReLU under its chord the term is a tent, so a small slack leaves only the two ends.
#ifndef MILPC_SEARCH_LOOSE_GAPS_H
#define MILPC_SEARCH_LOOSE_GAPS_H

#include "search/loose/trail.h"

// Check the arena afterwards.
void gap_row_build(GapRow *row, const SparseGoal *sparse, const SparseRow *wire, Arena *arena);
// Takes the ranges as those before any decision.
void gap_row_rebase(GapRow *row, const Range *ranges);
// A term's gap over a range, or 0 where that is too small to be worth a longer reason.
double gap_of(const GapRow *row, uint32_t variable, Range range);
// What is left of a range if the term's gap may not pass `room`. Its ends cross if nothing is.
Range gap_narrow(const GapRow *row, uint32_t variable, Range range, double room);

#endif
