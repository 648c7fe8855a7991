#include "passes/proof/relaxation.h"

#include "passes/bounds/smooth/planes.h"

void relaxation_find_demands(LaneRelaxation *relaxation) {
    const Cone *cone = relaxation->cone;
    const Circuit *circuit = cone->circuit;
    const Layer *last = &circuit->layers[circuit->layer_count - 1];
    for (Slot slot = 0; slot < cone->slot_count; slot++) {
        bool of_property = slot != ZERO_SLOT && !last->node && cone->wire_at[slot] >= last->first;
        relaxation->demands[slot] =
            of_property && slot_name(cone, slot).value != NO_NAME ? DEMAND_FINE : DEMAND_NONE;
    }
    for (size_t n = 0; n < cone->neuron_count; n++) {
        const Neuron *neuron = &circuit->neurons[cone->neurons[n].neuron];
        const Wire *operands = NULL;
        for (size_t k = neuron_operands(neuron, &operands); k-- > 0;) {
            uint8_t *demand = &relaxation->demands[cone->slot_of[operands[k]]];
            *demand = neuron->stairs || *demand == DEMAND_FINE ? DEMAND_FINE : DEMAND_COARSE;
        }
    }
}

// A form takes each product's plane through the middle. A pass has its tilts, and one side of each.
static void trace_planes(const LaneRelaxation *relaxation, size_t n, int lane, bool of_forms) {
    const Cone *cone = relaxation->cone;
    const SmoothUnit *unit = smooth_unit(cone, n);
    Name name = operand_name(cone->circuit, cone->neurons[n].neuron).value;
    double coefficient = of_forms ? 1 : cone->slots[cone->neurons[n].out].at[lane];
    for (size_t k = 0; coefficient != 0 && k < unit->terms; k++, name += 2) {
        FactorRanges at = factors_at(relaxation, cone->slot_of[unit->factors[2 * k]],
                                     cone->slot_of[unit->factors[2 * k + 1]], lane);
        Plane plane =
            plane_of(at, of_forms ? 0 : relaxation->tilts[relaxation->first_tilt[n] + k].at[lane],
                     copysign(1, coefficient));
        trace_entry(relaxation->trace, name, ENTRY_SLOPE, plane.left);
        trace_entry(relaxation->trace, name + 1, ENTRY_SLOPE, plane.right);
    }
}

static void trace_lines(const LaneRelaxation *relaxation, int lane, bool of_forms) {
    const Cone *cone = relaxation->cone;
    trace_integer(relaxation->trace, STEP_LINES);
    for (size_t n = cone->neuron_count; n-- > 0;) {
        if (smooth_unit(cone, n) && smooth_unit(cone, n)->terms) {
            trace_planes(relaxation, n, lane, of_forms);
            continue;
        }
        double slope =
            of_forms ? relaxation->form_slopes[n].at[lane]
                     : relaxation->lines[n]
                           .slope[cone->slots[cone->neurons[n].out].at[lane] < 0 ? ABOVE : BELOW]
                           .at[lane];
        trace_neuron_slopes(relaxation->trace, cone->circuit, cone->neurons[n].neuron, slope,
                            slope);
    }
    trace_touching_slopes(relaxation->trace, cone);
    trace_end_list(relaxation->trace);
}

static void claim_form(const LaneRelaxation *relaxation, int lane, Slot slot, ClaimList *list) {
    const Cone *cone = relaxation->cone;
    const LaneRange *formed = &relaxation->formed[slot];
    if (relaxation->demands[slot] != DEMAND_NONE)
        claims_add(list, slot_name(cone, slot), wire_range(cone->bounds, cone->wire_at[slot]),
                   (Range){formed->lower.at[lane], formed->upper.at[lane]});
}

static void claim_forms(const LaneRelaxation *relaxation, int lane) {
    const Cone *cone = relaxation->cone;
    ClaimList list = {relaxation->trace, 0};
    uint32_t enclosed = 0;
    trace_lines(relaxation, lane, true);
    for (size_t s = cone->step_count; s-- > 0;) {
        const ConeStep *step = &cone->steps[s];
        for (size_t k = 0; k < step->outputs.count; k++)
            claim_form(relaxation, lane, step->outputs.taps[k].element, &list);
        for (size_t n = step->end; n-- > step->first;) {
            // The units of one stage follow each other, and need only the claims before them.
            uint32_t neuron = cone->neurons[n].neuron;
            if (neuron >= enclosed) {
                claims_flush(&list);
                trace_enclose(relaxation->trace, operand_name(cone->circuit, neuron).value);
                for (const uint32_t *end = cone->circuit->stage_ends; neuron >= enclosed; end++)
                    enclosed = *end;
            }
            claim_form(relaxation, lane, cone->neurons[n].out, &list);
        }
    }
    claims_flush(&list);
}

void relaxation_prove_ranges(LaneRelaxation *relaxation) {
    for (int l = 0; relaxation->trace && l < relaxation->lanes; l++) {
        trace_enter(relaxation->trace, relaxation->scopes[l]);
        if (relaxation->generators)
            claim_forms(relaxation, l);
        trace_enclose(relaxation->trace, NO_NAME);
        relaxation->scopes[l] = trace_leave(relaxation->trace);
    }
}

void relaxation_trace_sum(const LaneRelaxation *relaxation, int lane) {
    Restrictions list = relaxation->restrictions[lane];
    trace_lines(relaxation, lane, false);
    trace_begin_sum(relaxation->trace);
    for (const Restriction *at = list.at; at < list.at + list.count; at++)
        trace_multiplier(relaxation->trace, slot_name(relaxation->cone, at->slot),
                         at->side * at->multiplier);
}
