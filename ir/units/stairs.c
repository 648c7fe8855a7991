#include "ir/units/stairs.h"

// A line that rises a step within this share of its argument would magnify rounding beyond use.
#define STEEPEST_RUN 1e-9
#define LARGEST_LEVEL 0x1p50

static double level_at(const Unit *unit, double x) {
    return unit->value(NULL, 0, x);
}

Range stairs_levels(const Unit *unit, Range x) {
    return (Range){level_at(unit, x.lower), level_at(unit, x.upper)};
}

static double usable(double slope, Range x) {
    return slope > 0 && slope * (STEEPEST_RUN * range_magnitude(x) + FLT_MIN) < 1 ? slope : 0;
}

double stairs_lower_slope(const Unit *unit, Range x, double at) {
    Range levels = stairs_levels(unit, x);
    double rise = levels.upper - levels.lower;
    double first = unit->riser(levels.lower + 1);
    double last = unit->riser(levels.upper);
    if (rise == 0 || at < first)
        return 0;
    double chord = rise / (x.upper - first);
    double end = 1 / (x.upper - last);
    return usable(end <= chord ? chord : at > last ? end : (rise - 1) / (last - first), x);
}

double stairs_upper_slope(const Unit *unit, Range x, double at) {
    Range levels = stairs_levels(unit, x);
    double rise = levels.upper - levels.lower;
    double first = unit->riser(levels.lower + 1);
    double last = unit->riser(levels.upper);
    if (rise == 0 || at > last)
        return 0;
    double chord = rise / (last - x.lower);
    double start = 1 / (first - x.lower);
    return usable(start <= chord ? chord : at < first ? start : (rise - 1) / (last - first), x);
}

// Risers are evenly spaced, so the extremes lie at the ends, or at the first or the last riser.
Range stairs_residual(const Unit *unit, Range x, double slope) {
    Range levels = stairs_levels(unit, x);
    if (slope == 0)
        return levels;
    Range residual = {levels.upper - slope * x.upper, levels.lower - slope * x.lower};
    const double ends[] = {levels.lower + 1, levels.upper};
    for (int k = 0; k < 2 && levels.lower < levels.upper; k++) {
        double top = ends[k] - slope * unit->riser(ends[k]);
        residual = (Range){lesser(top - 1, residual.lower), greater(top, residual.upper)};
    }
    double slack =
        sum_error(8) * (range_magnitude(levels) + 1 + slope * range_magnitude(x)) + UNDERFLOW_SLACK;
    return (Range){residual.lower - slack, residual.upper + slack};
}

bool stairs_cut(const Unit *unit, Range x, double near, Cut *cut) {
    Range levels = stairs_levels(unit, x);
    double level = lesser(greater(level_at(unit, near), levels.lower + 1), levels.upper);
    if (level < levels.upper && unit->riser(level + 1) - near < near - unit->riser(level))
        level++;
    *cut = (Cut){nextafter(unit->riser(level), -INFINITY), unit->riser(level)};
    return levels.lower < levels.upper && fabs(level) < LARGEST_LEVEL;
}
