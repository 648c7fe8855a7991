// The error function.
#include "ir/curves/curve.h"

static Tangent at(const Curve *curve, double x) {
    (void)curve;
    return (Tangent){erf(x), M_2_SQRTPI * exp(-x * x)};
}

static CurveStretch stretch(const Curve *curve, double x) {
    (void)curve;
    return x < 0 ? (CurveStretch){0, CONVEX} : (CurveStretch){INFINITY, CONCAVE};
}

const CurveRow ERF_CURVE = {"erf", at, stretch, .values = {-1, 1}, .accuracy = ACCURATE_ABSOLUTELY};
