// The hyperbolic tangent.
#include "ir/curves/curve.h"

static Tangent at(const Curve *curve, double x) {
    (void)curve;
    // Both keep their relative accuracy: the value near zero, and the slope far from it.
    double size = fabs(x);
    double less_one = size < 0.25 ? expm1(-2 * size) : 0;
    double decay = size < 0.25 ? 1 + less_one : exp(-2 * size);
    double share = 1 / (1 + decay);
    return (Tangent){copysign((size < 0.25 ? -less_one : 1 - decay) * share, x),
                     4 * decay * share * share};
}

static CurveStretch stretch(const Curve *curve, double x) {
    (void)curve;
    return x < 0 ? (CurveStretch){0, CONVEX} : (CurveStretch){INFINITY, CONCAVE};
}

const CurveRow TANH_CURVE = {"tanh", at, stretch, .values = {-1, 1},
                             .accuracy = ACCURATE_ABSOLUTELY};
