// What the loops over a relaxation's lanes have inlined: chiefly McCormick's planes around a
// product.
#ifndef MILPC_PASSES_BOUNDS_SMOOTH_PLANES_H
#define MILPC_PASSES_BOUNDS_SMOOTH_PLANES_H

#include "passes/bounds/smooth/relaxation.h"

// The middles and radii of a and b.
typedef struct {
    double a, b, a_radius, b_radius;
} FactorRanges;

INLINED FactorRanges factors_at(const LaneRelaxation *relaxation, Slot a, Slot b, int lane) {
    const LaneRange *left = &relaxation->ranges[a];
    const LaneRange *right = &relaxation->ranges[b];
    return (FactorRanges){(left->upper.at[lane] + left->lower.at[lane]) / 2,
                          (right->upper.at[lane] + right->lower.at[lane]) / 2,
                          (left->upper.at[lane] - left->lower.at[lane]) / 2,
                          (right->upper.at[lane] - right->lower.at[lane]) / 2};
}

// left·a + right·b + offset.
typedef struct {
    double left, right, offset;
} Plane;

// Below a·b for the side 1, and above it for −1. The tilts ±1 give McCormick's own.
INLINED Plane plane_of(FactorRanges at, double tilt, double side) {
    double left = at.b + side * tilt * at.b_radius;
    double right = at.a + tilt * at.a_radius;
    return (Plane){left, right,
                   at.a * at.b - left * at.a - right * at.b - side * at.a_radius * at.b_radius};
}

// Where the last backward pass has an input's least value.
INLINED double corner_of(const LaneRelaxation *relaxation, Slot input, int lane) {
    double coefficient = relaxation->cone->slots[input].at[lane];
    double lower = relaxation->ranges[input].lower.at[lane];
    double upper = relaxation->ranges[input].upper.at[lane];
    double middle = (lower + upper) / 2;
    double end = coefficient > 0 ? lower : upper;
    return coefficient == 0 ? middle : end;
}

// Narrows all lanes of a slot. A NaN narrows nothing.
INLINED void narrow_lanes(LaneRelaxation *relaxation, Slot slot, const LaneRange *by) {
    LaneRange *range = &relaxation->ranges[slot];
    FOR_LANES(l) {
        double lower = greater(by->lower.at[l], range->lower.at[l]);
        double upper = lesser(by->upper.at[l], range->upper.at[l]);
        relaxation->empty.at[l] = lower > upper ? 1 : relaxation->empty.at[l];
        range->lower.at[l] = lower = lesser(lower, range->upper.at[l]);
        range->upper.at[l] = greater(upper, lower);
    }
}

#endif
