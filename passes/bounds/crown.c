#include "passes/bounds/crown.h"

#include "support/rounding.h"

typedef struct {
    const Range *ranges;
    Lanes *constant;
} Crown;

// Below, the line that leaves the smaller area; above, the chord.
VECTORIZED static void relax(const Cone *cone, size_t first, size_t end, void *context) {
    const Crown *crown = context;
    Lanes sum = *crown->constant;
    for (const ConeNeuron *neuron = cone->neurons + first; neuron < cone->neurons + end; neuron++) {
        Range range = crown->ranges[neuron->neuron];
        double below = range.upper > -range.lower;
        Chord chord = range_chord(range);
        const double *out = cone->slots[neuron->out].at;
        double *pre = cone->slots[neuron->pre].at;
        FOR_LANES(l) {
            pre[l] += out[l] * (out[l] < 0 ? chord.slope : below);
            sum.at[l] += lesser(out[l], 0) * chord.intercept;
        }
    }
    *crown->constant = sum;
}

void crown_cone(Cone *cone, const Range *ranges, const Wire *wires, size_t count, Slot *slots) {
    cone_begin(cone, ranges);
    for (size_t k = 0; k < count; k++)
        slots[k] = cone_need(cone, wires[k]);
    cone_finish(cone);
}

void crown_backward(const Cone *cone, const Range *ranges, Lanes *constant) {
    Lanes error = {{0}};
    *constant = error;
    cone_backward(cone, relax, &(Crown){ranges, constant}, BY_LINES_AND_TWINS, constant, &error);
    FOR_LANES(l) {
        constant->at[l] -= error.at[l];
    }
}

void crown_bound(Cone *cone, const Range *ranges, const Range *box, const Wire *wires, size_t count,
                 Range *found) {
    Slot slots[WIRES_PER_CONE];
    crown_cone(cone, ranges, wires, count, slots);
    for (size_t first = 0; first < count; first += WIRES_PER_PASS) {
        size_t now = count - first < WIRES_PER_PASS ? count - first : WIRES_PER_PASS;
        cone_clear(cone);
        for (size_t k = 0; k < now; k++) {
            cone->slots[slots[first + k]].at[2 * k] = 1;
            cone->slots[slots[first + k]].at[2 * k + 1] = -1;
        }
        Lanes bounds;
        crown_backward(cone, ranges, &bounds);
        cone_minimize(cone, box, &bounds);
        for (size_t k = 0; k < now; k++)
            found[first + k] = (Range){bounds.at[2 * k], -bounds.at[2 * k + 1]};
    }
}
