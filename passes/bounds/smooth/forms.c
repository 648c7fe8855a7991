// Each remainder has a share of its own form's size added, which pays for the rounding of whatever
// reads that form.
#include "passes/bounds/smooth/forms.h"

#include "passes/bounds/smooth/planes.h"

#include <string.h>

// A gate with fewer outputs gains nothing from tiles.
enum { TILED_OUTPUTS = 3 };

void forms_reserve(LaneRelaxation *relaxation, size_t most, Arena *arena) {
    const Circuit *circuit = relaxation->cone->circuit;
    size_t slots = circuit->wire_count + 1;
    most = circuit->input_count < most ? circuit->input_count : most;
    if (slots * (most + 2) * sizeof(Lanes) > FORM_BYTES)
        return;
    relaxation->most_generators = most;
    relaxation->forms = NEW(arena, Lanes, slots * (most + 2));
    relaxation->form_taps = NEW(arena, Tap, circuit->tap_count + 2 * circuit->probe_count + 1);
}

void forms_open(LaneRelaxation *relaxation) {
    const Cone *cone = relaxation->cone;
    size_t rows = relaxation->generators + 2;
    for (size_t k = 0; k < cone->tap_count; k++)
        relaxation->form_taps[k] = (Tap){cone->taps[k].element * (Slot)rows, cone->taps[k].weight};
    size_t longest = 0;
    for (const ConeStep *step = cone->steps; step < cone->steps + cone->step_count; step++)
        longest = step->inputs.count > longest ? step->inputs.count : longest;
    for (size_t n = 0; n < cone->neuron_count; n++)
        if (smooth_unit(cone, n) && 2 * smooth_unit(cone, n)->terms > longest)
            longest = 2 * smooth_unit(cone, n)->terms;
    relaxation->form_rounding = 2 * sum_error(longest + rows + 8);
    memset(form_of(relaxation, ZERO_SLOT), 0, rows * sizeof(Lanes));
}

// Adds a slot's noise to its form, and narrows its range. `size` is that of the constants in it.
INLINED void finish(LaneRelaxation *relaxation, Slot slot, double size) {
    size_t count = relaxation->generators;
    Lanes *form = form_of(relaxation, slot);
    double *remainder = form[count + 1].at;
    double rounding = relaxation->form_rounding;
    double noise = relaxation->cone->noise[slot];
    Lanes spread = {{0}};
    for (size_t g = 0; g < count; g++)
        FOR_LANES(l) {
            spread.at[l] += fabs(form[g].at[l]);
        }
    if (relaxation->localized)
        FOR_LANES(l) {
            remainder[l] += relaxation->noise[slot].at[l];
        }
    else
        FOR_LANES(l) {
            remainder[l] += noise;
        }
    LaneRange range;
    FOR_LANES(l) {
        double center = form[count].at[l];
        remainder[l] +=
            rounding * (size + fabs(center) + spread.at[l] + remainder[l]) + UNDERFLOW_SLACK;
        range.lower.at[l] = center - (spread.at[l] + remainder[l]);
        range.upper.at[l] = center + (spread.at[l] + remainder[l]);
    }
    // A form that has overflowed says nothing.
    FOR_LANES(l) {
        double poison = 0 * remainder[l];
        range.lower.at[l] += poison;
        range.upper.at[l] += poison;
    }
    if (relaxation->trace && relaxation->demands[slot] == DEMAND_NONE)
        return;
    for (int l = 0;
         relaxation->trace && relaxation->demands[slot] == DEMAND_COARSE && l < relaxation->lanes;
         l++) {
        Range coarse = range_coarsen((Range){range.lower.at[l], range.upper.at[l]});
        range.lower.at[l] = coarse.lower;
        range.upper.at[l] = coarse.upper;
    }
    if (relaxation->trace)
        relaxation->formed[slot] = range;
    narrow_lanes(relaxation, slot, &range);
}

