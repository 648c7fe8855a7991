// The backward pass of a relaxation, and the forward one that finds its gradient.
#include "passes/bounds/smooth/planes.h"

VECTORIZED static void lines_backward(const LaneRelaxation *relaxation, const ConeStep *step,
                                      Lanes *constant) {
    const Cone *cone = relaxation->cone;
    Lanes sum = *constant;
    for (size_t n = step->first; n < step->end; n++) {
        const LaneLines *lines = &relaxation->lines[n];
        const double *out = cone->slots[cone->neurons[n].out].at;
        double *pre = cone->slots[cone->neurons[n].pre].at;
        FOR_LANES(l) {
            double rising = greater(out[l], 0);
            double falling = lesser(out[l], 0);
            pre[l] += rising * lines->slope[BELOW].at[l] + falling * lines->slope[ABOVE].at[l];
            sum.at[l] += rising * lines->offset[BELOW].at[l] + falling * lines->offset[ABOVE].at[l];
        }
    }
    *constant = sum;
}

VECTORIZED static void planes_backward(const LaneRelaxation *relaxation, size_t n,
                                       Lanes *constant) {
    const Cone *cone = relaxation->cone;
    const SmoothUnit *unit = smooth_unit(cone, n);
    const FloatLanes *tilt = relaxation->tilts + relaxation->first_tilt[n];
    Lanes out = cone->slots[cone->neurons[n].out];
    Lanes offset = {{0}};
    for (const Wire *pair = unit->factors; pair < unit->factors + 2 * unit->terms;
         pair += 2, tilt++) {
        Slot a = cone->slot_of[pair[0]];
        Slot b = cone->slot_of[pair[1]];
        double *left = cone->slots[a].at;
        double *right = cone->slots[b].at;
        Lanes on_right;
        FOR_LANES(l) {
            Plane plane =
                plane_of(factors_at(relaxation, a, b, l), tilt->at[l], copysign(1, out.at[l]));
            left[l] += out.at[l] * plane.left;
            on_right.at[l] = out.at[l] * plane.right;
            offset.at[l] += plane.offset;
        }
        FOR_LANES(l) {
            right[l] += on_right.at[l];
        }
    }
    FOR_LANES(l) {
        constant->at[l] += out.at[l] * offset.at[l];
    }
}

VECTORIZED static void sum_local_noise(const LaneRelaxation *relaxation, Lanes *error) {
    const Cone *cone = relaxation->cone;
    Lanes lost = {{0}};
    for (Slot slot = 1; slot < cone->slot_count; slot++)
        FOR_LANES(l) {
            lost.at[l] +=
                (fabs(cone->slots[slot].at[l]) + UNDERFLOW_SLACK) * relaxation->noise[slot].at[l];
        }
    double growth = 1 + sum_error(cone->slot_count + cone->neuron_count);
    FOR_LANES(l) {
        error->at[l] = lost.at[l] * growth + UNDERFLOW_SLACK;
    }
}

VECTORIZED static void add_least_inputs(const LaneRelaxation *relaxation, const Lanes *error,
                                        Lanes *least) {
    const Cone *cone = relaxation->cone;
    Lanes sum = {{0}};
    for (const Tap *input = cone->inputs; input < cone->inputs + cone->input_count; input++) {
        const double *coefficient = cone->slots[input->element].at;
        const LaneRange *side = &relaxation->ranges[input->element];
        FOR_LANES(l) {
            sum.at[l] +=
                lesser(coefficient[l] * side->lower.at[l], coefficient[l] * side->upper.at[l]);
        }
    }
    FOR_LANES(l) {
        double total = least->at[l] + sum.at[l] - error->at[l];
        least->at[l] = fabs(total) < INFINITY ? total : -INFINITY;
    }
}

void relaxation_backward(const LaneRelaxation *relaxation, Lanes *least, Lanes *error) {
    const Cone *cone = relaxation->cone;
    for (const ConeStep *step = cone->steps; step < cone->steps + cone->step_count; step++) {
        if (step->weights)
            lanes_product(cone->slots, step->weights, step->inputs, step->outputs);
        else if (step->sort != SORT_PRODUCTS)
            lines_backward(relaxation, step, least);
        else
            for (size_t n = step->first; n < step->end; n++)
                planes_backward(relaxation, n, least);
    }
    *error = (Lanes){{0}};
    cone_sum_biases(cone, least, error);
    if (relaxation->localized)
        sum_local_noise(relaxation, error);
    add_least_inputs(relaxation, error, least);
}

VECTORIZED static void start_at_corner(const LaneRelaxation *relaxation) {
    const Cone *cone = relaxation->cone;
    for (Slot slot = 1; slot < cone->slot_count; slot++) {
        double *value = relaxation->values[slot].at;
        double bias = cone->bias[slot];
        if (cone->wire_at[slot] >= cone->circuit->input_count)
            FOR_LANES(l) {
                value[l] = bias;
            }
        else
            FOR_LANES(l) {
                value[l] = corner_of(relaxation, slot, l);
            }
    }
}

VECTORIZED static void lines_forward(const LaneRelaxation *relaxation, const ConeStep *step) {
    const Cone *cone = relaxation->cone;
    for (size_t n = step->end; n-- > step->first;) {
        const LaneLines *lines = &relaxation->lines[n];
        const double *coefficient = cone->slots[cone->neurons[n].out].at;
        const double *pre = relaxation->values[cone->neurons[n].pre].at;
        double *out = relaxation->values[cone->neurons[n].out].at;
        FOR_LANES(l) {
            double below = lines->slope[BELOW].at[l] * pre[l] + lines->offset[BELOW].at[l];
            double above = lines->slope[ABOVE].at[l] * pre[l] + lines->offset[ABOVE].at[l];
            out[l] = coefficient[l] < 0 ? above : below;
        }
    }
}

VECTORIZED static void planes_forward(const LaneRelaxation *relaxation, size_t n) {
    const Cone *cone = relaxation->cone;
    const SmoothUnit *unit = smooth_unit(cone, n);
    const FloatLanes *tilt = relaxation->tilts + relaxation->first_tilt[n];
    const double *coefficient = cone->slots[cone->neurons[n].out].at;
    Lanes sum = {{0}};
    for (const Wire *pair = unit->factors; pair < unit->factors + 2 * unit->terms;
         pair += 2, tilt++) {
        Slot a = cone->slot_of[pair[0]];
        Slot b = cone->slot_of[pair[1]];
        const double *left = relaxation->values[a].at;
        const double *right = relaxation->values[b].at;
        FOR_LANES(l) {
            Plane plane =
                plane_of(factors_at(relaxation, a, b, l), tilt->at[l], copysign(1, coefficient[l]));
            sum.at[l] += plane.left * left[l] + plane.right * right[l] + plane.offset;
        }
    }
    relaxation->values[cone->neurons[n].out] = sum;
}

void relaxation_forward(const LaneRelaxation *relaxation) {
    const Cone *cone = relaxation->cone;
    start_at_corner(relaxation);
    for (size_t s = cone->step_count; s-- > 0;) {
        const ConeStep *step = &cone->steps[s];
        if (step->weights)
            lanes_product(relaxation->values, step->weights, step->outputs, step->inputs);
        else if (step->sort != SORT_PRODUCTS)
            lines_forward(relaxation, step);
        else
            for (size_t n = step->end; n-- > step->first;)
                planes_forward(relaxation, n);
    }
}
