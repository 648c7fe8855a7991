// The interval, lines and splits of a curve over a range, which follow from its row. All hold under
// rounding.
#ifndef MILPC_IR_CURVES_ARC_H
#define MILPC_IR_CURVES_ARC_H

#include "ir/curves/curve.h"

typedef struct {
    const Curve *curve;
    Range x, values;
    double from, to; // the values at the ends
} CurveArc;

typedef struct {
    double slope, offset;
} Line;

// The range is finite, and lies in the curve's domain. Values that overflow are infinite.
CurveArc arc_of(const Curve *curve, Range x);
// The line below the arc (side 1) or above it (side −1) that is about the closest at `near`.
Line arc_line(const CurveArc *arc, int side, double near);
// The closest line on that side among those with a slope.
Line arc_line_of_slope(const CurveArc *arc, int side, double slope);
// Encloses its slopes, and so those of its chords. Infinite if the range leaves its domain.
Range curve_slopes(const Curve *curve, Range x);
// An inflection or a kink, if there is one in the middle half of the range; else the middle.
double curve_split_point(const Curve *curve, Range x);

#endif
