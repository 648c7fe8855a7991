// x·(1 + tanh(a·x + b·x³)) / 2. A file may round a and b to float32. That moves the two points
// below by under 1e-6, and what follows from them by the square of that.
#include "ir/curves/curve.h"

#define LOWEST (-0.7524614220710163)
#define INFLECTION 1.4185040087908283

static Tangent at(const Curve *curve, double x) {
    Tangent gate = logistic_tangent(2 * x * (curve->a + curve->b * x * x));
    double bend = gate.slope == 0 ? 0 : 2 * x * gate.slope * (curve->a + 3 * curve->b * x * x);
    return (Tangent){x * gate.value, gate.value + bend};
}

static CurveStretch stretch(const Curve *curve, double x) {
    (void)curve;
    return stretch_of_dip(INFLECTION, x);
}

static double turn(const Curve *curve, double x) {
    (void)curve;
    return x < LOWEST ? LOWEST : INFINITY;
}

const CurveRow GELU_TANH_CURVE = {"gelu_tanh",
                                  at,
                                  stretch,
                                  turn,
                                  .values = {-0.171, INFINITY},
                                  .accuracy = ACCURATE_TO_ARGUMENT,
                                  .slope_cancels = true};
