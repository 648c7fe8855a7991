// b·x where x is positive, else b·a·(exp(x) − 1), with b > 0. For an ELU b is 1; a SELU has both.
#include "ir/curves/curve.h"

static Tangent at(const Curve *curve, double x) {
    if (x >= 0)
        return (Tangent){curve->b * x, curve->b};
    return (Tangent){curve->b * (curve->a * expm1(x)), curve->b * (curve->a * exp(x))};
}

// The straight part bends as the kink does.
static CurveStretch stretch(const Curve *curve, double x) {
    if (x < 0 && (curve->a < 0 || curve->a > 1))
        return (CurveStretch){0, curve->a < 0 ? CONCAVE : CONVEX};
    return (CurveStretch){INFINITY, curve->a > 1 ? CONCAVE : CONVEX};
}

static double turn(const Curve *curve, double x) {
    return curve->a < 0 && x < 0 ? 0 : INFINITY;
}

const CurveRow ELU_CURVE = {
    "elu", at, stretch, turn, .values = {-INFINITY, INFINITY}, .accuracy = ACCURATE_ABSOLUTELY};
