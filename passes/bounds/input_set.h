// The values that a discrete input may take: whole numbers, or the levels that an `or` holds it to.
#ifndef MILPC_PASSES_BOUNDS_INPUT_SET_H
#define MILPC_PASSES_BOUNDS_INPUT_SET_H

#include "ir/problem.h"
#include "ir/units/stairs.h"

// Zero for an input that is continuous.
typedef struct {
    bool whole;
    const Range *levels; // apart, and in increasing order
    size_t level_count;
    const Formula *source; // of the levels
} InputSet;

// The input that each branch of an `or` bounds, if they all speak of that one alone; else NULL.
const Term *levelled_input(const Formula *formula);
// Makes the levels of such a formula, which has `format` round each as a run would.
bool set_take_levels(InputSet *set, const Formula *formula, const FloatFormat *format,
                     Arena *arena);

// The hull of the set's values in a range. Where there are none, the ends cross.
Range set_snap(const InputSet *set, Range range);
double set_nearest(const InputSet *set, double value);
// Finds the gap nearest to a point, among those inside a snapped range. Fails if there is none.
bool set_cut(const InputSet *set, Range range, double near, Cut *cut);

#endif
