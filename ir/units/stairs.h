// The lines and splits of a staircase, which follow from its risers.
//
// A real argument counts as an adjacent double on the same step. So a range that ends at the double
// before a riser holds all the reals up to it, and whatever takes it as a constraint rounds it out.
#ifndef MILPC_IR_UNITS_STAIRS_H
#define MILPC_IR_UNITS_STAIRS_H

#include "ir/units/unit.h"

// The first and the last of the steps over a range.
Range stairs_levels(const Unit *unit, Range x);

static inline bool stairs_are_flat(const Unit *unit, Range x) {
    Range levels = stairs_levels(unit, x);
    return levels.lower == levels.upper;
}

// The slopes of the convex hull's lower and upper side at a point. Any others would be valid too.
double stairs_lower_slope(const Unit *unit, Range x, double at);
double stairs_upper_slope(const Unit *unit, Range x, double at);
// Encloses the unit less slope·x, for a slope that is not negative.
Range stairs_residual(const Unit *unit, Range x, double slope);

// Where one part of a range ends, and the next begins.
typedef struct {
    double below, above;
} Cut;

// Finds the riser nearest to a point. Fails on a flat range, or where doubles cannot part the
// steps.
bool stairs_cut(const Unit *unit, Range x, double near, Cut *cut);

#endif
