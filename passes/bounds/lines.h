// The lines of the units that are not ReLUs, with room for the rounding of a backward pass.
#ifndef MILPC_PASSES_BOUNDS_LINES_H
#define MILPC_PASSES_BOUNDS_LINES_H

#include "ir/curves/arc.h"
#include "ir/units/stairs.h"

// slope·pre + offset lies below, and above, a unit.
typedef struct {
    Range slopes, offsets;
} Lines;

// Each gives up `rounding` times the sizes of its terms.
Line curve_line(const CurveArc *arc, int side, double near, double rounding);
// These are the tightest in the middle of the range.
Lines curve_lines(const CurveArc *arc, double rounding);
Lines stair_lines(const Unit *unit, Range range, double rounding);

#endif
