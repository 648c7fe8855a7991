#include "passes/bounds/circuit.h"

#include "support/rounding.h"

#include <string.h>

static bool reserve_wires(Circuit *circuit, size_t count) {
    Arena *arena = &circuit->arena;
    size_t needed = circuit->wire_count + count;
    size_t capacities[] = {circuit->wire_capacity, circuit->wire_capacity};
    TRY(!arena->exhausted);
    double *lower = arena_grow(arena, circuit->lower, &capacities[0], needed, sizeof *lower);
    double *upper = arena_grow(arena, circuit->upper, &capacities[1], needed, sizeof *upper);
    WireInfo *wires =
        arena_grow(arena, circuit->wires, &circuit->wire_capacity, needed, sizeof *wires);
    TRY(lower && upper && wires);
    circuit->lower = lower;
    circuit->upper = upper;
    circuit->wires = wires;
    return true;
}

static Wire add_wire(Circuit *circuit, WireKind kind, size_t source, Range range) {
    Wire wire = (Wire)circuit->wire_count++;
    circuit->wires[wire] = (WireInfo){.kind = kind, .source = (uint32_t)source};
    circuit->lower[wire] = range.lower;
    circuit->upper[wire] = range.upper;
    return wire;
}

Wire circuit_add_input(Circuit *circuit, Range range) {
    if (!reserve_wires(circuit, 1))
        return 0;
    return add_wire(circuit, WIRE_INPUT, circuit->input_count++, range);
}

Wire circuit_add_gate(Circuit *circuit, const Block *block) {
    Block gate = *block;
    gate.inputs = COPY(&circuit->arena, Tap, block->inputs, block->input_count);
    gate.outputs = COPY(&circuit->arena, Tap, block->outputs, block->output_count);
    Gate *gates = arena_grow(&circuit->arena, circuit->gates, &circuit->gate_capacity,
                             circuit->gate_count + 1, sizeof *gates);
    if (!reserve_wires(circuit, gate.output_count))
        return 0;
    Wire first = (Wire)circuit->wire_count;
    for (size_t i = 0; i < gate.output_count; i++)
        gate.outputs[i].element =
            add_wire(circuit, WIRE_SUM, circuit->gate_count, (Range){-INFINITY, INFINITY});
    circuit->gates = gates;
    gates[circuit->gate_count++] = (Gate){.block = gate};
    circuit->tap_count += gate.input_count + gate.output_count;
    circuit->products += gate.input_count * gate.output_count;
    return first;
}

Wire circuit_add_sum(Circuit *circuit, const Wire *wires, const double *weights, size_t count,
                     double bias) {
    Block block = {.outputs = &(Tap){0, 0}, .output_count = 1};
    block.inputs = NEW(&circuit->arena, Tap, count);
    block.weights = COPY(&circuit->arena, double, weights, count);
    for (uint32_t k = 0; k < count && block.inputs; k++)
        if (wires[k] != NO_WIRE)
            block.inputs[block.input_count++] = (Tap){wires[k], k};
    Wire wire = circuit_add_gate(circuit, &block);
    if (!circuit->arena.exhausted)
        circuit->wires[wire].bias = bias;
    return wire;
}

void circuit_set_rounding(Circuit *circuit, Wire sum, const Rounding *rounding,
                          const RowSum *folded) {
    if (circuit->arena.exhausted || rounding_is_none(rounding))
        return;
    Gate *gate = &circuit->gates[circuit->wires[sum].source];
    gate->rounding = rounding;
    gate->folded = folded;
}

void circuit_set_bias(Circuit *circuit, Wire sum, Range range) {
    if (circuit->arena.exhausted)
        return;
    WireInfo *info = &circuit->wires[sum];
    info->bias = range.lower;
    if (range.upper > range.lower) {
        info->bias = range.lower / 2 + range.upper / 2;
        info->slack = round_up(greater(range.upper - info->bias, info->bias - range.lower));
    }
}

Wire circuit_add_constant(Circuit *circuit, Range range) {
    Wire wire = circuit_add_sum(circuit, NULL, NULL, 0, 0);
    circuit_set_bias(circuit, wire, range);
    circuit_narrow(circuit, wire, range);
    return wire;
}

Wire circuit_add_relu(Circuit *circuit, Wire pre) {
    Neuron *neurons = arena_grow(&circuit->arena, circuit->neurons, &circuit->neuron_capacity,
                                 circuit->neuron_count + 1, sizeof *neurons);
    if (!reserve_wires(circuit, 1))
        return 0;
    Wire out = add_wire(circuit, WIRE_RELU, circuit->neuron_count, (Range){0, INFINITY});
    circuit->neurons = neurons;
    neurons[circuit->neuron_count++] = (Neuron){pre, out, NO_WIRE, NO_WIRE, NO_WIRE};
    return out;
}

static Wire add_maximum(Circuit *circuit, Wire left, Wire right) {
    Wire pre = circuit_add_sum(circuit, (Wire[]){right, left}, (double[]){1, -1}, 2, 0);
    Wire out = circuit_add_relu(circuit, pre);
    Wire maximum = circuit_add_sum(circuit, (Wire[]){left, out}, (double[]){1, 1}, 2, 0);
    if (!circuit->arena.exhausted)
        circuit->neurons[circuit->neuron_count - 1] = (Neuron){pre, out, left, right, maximum};
    return maximum;
}

size_t circuit_pair_off(Circuit *circuit, Wire *wires, size_t count) {
    for (size_t k = 0; k < count; k += 2)
        wires[k / 2] = k + 1 < count ? add_maximum(circuit, wires[k], wires[k + 1]) : wires[k];
    return (count + 1) / 2;
}

