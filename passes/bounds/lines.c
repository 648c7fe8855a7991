#include "passes/bounds/lines.h"

Line curve_line(const CurveArc *arc, int side, double near, double rounding) {
    Line line = arc_line(arc, side, near);
    line.offset -=
        side * 2 * rounding * (fabs(line.slope) * range_magnitude(arc->x) + fabs(line.offset));
    return line;
}

Lines curve_lines(const CurveArc *arc, double rounding) {
    Line below = curve_line(arc, 1, range_middle(arc->x), rounding);
    Line above = curve_line(arc, -1, range_middle(arc->x), rounding);
    return (Lines){{below.slope, above.slope}, {below.offset, above.offset}};
}

Lines stair_lines(const Unit *unit, Range range, double rounding) {
    Range slopes = {stairs_lower_slope(unit, range, range_middle(range)),
                    stairs_upper_slope(unit, range, range_middle(range))};
    Range offsets = {stairs_residual(unit, range, slopes.lower).lower,
                     stairs_residual(unit, range, slopes.upper).upper};
    double size = greater(slopes.lower, slopes.upper) * range_magnitude(range);
    double slack = 2 * rounding * (size + range_magnitude(offsets)) + UNDERFLOW_SLACK;
    return (Lines){slopes, {offsets.lower - slack, offsets.upper + slack}};
}
