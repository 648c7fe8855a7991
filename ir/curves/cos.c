// The cosine.
#include "ir/curves/curve.h"

static Tangent at(const Curve *curve, double x) {
    (void)curve;
    return (Tangent){cos(x), -sin(x)};
}

static CurveStretch stretch(const Curve *curve, double x) {
    (void)curve;
    return stretch_of_wave(0.5, x);
}

static double turn(const Curve *curve, double x) {
    (void)curve;
    return stretch_of_wave(0, x).end;
}

const CurveRow COS_CURVE = {"cos",
                            at,
                            stretch,
                            turn,
                            .values = {-1, 1},
                            .accuracy = ACCURATE_TO_ARGUMENT,
                            .slope_cancels = true};
