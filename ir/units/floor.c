// The greatest whole number that is at most x.
#include "ir/units/unit.h"

static double value(const Activation *activation, size_t index, double x) {
    (void)activation, (void)index;
    return floor(x);
}

static double riser(double level) {
    return level;
}

const Unit FLOOR_UNIT = {"floor", .value = value, .riser = riser};
