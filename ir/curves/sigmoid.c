// 1 / (1 + exp(−x)).
#include "ir/curves/curve.h"

static Tangent at(const Curve *curve, double x) {
    (void)curve;
    return logistic_tangent(x);
}

static CurveStretch stretch(const Curve *curve, double x) {
    (void)curve;
    return x < 0 ? (CurveStretch){0, CONVEX} : (CurveStretch){INFINITY, CONCAVE};
}

const CurveRow SIGMOID_CURVE = {"sigmoid", at, stretch, .values = {0, 1},
                                .accuracy = ACCURATE_ABSOLUTELY};
