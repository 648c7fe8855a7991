// The sine.
#include "ir/curves/curve.h"

static Tangent at(const Curve *curve, double x) {
    (void)curve;
    return (Tangent){sin(x), cos(x)};
}

static CurveStretch stretch(const Curve *curve, double x) {
    (void)curve;
    return stretch_of_wave(0, x);
}

static double turn(const Curve *curve, double x) {
    (void)curve;
    return stretch_of_wave(0.5, x).end;
}

const CurveRow SIN_CURVE = {"sin",
                            at,
                            stretch,
                            turn,
                            .values = {-1, 1},
                            .accuracy = ACCURATE_TO_ARGUMENT,
                            .slope_cancels = true};
