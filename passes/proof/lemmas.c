#include "passes/proof/lemmas.h"
#include "passes/bounds/twins/lines.h"

WireName wire_name(const CircuitBounds *bounds, Wire wire) {
    const Circuit *circuit = bounds->circuit;
    const WireInfo *info = &circuit->wires[wire];
    if (!circuit->prover)
        return (WireName){.value = NO_NAME};
    if (info->kind != WIRE_PROBE)
        return circuit->names[wire];
    WireName probed = circuit->names[bounds->probed[info->source].element];
    return (WireName){probed.value, .sign = -probed.sign, .offset = -probed.offset};
}

void trace_multiplier(Trace *trace, WireName name, double multiplier) {
    if (multiplier != 0)
        trace_entry(trace, name.value, ENTRY_MULTIPLIER, name.sign * multiplier);
}

void trace_claim(Trace *trace, WireName name, double side, double least) {
    double direction = side * name.sign;
    least = name.offset == 0 ? least : round_down(least - side * name.offset);
    trace_entry(trace, name.value, direction > 0 ? ENTRY_LOWER : ENTRY_UPPER, direction * least);
}

void trace_refute_below(Trace *trace, WireName name, double least, ProofScope scope) {
    trace_branch(trace, name.value, (Limit){name.sign * least, name.sign > 0, true}, scope);
}

static void add_end(ClaimList *list, WireName name, double side, double known, double found) {
    if (!(found > known) || isinf(found) || name.value == NO_NAME)
        return;
    if (list->count == 0)
        trace_integer(list->trace, STEP_RANGES);
    trace_claim(list->trace, name, side, found);
    if (++list->count == MOST_SUMS)
        claims_flush(list);
}

void claims_add(ClaimList *list, WireName name, Range known, Range found) {
    add_end(list, name, 1, known.lower, found.lower);
    add_end(list, name, -1, -known.upper, -found.upper);
}

void claims_flush(ClaimList *list) {
    if (list->count)
        trace_end_list(list->trace);
    list->count = 0;
}

static double unit_slope(const WireName *name, double hinge_slope) {
    return hinge_slope == 1 ? 1 : name->left + (1 - name->left) * hinge_slope;
}

void trace_neuron_slopes(Trace *trace, const Circuit *circuit, uint32_t neuron, double below,
                         double above) {
    const WireName *name = &circuit->names[circuit->neurons[neuron].out];
    bool concave = name->left > 1;
    trace_slopes(trace, name->operand, unit_slope(name, concave ? above : below),
                 unit_slope(name, concave ? below : above));
}

static void trace_twin_slopes(Trace *trace, const Circuit *circuit, uint32_t neuron, Range slopes) {
    const WireName *name = &circuit->names[circuit->neurons[neuron].out];
    bool concave = name->left > 1;
    trace_entry(trace, name->operand, ENTRY_TWIN,
                unit_slope(name, concave ? slopes.upper : slopes.lower));
    trace_number(trace, unit_slope(name, concave ? slopes.lower : slopes.upper));
    trace_integer(trace, operand_name(circuit, circuit->neurons[neuron].twin->difference).value);
}

// A checker that knows more may be left with the kink alone, where its own slope is the left one.
static bool touches_kink(const Neuron *neuron, Range range) {
    return range.lower == 0 && range.upper > 0 && !neuron->stairs && !neuron->smooth &&
           !neuron->is_difference;
}

void trace_touching_slopes(Trace *trace, const Cone *cone) {
    for (const Wire *wire = cone->stable; wire < cone->stable + cone->stable_count; wire++) {
        uint32_t neuron = cone->circuit->wires[*wire].source;
        if (cone->slot_of[*wire] != ZERO_SLOT && cone->ranges[neuron].lower == 0)
            trace_neuron_slopes(trace, cone->circuit, neuron, 1, 1);
    }
}

void trace_crown_slopes(Trace *trace, const CircuitBounds *bounds, uint32_t neuron,
                        const Range *ranges) {
    const Circuit *circuit = bounds->circuit;
    const Neuron *unit = &circuit->neurons[neuron];
    Range range = ranges[neuron];
    if (touches_kink(unit, range))
        trace_neuron_slopes(trace, circuit, neuron, 1, 1);
    if (unit->is_difference || !neuron_is_unstable(unit, range))
        return;
    Lines lines;
    if (unit->twin && twin_lines(bounds, ranges, neuron, &lines)) {
        trace_twin_slopes(trace, circuit, neuron, lines.slopes);
        return;
    }
    if (unit->smooth && unit->smooth->terms) {
        for (Name k = 0; k < 2 * unit->smooth->terms; k++)
            trace_entry(trace, operand_name(circuit, neuron).value + k, ENTRY_SLOPE,
                        range_middle(wire_range(bounds, unit->smooth->factors[k ^ 1U])));
        return;
    }
    Range slopes = unit->smooth   ? bounds->lines[neuron].slopes
                   : unit->stairs ? stair_lines(unit->stairs, range, 0).slopes
                                  : (Range){range.upper > -range.lower, range_chord(range).slope};
    trace_neuron_slopes(trace, circuit, neuron, slopes.lower, slopes.upper);
}

void trace_flat_lines(Trace *trace, const Cone *cone) {
    trace_integer(trace, STEP_LINES);
    for (size_t n = 0; n < cone->neuron_count; n++)
        trace_neuron_slopes(trace, cone->circuit, cone->neurons[n].neuron, 0, 0);
    trace_touching_slopes(trace, cone);
    trace_end_list(trace);
}

void trace_ascent_lines(Trace *trace, const Ascent *ascent) {
    const Cone *cone = ascent->cone;
    trace_integer(trace, STEP_LINES);
    for (size_t n = 0; n < cone->neuron_count; n++) {
        uint32_t neuron = cone->neurons[n].neuron;
        Range slopes = cone->circuit->neurons[neuron].stairs ? cone->lines[n].slopes
                                                             : ascent->best[n].first_slopes;
        trace_neuron_slopes(trace, cone->circuit, neuron, slopes.lower, slopes.upper);
    }
    trace_touching_slopes(trace, cone);
    trace_end_list(trace);
}

void trace_ascent_sum(Trace *trace, const Ascent *ascent, int lane, Wire objective,
                      const Wire *constraints) {
    const Cone *cone = ascent->cone;
    const Circuit *circuit = cone->circuit;
    trace_multiplier(trace, wire_name(cone->bounds, objective), ascent->sign[lane]);
    for (size_t c = 0; c < ascent->constraint_count; c++)
        trace_multiplier(trace, wire_name(cone->bounds, constraints[c]),
                         ascent->constraints[c].best.at[lane]);
    for (size_t n = 0; n < cone->neuron_count; n++) {
        const BestDuals *best = &ascent->best[n];
        const Neuron *neuron = &circuit->neurons[cone->neurons[n].neuron];
        const WireName *name = &circuit->names[neuron->out];
        float coefficient = best->coefficient.at[lane];
        if (neuron->stairs)
            continue;
        if (coefficient != 0 &&
            best->slope.at[lane] !=
                (coefficient < 0 ? best->first_slopes.upper : best->first_slopes.lower))
            trace_entry(trace, name->operand, ENTRY_SLOPE, unit_slope(name, best->slope.at[lane]));
        if (best->by_facet.at[lane] != 0)
            trace_entry(trace, ascent->facets->of[cone->neurons[n].neuron].name, ENTRY_MULTIPLIER,
                        best->by_facet.at[lane]);
        if (best->beta.at[lane] != 0)
            trace_entry(trace, name->operand, ENTRY_MULTIPLIER, -best->beta.at[lane]);
    }
}
