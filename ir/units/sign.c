// −1, 0 or 1.
#include "ir/units/unit.h"

static double value(const Activation *activation, size_t index, double x) {
    (void)activation, (void)index;
    return isnan(x) ? x : (x > 0) - (x < 0);
}

static double riser(double level) {
    return level > 0 ? DBL_TRUE_MIN : 0;
}

const Unit SIGN_UNIT = {"sign", .value = value, .riser = riser};
