// 1 / x.
#include "ir/curves/curve.h"

static Tangent at(const Curve *curve, double x) {
    (void)curve;
    double value = 1 / x;
    return (Tangent){value, -value * value};
}

static CurveStretch stretch(const Curve *curve, double x) {
    (void)curve;
    return (CurveStretch){INFINITY, x < 0 ? CONCAVE : CONVEX};
}

static CurveDomain domain(const Curve *curve) {
    (void)curve;
    return DOMAIN_NOT_ZERO;
}

const CurveRow RECIPROCAL_CURVE = {"reciprocal",
                                   at,
                                   stretch,
                                   .domain = domain,
                                   .values = {-INFINITY, INFINITY},
                                   .accuracy = ACCURATE_RELATIVELY};
