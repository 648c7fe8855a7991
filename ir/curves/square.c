// x².
#include "ir/curves/curve.h"

static Tangent at(const Curve *curve, double x) {
    (void)curve;
    return (Tangent){x * x, 2 * x};
}

static CurveStretch stretch(const Curve *curve, double x) {
    (void)curve, (void)x;
    return (CurveStretch){INFINITY, CONVEX};
}

static double turn(const Curve *curve, double x) {
    (void)curve;
    return x < 0 ? 0 : INFINITY;
}

const CurveRow SQUARE_CURVE = {
    "square", at, stretch, turn, .values = {0, INFINITY}, .accuracy = ACCURATE_RELATIVELY};