void circuit_end_stage(Circuit *circuit) {
    if (circuit->neuron_count == circuit_stage_start(circuit, circuit->stage_count))
        return;
    uint32_t *ends = arena_grow(&circuit->arena, circuit->stage_ends, &circuit->stage_capacity,
                                circuit->stage_count + 1, sizeof *ends);
    if (!ends)
        return;
    circuit->stage_ends = ends;
    ends[circuit->stage_count++] = (uint32_t)circuit->neuron_count;
}

// Under constraints that nothing meets, bounds may cross. They collapse instead, which is as true.
void circuit_narrow(Circuit *circuit, Wire wire, Range range) {
    if (circuit->arena.exhausted)
        return;
    circuit->lower[wire] = lesser(greater(range.lower, circuit->lower[wire]), circuit->upper[wire]);
    circuit->upper[wire] = greater(lesser(range.upper, circuit->upper[wire]), circuit->lower[wire]);
}

bool circuit_finish(Circuit *circuit, Error *error) {
    circuit->ranges = NEW(&circuit->arena, Range, circuit->neuron_count);
    TRY(arena_ok(&circuit->arena, error));
    // A coefficient gathers at most one product from each wire, and the bound a few terms; only a
    // gate that names a wire twice, which tap_count counts, can add to that.
    circuit->rounding = sum_error(4 * circuit->wire_count + circuit->tap_count);
    circuit_refresh(circuit, 0, (Wire)circuit->wire_count);
    return true;
}

static double magnitude(const Circuit *circuit, Wire wire) {
    return greater(-circuit->lower[wire], circuit->upper[wire]);
}

// Returns the size of the terms with the error, which pays for rounding the error too.
static double refresh_sum(Circuit *circuit, Wire wire, double *error) {
    const WireInfo *info = &circuit->wires[wire];
    const Gate *gate = &circuit->gates[info->source];
    size_t index = wire - gate->block.outputs->element;
    RowSum terms =
        block_row(&gate->block, gate->block.outputs[index], circuit->lower, circuit->upper);
    RowSum bias = row_of_bias(info->bias, fabs(info->bias), 0);
    RowSum row = row_join(&bias, &terms);
    *error = info->slack;
    if (gate->rounding) {
        RowSum whole = gate->folded ? row_join(&gate->folded[index], &terms) : row;
        *error += row_error(&whole, gate->rounding);
    }
    Range range;
    row_enclose(&row, *error, &range.lower, &range.upper);
    circuit_narrow(circuit, wire, range);
    return row.positive + row.negative + *error;
}

static double refresh_relu(Circuit *circuit, Wire wire) {
    uint32_t index = circuit->wires[wire].source;
    const Neuron *neuron = &circuit->neurons[index];
    Range pre = circuit->ranges[index] = circuit_range(circuit, neuron->pre);
    circuit_narrow(circuit, wire, (Range){greater(pre.lower, 0), greater(pre.upper, 0)});
    if (neuron->maximum != NO_WIRE) {
        Range left = circuit_range(circuit, neuron->left);
        Range right = circuit_range(circuit, neuron->right);
        circuit_narrow(circuit, neuron->maximum,
                       (Range){greater(left.lower, right.lower), greater(left.upper, right.upper)});
    }
    // For the chord, whose intercept may underflow.
    return 2 * magnitude(circuit, neuron->pre) + UNDERFLOW_SLACK;
}

void circuit_refresh(Circuit *circuit, Wire first, Wire end) {
    for (Wire wire = first; wire < end; wire++) {
        WireInfo *info = &circuit->wires[wire];
        double error = 0;
        double terms = info->kind == WIRE_SUM    ? refresh_sum(circuit, wire, &error)
                       : info->kind == WIRE_RELU ? refresh_relu(circuit, wire)
                                                 : 0;
        info->noise = error + circuit->rounding * (terms + magnitude(circuit, wire));
    }
}

void circuit_reserve_local(Circuit *local, const Circuit *circuit, Arena *arena) {
    *local = *circuit;
    local->arena = (Arena){0};
    local->wires = COPY(arena, WireInfo, circuit->wires, circuit->wire_count);
    local->lower = NEW(arena, double, circuit->wire_count);
    local->upper = NEW(arena, double, circuit->wire_count);
    local->ranges = NEW(arena, Range, circuit->neuron_count);
}

void circuit_localize(Circuit *local, const Circuit *circuit, const Range *box,
                      const Range *ranges) {
    memcpy(local->lower, circuit->lower, circuit->wire_count * sizeof *local->lower);
    memcpy(local->upper, circuit->upper, circuit->wire_count * sizeof *local->upper);
    for (Wire input = 0; input < circuit->input_count; input++)
        circuit_narrow(local, input, box[input]);
    for (size_t n = 0; n < circuit->neuron_count; n++)
        circuit_narrow(local, circuit->neurons[n].pre, ranges[n]);
    circuit_refresh(local, 0, (Wire)circuit->wire_count);
}

Wire circuit_add_probe(Circuit *circuit) {
    return circuit_add_sum(circuit, (Wire[]){(Wire)circuit->wire_count - 1}, (double[]){-1}, 1, 0);
}

void circuit_aim_probe(Circuit *circuit, Wire probe, Wire wire) {
    circuit->gates[circuit->wires[probe].source].block.inputs->element = wire;
    circuit->lower[probe] = -INFINITY;
    circuit->upper[probe] = INFINITY;
    circuit_refresh(circuit, probe, probe + 1);
}

size_t circuit_unstable_count(const Circuit *circuit, const Range *ranges) {
    size_t count = 0;
    for (size_t n = 0; n < circuit->neuron_count; n++)
        count += range_is_unstable(ranges[n]);
    return count;
}

void circuit_free(Circuit *circuit) {
    arena_free(&circuit->arena);
    *circuit = (Circuit){0};
}
