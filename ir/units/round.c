// The nearest whole number, and of two the even one.
#include "ir/units/unit.h"

static double value(const Activation *activation, size_t index, double x) {
    (void)activation, (void)index;
    return nearbyint(x);
}

static double riser(double level) {
    return fmod(level, 2) == 0 ? level - 0.5 : nextafter(level - 0.5, INFINITY);
}

const Unit ROUND_UNIT = {"round", .value = value, .riser = riser};
