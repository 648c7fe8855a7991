// x to the power a, which is neither 0 nor 1. Only a whole power takes a negative x.
#include "ir/curves/curve.h"

static Tangent at(const Curve *curve, double x) {
    return (Tangent){pow(x, curve->a), curve->a * pow(x, curve->a - 1)};
}

static bool is_odd(const Curve *curve) {
    return fabs(fmod(curve->a, 2)) == 1;
}

static CurveStretch stretch(const Curve *curve, double x) {
    if (x < 0 && is_odd(curve))
        return (CurveStretch){0, CONCAVE};
    return (CurveStretch){INFINITY, curve->a > 0 && curve->a < 1 ? CONCAVE : CONVEX};
}

static double turn(const Curve *curve, double x) {
    return x < 0 && !is_odd(curve) ? 0 : INFINITY;
}

static CurveDomain domain(const Curve *curve) {
    if (curve->a == floor(curve->a))
        return curve->a < 0 ? DOMAIN_NOT_ZERO : DOMAIN_ALL;
    return curve->a < 0 ? DOMAIN_POSITIVE : DOMAIN_NOT_NEGATIVE;
}

const CurveRow POWER_CURVE = {"power",
                              at,
                              stretch,
                              turn,
                              domain,
                              .values = {-INFINITY, INFINITY},
                              .accuracy = ACCURATE_TO_EXPONENT};
