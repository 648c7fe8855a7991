// The natural logarithm.
#include "ir/curves/curve.h"

static Tangent at(const Curve *curve, double x) {
    (void)curve;
    return (Tangent){log(x), 1 / x};
}

static CurveStretch stretch(const Curve *curve, double x) {
    (void)curve, (void)x;
    return (CurveStretch){INFINITY, CONCAVE};
}

static CurveDomain domain(const Curve *curve) {
    (void)curve;
    return DOMAIN_POSITIVE;
}

const CurveRow LOG_CURVE = {"log",
                            at,
                            stretch,
                            .domain = domain,
                            .values = {-INFINITY, INFINITY},
                            .accuracy = ACCURATE_ABSOLUTELY};
