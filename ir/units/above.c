// 1 above zero, and 0 up to it.
#include "ir/units/unit.h"

static double value(const Activation *activation, size_t index, double x) {
    (void)activation, (void)index;
    return isnan(x) ? x : x > 0;
}

static double riser(double level) {
    (void)level;
    return DBL_TRUE_MIN;
}

const Unit ABOVE_UNIT = {"above", .value = value, .riser = riser};
