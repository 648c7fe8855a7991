#include "passes/proof/sweep.h"

#include "passes/proof/lemmas.h"

void prove_stage(const Sweep *sweep) {
    const Circuit *circuit = sweep->circuit;
    Trace *trace = &sweep->workspaces->trace;
    uint32_t end = (uint32_t)circuit_stage_start(circuit, sweep->stage);
    trace_enclose(trace, end < circuit->neuron_count ? operand_name(circuit, end).value : NO_NAME);
    trace_integer(trace, STEP_LINES);
    for (uint32_t n = 0; n < end; n++)
        trace_crown_slopes(trace, sweep->bounds, n, sweep->bounds->ranges);
    trace_end_list(trace);
    trace_add_to_chain(trace);
}

// Only a ReLU's or a smooth unit's operand can spare the digits.
static Range coarsen(const Sweep *sweep, Range found) {
    const Circuit *circuit = sweep->circuit;
    size_t first = circuit_stage_start(circuit, sweep->stage);
    return first < circuit->neuron_count && !circuit->neurons[first].stairs ? range_coarsen(found)
                                                                            : found;
}

void prove_crown_bounds(const Sweep *sweep, const Wire *wires, size_t count, Range *found) {
    ClaimList list = {&sweep->workspaces->trace, 0};
    for (size_t k = 0; k < count; k++) {
        Range known = wire_range(sweep->bounds, wires[k]);
        found[k] = coarsen(sweep, found[k]);
        claims_add(&list, wire_name(sweep->bounds, wires[k]), known, found[k]);
    }
    claims_flush(&list);
    trace_add_to_chain(list.trace);
}

void prove_ascent_bounds(const Sweep *sweep, int thread, const Wire *wires, size_t count,
                         Range *found) {
    Workspace *workspace = &sweep->workspaces[thread];
    Trace *trace = &workspace->trace;
    int lanes[LANES] = {0};
    double least[LANES] = {0};
    size_t gains = 0;
    for (int l = 0; l < 2 * (int)count; l++) {
        Range known = wire_range(sweep->bounds, wires[l / 2]);
        found[l / 2] = l % 2 ? found[l / 2] : coarsen(sweep, found[l / 2]);
        lanes[gains] = l;
        least[gains] = l % 2 ? -found[l / 2].upper : found[l / 2].lower;
        gains += least[gains] > (l % 2 ? -known.upper : known.lower);
    }
    if (gains == 0)
        return;
    trace_ascent_lines(trace, &workspace->ascent);
    trace_integer(trace, STEP_SUMS);
    trace_integer(trace, gains);
    for (size_t k = 0; k < gains; k++) {
        Wire wire = wires[lanes[k] / 2];
        trace_ascent_sum(trace, &workspace->ascent, lanes[k], wire, sweep->constraints);
        trace_claim(trace, wire_name(sweep->bounds, wire), workspace->ascent.sign[lanes[k]],
                    least[k]);
        trace_end_list(trace);
    }
    trace_add_to_chain(trace);
}
