// x·sigmoid(x), also called Swish.
#include "ir/curves/curve.h"

#define LOWEST (-1.2784645427610737)
#define INFLECTION 2.3993572805154675

static Tangent at(const Curve *curve, double x) {
    (void)curve;
    Tangent gate = logistic_tangent(x);
    return (Tangent){x * gate.value, gate.value + x * gate.slope};
}

static CurveStretch stretch(const Curve *curve, double x) {
    (void)curve;
    return stretch_of_dip(INFLECTION, x);
}

static double turn(const Curve *curve, double x) {
    (void)curve;
    return x < LOWEST ? LOWEST : INFINITY;
}

const CurveRow SILU_CURVE = {"silu",
                             at,
                             stretch,
                             turn,
                             .values = {-0.28, INFINITY},
                             .accuracy = ACCURATE_TO_ARGUMENT,
                             .slope_cancels = true};