// A constant has no step of its own if it is a flat staircase.
VECTORIZED static void begin(LaneRelaxation *relaxation) {
    const Cone *cone = relaxation->cone;
    size_t count = relaxation->generators;
    for (Slot slot = 1; cone->circuit->stairs_count && slot < cone->slot_count; slot++) {
        if (cone->circuit->wires[cone->wire_at[slot]].kind != WIRE_STAIRS)
            continue;
        Lanes *form = memset(form_of(relaxation, slot), 0, (count + 2) * sizeof(Lanes));
        FOR_LANES(l) {
            form[count].at[l] = cone->bias[slot];
            form[count + 1].at[l] = relaxation->form_rounding * fabs(cone->bias[slot]);
        }
    }
    size_t taken[LANES] = {0};
    for (size_t i = 0; i < cone->input_count; i++) {
        Slot slot = cone->inputs[i].element;
        Lanes *form = memset(form_of(relaxation, slot), 0, (count + 2) * sizeof(Lanes));
        for (int l = 0; l < LANES; l++) {
            Range side = lane_range(relaxation, slot, l);
            bool generates =
                count == cone->input_count || (taken[l] < count && !range_is_point(side));
            form[generates ? taken[l]++ : count + 1].at[l] = side.upper / 2 - side.lower / 2;
            form[count].at[l] = range_middle(side);
        }
        finish(relaxation, slot, 0);
    }
}

// Σ weight·row of each source's form, or with the weights' sizes.
INLINED Lanes sum_of_row(const Lanes *rows, const double *weights, Taps sources, bool sizes) {
    Lanes sum = {{0}};
    for (const Tap *source = sources.taps; source < sources.taps + sources.count; source++) {
        double weight = sizes ? fabs(weights[source->weight]) : weights[source->weight];
        FOR_LANES(l) {
            sum.at[l] += weight * rows[source->element].at[l];
        }
    }
    return sum;
}

VECTORIZED static void through_gate(LaneRelaxation *relaxation, const ConeStep *step) {
    const Cone *cone = relaxation->cone;
    size_t count = relaxation->generators;
    Taps targets = {relaxation->form_taps + (step->outputs.taps - cone->taps), step->outputs.count};
    Taps sources = {relaxation->form_taps + (step->inputs.taps - cone->taps), step->inputs.count};
    bool tiled = targets.count >= TILED_OUTPUTS;
    for (size_t g = 0; tiled && g <= count; g++) {
        for (size_t k = 0; k < targets.count; k++)
            relaxation->forms[targets.taps[k].element + g] = (Lanes){{0}};
        lanes_product(relaxation->forms + g, step->weights, targets, sources);
    }
    for (const Tap *out = step->outputs.taps; out < step->outputs.taps + targets.count; out++) {
        const double *weights = step->weights + out->weight;
        Lanes *form = form_of(relaxation, out->element);
        double bias = cone->bias[out->element];
        for (size_t g = 0; !tiled && g <= count; g++)
            form[g] = sum_of_row(relaxation->forms + g, weights, sources, false);
        form[count + 1] = sum_of_row(relaxation->forms + count + 1, weights, sources, true);
        FOR_LANES(l) {
            form[count].at[l] += bias;
        }
        finish(relaxation, out->element, fabs(bias));
    }
}

// Between two parallel lines; or within the unit's range, where that is the narrower.
INLINED void through_lines(LaneRelaxation *relaxation, size_t n, bool rectifies) {
    const ConeNeuron *neuron = &relaxation->cone->neurons[n];
    const LaneLines *lines = &relaxation->lines[n];
    const LaneRange *x = &relaxation->ranges[neuron->pre];
    const LaneRange *y = &relaxation->ranges[neuron->out];
    size_t count = relaxation->generators;
    const Lanes *pre = form_of(relaxation, neuron->pre);
    Lanes *out = form_of(relaxation, neuron->out);
    double rounding = relaxation->form_rounding;
    double bends = !rectifies;
    Lanes slopes;
    FOR_LANES(l) {
        double half = bends * (lines->slope[BELOW].at[l] - lines->slope[ABOVE].at[l]) / 2;
        double slope = lines->slope[ABOVE].at[l] + half;
        double shift = lesser(half * x->lower.at[l], half * x->upper.at[l]);
        double low = lines->offset[BELOW].at[l] + shift;
        double high = lines->offset[ABOVE].at[l] - shift;
        double size = fabs(low) + fabs(high) +
                      (fabs(slope) + 2 * fabs(half)) * greater(-x->lower.at[l], x->upper.at[l]);
        double remainder = fabs(slope) * pre[count + 1].at[l] + (high - low) / 2 + rounding * size;
        double center = slope * pre[count].at[l] + (low + high) / 2;
        double radius = (y->upper.at[l] - y->lower.at[l]) / 2;
        double middle = (y->upper.at[l] + y->lower.at[l]) / 2;
        slopes.at[l] = remainder < radius ? slope : 0;
        out[count].at[l] = remainder < radius ? center : middle;
        out[count + 1].at[l] = lesser(remainder, radius);
    }
    if (relaxation->trace)
        relaxation->form_slopes[n] = slopes;
    for (size_t g = 0; g < count; g++)
        FOR_LANES(l) {
            out[g].at[l] = slopes.at[l] * pre[g].at[l];
        }
}

