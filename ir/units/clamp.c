// min(max(x, low), high).
#include "ir/units/unit.h"

static bool well_formed(const Activation *activation, size_t size) {
    (void)size;
    return isfinite(activation->low) && isfinite(activation->high) &&
           activation->low < activation->high;
}

static double value(const Activation *activation, size_t index, double x) {
    (void)index;
    return lesser(activation->high, greater(activation->low, x));
}

static Pieces pieces(const Activation *activation, size_t index, double from, double to) {
    (void)index;
    double low = activation->low;
    double high = activation->high;
    if (to <= low || from >= high)
        return straight_piece(0, to <= low ? low : high, 0);
    if (from < low)
        return (Pieces){1 + (to > high), low, low, .left = 0, .right = 1, .end = high};
    return to > high ? (Pieces){1, high, high, .left = 1, .right = 0} : straight_piece(0, 0, 1);
}

const Unit CLAMP_UNIT = {"clamp", well_formed, value, .pieces = pieces};
