// The square root.
#include "ir/curves/curve.h"

static Tangent at(const Curve *curve, double x) {
    (void)curve;
    double root = sqrt(x);
    return (Tangent){root, 0.5 / root};
}

static CurveStretch stretch(const Curve *curve, double x) {
    (void)curve, (void)x;
    return (CurveStretch){INFINITY, CONCAVE};
}

static CurveDomain domain(const Curve *curve) {
    (void)curve;
    return DOMAIN_NOT_NEGATIVE;
}

const CurveRow SQRT_CURVE = {"sqrt",
                             at,
                             stretch,
                             .domain = domain,
                             .values = {0, INFINITY},
                             .accuracy = ACCURATE_RELATIVELY};
