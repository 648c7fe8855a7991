// x·min(max(x / 6 + 1/2, 0), 1).
#include "ir/curves/curve.h"

static Tangent at(const Curve *curve, double x) {
    (void)curve;
    if (fabs(x) > 3)
        return (Tangent){greater(x, 0), x > 0};
    return (Tangent){x * (x + 3) / 6, x / 3 + 0.5};
}

// The straight parts count as concave, as the kinks are.
static CurveStretch stretch(const Curve *curve, double x) {
    (void)curve;
    return stretch_of_dip(3, x);
}

static double turn(const Curve *curve, double x) {
    (void)curve;
    return x < -1.5 ? -1.5 : INFINITY;
}

const CurveRow HARD_SWISH_CURVE = {"hard_swish",
                                   at,
                                   stretch,
                                   turn,
                                   .values = {-0.375, INFINITY},
                                   .accuracy = ACCURATE_TO_ARGUMENT,
                                   .slope_cancels = true};
