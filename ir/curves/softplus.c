// log(1 + exp(x)).
#include "ir/curves/curve.h"

static Tangent at(const Curve *curve, double x) {
    (void)curve;
    double decay = exp(-fabs(x));
    return (Tangent){greater(x, 0) + log1p(decay), (x < 0 ? decay : 1) / (1 + decay)};
}

static CurveStretch stretch(const Curve *curve, double x) {
    (void)curve, (void)x;
    return (CurveStretch){INFINITY, CONVEX};
}

const CurveRow SOFTPLUS_CURVE = {"softplus", at, stretch, .values = {0, INFINITY},
                                 .accuracy = ACCURATE_ABSOLUTELY};
