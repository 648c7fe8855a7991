// x·Φ(x), with the normal distribution function.
#include "ir/curves/curve.h"

#define LOWEST (-0.7517915246935645)
#define INFLECTION 1.4142135623730951

static Tangent at(const Curve *curve, double x) {
    (void)curve;
    double gate = erfc(-M_SQRT1_2 * x) / 2;
    double density = M_2_SQRTPI * M_SQRT1_2 / 2 * exp(-x * x / 2);
    return (Tangent){x * gate, gate + x * density};
}

static CurveStretch stretch(const Curve *curve, double x) {
    (void)curve;
    return stretch_of_dip(INFLECTION, x);
}

static double turn(const Curve *curve, double x) {
    (void)curve;
    return x < LOWEST ? LOWEST : INFINITY;
}

const CurveRow GELU_CURVE = {"gelu",
                             at,
                             stretch,
                             turn,
                             .values = {-0.17, INFINITY},
                             .accuracy = ACCURATE_TO_ARGUMENT,
                             .slope_cancels = true};
