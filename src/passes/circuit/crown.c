#include "passes/circuit/crown.h"

#include "support/rounding.h"

typedef struct {
    const Range *ranges;
    Lanes *constant;
} Crown;

// Below, the line that leaves the smaller area; above, the chord.
VECTORIZED static void relax(const Plan *plan, size_t first, size_t end, void *context) {
    const Crown *crown = context;
    Lanes sum = *crown->constant;
    for (const PlanNeuron *neuron = plan->neurons + first; neuron < plan->neurons + end; neuron++) {
        Range range = crown->ranges[neuron->neuron];
        double below = range.upper > -range.lower;
        Chord chord = range_chord(range);
        const double *out = plan->slots[neuron->out].at;
        double *pre = plan->slots[neuron->pre].at;
        FOR_LANES(l) {
            pre[l] += out[l] * (out[l] < 0 ? chord.slope : below);
            sum.at[l] += lesser(out[l], 0) * chord.intercept;
        }
    }
    *crown->constant = sum;
}

void crown_plan(Plan *plan, const Range *ranges, const Wire *wires, size_t count, Slot *slots) {
    plan_begin(plan, ranges);
    for (size_t k = 0; k < count; k++)
        slots[k] = plan_need(plan, wires[k]);
    plan_finish(plan);
}

void crown_backward(const Plan *plan, const Range *ranges, Lanes *constant) {
    Lanes error = {{0}};
    *constant = error;
    plan_backward(plan, relax, &(Crown){ranges, constant}, constant, &error);
    FOR_LANES(l) {
        constant->at[l] -= error.at[l];
    }
}

void crown_bound(Plan *plan, const Range *ranges, const Range *box, const Wire *wires, size_t count,
                 Range *found) {
    Slot slots[WIRES_PER_PLAN];
    crown_plan(plan, ranges, wires, count, slots);
    for (size_t first = 0; first < count; first += WIRES_PER_PASS) {
        size_t now = count - first < WIRES_PER_PASS ? count - first : WIRES_PER_PASS;
        plan_clear(plan);
        for (size_t k = 0; k < now; k++) {
            plan->slots[slots[first + k]].at[2 * k] = 1;
            plan->slots[slots[first + k]].at[2 * k + 1] = -1;
        }
        Lanes bounds;
        crown_backward(plan, ranges, &bounds);
        plan_minimize(plan, box, &bounds);
        for (size_t k = 0; k < now; k++)
            found[first + k] = (Range){bounds.at[2 * k], -bounds.at[2 * k + 1]};
    }
}
