#include "passes/bounds/cone_stairs.h"

VECTORIZED static void relax(const Cone *cone, size_t n, Lanes *constant) {
    Lines lines = cone->lines[n];
    const double *out = cone->slots[cone->neurons[n].out].at;
    double *pre = cone->slots[cone->neurons[n].pre].at;
    FOR_LANES(l) {
        pre[l] += out[l] * (out[l] < 0 ? lines.slopes.upper : lines.slopes.lower);
        constant->at[l] += out[l] * (out[l] < 0 ? lines.offsets.upper : lines.offsets.lower);
    }
}

static void pass_through(const Cone *cone, const ConeNeuron *neuron) {
    Range range = cone->ranges[neuron->neuron];
    Range levels = stairs_levels(cone->circuit->neurons[neuron->neuron].stairs, range);
    double slope = (levels.upper - levels.lower) / (range.upper - range.lower + FLT_MIN);
    FOR_LANES(l) {
        cone->slots[neuron->pre].at[l] += slope * cone->slots[neuron->out].at[l];
    }
}

void stairs_backward(const Cone *cone, const ConeStep *step, StairRule rule, Lanes *constant) {
    for (size_t n = step->first; n < step->end && rule != STAIRS_STOP; n++)
        if (rule != STAIRS_BY_VALUE)
            relax(cone, n, constant);
        else
            pass_through(cone, &cone->neurons[n]);
}

// Midway between the lines is near enough for a gradient.
void stairs_forward(const Cone *cone, const ConeStep *step, StairRule rule) {
    for (size_t n = step->end; n-- > step->first;) {
        const Unit *unit = cone->circuit->neurons[cone->neurons[n].neuron].stairs;
        const double *pre = cone->slots[cone->neurons[n].pre].at;
        double *out = cone->slots[cone->neurons[n].out].at;
        Lines lines = cone->lines[n];
        for (int l = 0; l < LANES; l++)
            out[l] = rule == STAIRS_BY_VALUE
                         ? unit->value(NULL, 0, pre[l])
                         : range_middle(lines.slopes) * pre[l] + range_middle(lines.offsets);
    }
}