// By the plane through the middle. Intervals narrow the range too, as they do that of any unit.
INLINED void through_products(LaneRelaxation *relaxation, size_t n) {
    const Cone *cone = relaxation->cone;
    const SmoothUnit *unit = smooth_unit(cone, n);
    size_t count = relaxation->generators;
    Slot slot = cone->neurons[n].out;
    Lanes *out = memset(form_of(relaxation, slot), 0, (count + 2) * sizeof(Lanes));
    LaneRange hull = {{{0}}, {{0}}};
    Lanes size = {{0}};
    for (const Wire *pair = unit->factors; pair < unit->factors + 2 * unit->terms; pair += 2) {
        Slot a = cone->slot_of[pair[0]];
        Slot b = cone->slot_of[pair[1]];
        const Lanes *left = form_of(relaxation, a);
        const Lanes *right = form_of(relaxation, b);
        Lanes middles[2];
        FOR_LANES(l) {
            FactorRanges at = factors_at(relaxation, a, b, l);
            double gap = at.a_radius * at.b_radius;
            double along = at.b * at.a_radius;
            double across = at.a * at.b_radius;
            middles[0].at[l] = at.a;
            middles[1].at[l] = at.b;
            out[count].at[l] -= at.a * at.b;
            out[count + 1].at[l] +=
                fabs(at.b) * left[count + 1].at[l] + fabs(at.a) * right[count + 1].at[l] + gap;
            hull.lower.at[l] +=
                at.a * at.b + lesser(gap - fabs(along + across), -gap - fabs(along - across));
            hull.upper.at[l] +=
                at.a * at.b + greater(gap + fabs(along + across), -gap + fabs(along - across));
            size.at[l] += (fabs(at.a) + at.a_radius) * (fabs(at.b) + at.b_radius);
        }
        for (size_t g = 0; g <= count; g++)
            FOR_LANES(l) {
                out[g].at[l] +=
                    middles[1].at[l] * left[g].at[l] + middles[0].at[l] * right[g].at[l];
            }
    }
    double noise = cone->noise[slot];
    FOR_LANES(l) {
        double slack = 2 * relaxation->form_rounding * size.at[l];
        out[count + 1].at[l] += slack;
        hull.lower.at[l] -= slack + noise;
        hull.upper.at[l] += slack + noise;
    }
    narrow_lanes(relaxation, slot, &hull);
}

VECTORIZED static void through_neuron(LaneRelaxation *relaxation, size_t neuron, NeuronSort sort) {
    if (sort == SORT_PRODUCTS)
        through_products(relaxation, neuron);
    else
        through_lines(relaxation, neuron, sort == SORT_RELU);
    finish(relaxation, relaxation->cone->neurons[neuron].out, 0);
}

void forms_begin(LaneRelaxation *relaxation) {
    begin(relaxation);
}

void forms_through_gate(LaneRelaxation *relaxation, const ConeStep *step) {
    through_gate(relaxation, step);
}

void forms_through_neuron(LaneRelaxation *relaxation, size_t neuron, NeuronSort sort) {
    through_neuron(relaxation, neuron, sort);
}
