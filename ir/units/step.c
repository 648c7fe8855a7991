// 1 from zero on, and 0 below.
#include "ir/units/unit.h"

static double value(const Activation *activation, size_t index, double x) {
    (void)activation, (void)index;
    return isnan(x) ? x : x >= 0;
}

static double riser(double level) {
    (void)level;
    return 0;
}

const Unit STEP_UNIT = {"step", .value = value, .riser = riser};
