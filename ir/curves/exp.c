// The exponential.
#include "ir/curves/curve.h"

static Tangent at(const Curve *curve, double x) {
    (void)curve;
    double value = exp(x);
    return (Tangent){value, value};
}

static CurveStretch stretch(const Curve *curve, double x) {
    (void)curve, (void)x;
    return (CurveStretch){INFINITY, CONVEX};
}

const CurveRow EXP_CURVE = {"exp", at, stretch, .values = {0, INFINITY},
                            .accuracy = ACCURATE_TO_EXPONENT};
