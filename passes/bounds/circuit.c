#include "passes/bounds/circuit.h"

#include <stdlib.h>

static bool reserve_wires(Circuit *circuit, size_t count) {
    Arena *arena = &circuit->arena;
    size_t needed = circuit->wire_count + count;
    size_t capacity = circuit->wire_capacity;
    TRY(!arena->exhausted);
    TRY(!circuit->prover || GROW(arena, circuit->names, (size_t){capacity}, needed));
    Range *known = arena_grow(arena, circuit->known, &capacity, needed, sizeof *known);
    WireInfo *wires =
        arena_grow(arena, circuit->wires, &circuit->wire_capacity, needed, sizeof *wires);
    TRY(known && wires);
    circuit->known = known;
    circuit->wires = wires;
    return true;
}

void circuit_reserve(Circuit *circuit, size_t wires) {
    reserve_wires(circuit, wires);
    circuit->gates =
        arena_grow(&circuit->arena, circuit->gates, &circuit->gate_capacity, wires, sizeof(Gate));
    circuit->neurons = arena_grow(&circuit->arena, circuit->neurons, &circuit->neuron_capacity,
                                  wires / 2, sizeof(Neuron));
}

static Wire add_wire(Circuit *circuit, WireKind kind, size_t source, Range range) {
    Wire wire = (Wire)circuit->wire_count++;
    circuit->wires[wire] = (WireInfo){.kind = kind, .source = (uint32_t)source};
    circuit->known[wire] = range;
    if (circuit->prover)
        circuit->names[wire] = (WireName){NO_NAME, NO_NAME, .sign = 1};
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
    circuit_assume(circuit, wire, range);
    return wire;
}

Wire circuit_add_relu(Circuit *circuit, Wire pre) {
    Neuron *neurons = arena_grow(&circuit->arena, circuit->neurons, &circuit->neuron_capacity,
                                 circuit->neuron_count + 1, sizeof *neurons);
    if (!reserve_wires(circuit, 1))
        return 0;
    Wire out = add_wire(circuit, WIRE_RELU, circuit->neuron_count, (Range){0, INFINITY});
    circuit->neurons = neurons;
    neurons[circuit->neuron_count++] = (Neuron){pre, out, NO_WIRE, NO_WIRE, .maximum = NO_WIRE};
    return out;
}

Wire circuit_add_stairs(Circuit *circuit, Wire pre, const Unit *unit, double quantum) {
    Wire out = circuit_add_relu(circuit, pre);
    if (circuit->arena.exhausted)
        return 0;
    Neuron *neuron = &circuit->neurons[circuit->neuron_count - 1];
    neuron->stairs = unit;
    neuron->quantum = (float)quantum;
    circuit->wires[out].kind = WIRE_STAIRS;
    circuit->known[out].lower = -INFINITY;
    circuit->stairs_count++;
    return out;
}

Wire circuit_add_smooth(Circuit *circuit, Wire pre, SmoothUnit unit) {
    const SmoothUnit *kept = COPY(&circuit->arena, SmoothUnit, &unit, 1);
    Wire out = circuit_add_relu(circuit, pre);
    if (circuit->arena.exhausted)
        return 0;
    circuit->neurons[circuit->neuron_count - 1].smooth = kept;
    circuit->wires[out].kind = WIRE_SMOOTH;
    circuit->known[out].lower = -INFINITY;
    circuit->smooth_count++;
    circuit->term_count += unit.terms;
    return out;
}

static Wire add_maximum(Circuit *circuit, Wire left, Wire right) {
    Wire pre = circuit_add_sum(circuit, (Wire[]){right, left}, (double[]){1, -1}, 2, 0);
    Wire out = circuit_add_relu(circuit, pre);
    Wire maximum = circuit_add_sum(circuit, (Wire[]){left, out}, (double[]){1, 1}, 2, 0);
    if (!circuit->arena.exhausted)
        circuit->neurons[circuit->neuron_count - 1] =
            (Neuron){pre, out, left, right, .maximum = maximum};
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

void circuit_end_layer(Circuit *circuit, const Node *node) {
    size_t count = circuit->layer_count;
    Layer layer = {node, count ? circuit->layers[count - 1].end : 0, (Wire)circuit->wire_count, 0};
    Layer *layers = arena_grow(&circuit->arena, circuit->layers, &circuit->layer_capacity,
                               count + 1, sizeof *layers);
    if (!layers)
        return;
    circuit->layers = layers;
    if (layer.first == layer.end)
        return;
    for (const WireInfo *at = circuit->wires + layer.first; at < circuit->wires + layer.end; at++)
        layer.products += at->kind == WIRE_SUM ? circuit->gates[at->source].block.input_count : 0;
    layers[circuit->layer_count++] = layer;
}

void circuit_name(Circuit *circuit, Wire wire, WireName name) {
    if (!circuit->prover || circuit->arena.exhausted || circuit->names[wire].value != NO_NAME)
        return;
    name.operand = circuit->names[wire].operand;
    name.left = circuit->names[wire].left;
    circuit->names[wire] = name;
}

void circuit_name_unit(Circuit *circuit, Wire out, Name operand, double left) {
    if (!circuit->prover || circuit->arena.exhausted)
        return;
    circuit->names[out].operand = operand;
    circuit->names[out].left = left;
}

void circuit_assume(Circuit *circuit, Wire wire, Range range) {
    if (!circuit->arena.exhausted)
        circuit->known[wire] = range_narrow(circuit->known[wire], range);
}

// A coefficient gathers a product from each reader of its wire, and an active neuron's readers read
// its input. Probes are left out, so that the number of threads changes no bound.
static bool count_roundings(Circuit *circuit, Error *error) {
    size_t wires = circuit_probe(circuit, 0);
    size_t *readers = calloc(wires + 1, sizeof *readers);
    if (!readers)
        return FAIL_MEMORY(error);
    for (const Gate *gate = circuit->gates; gate < circuit->gates + circuit->gate_count; gate++)
        for (size_t k = 0; k < gate->block.input_count; k++)
            // A neuron on inputs may read them again through a facet.
            readers[gate->block.inputs[k].element] +=
                gate->block.output_count *
                (1 + (gate->block.inputs[k].element < circuit->input_count));
    for (size_t n = 0; circuit->term_count && n < circuit->neuron_count; n++) {
        const SmoothUnit *unit = circuit->neurons[n].smooth;
        for (size_t k = 0; unit && k < 2 * unit->terms; k++)
            readers[unit->factors[k]]++;
    }
    for (const Neuron *at = circuit->neurons; at < circuit->neurons + circuit->neuron_count; at++)
        if (at->twin && !at->is_difference)
            readers[circuit->neurons[at->twin->neuron].out] += 2;
    // Each neuron adds its own term and a multiplier, and may be asked for as a constraint.
    for (size_t n = circuit->neuron_count; n-- > 0;)
        readers[circuit->neurons[n].pre] += readers[circuit->neurons[n].out] + 4;
    size_t most = 0;
    for (size_t wire = 0; wire < wires; wire++)
        most = readers[wire] > most ? readers[wire] : most;
    free(readers);
    size_t roundings = most + (wires < BIAS_RUN ? wires : BIAS_RUN) + wires / BIAS_RUN + 8;
    circuit->rounding = sum_error(roundings);
    circuit->serial_rounding =
        sum_error(roundings + 2 * circuit->neuron_count + circuit->input_count);
    return true;
}

bool circuit_finish(Circuit *circuit, size_t probe_count, Error *error) {
    circuit_end_stage(circuit);
    circuit_end_layer(circuit, NULL);
    for (; circuit->probe_count < probe_count && reserve_wires(circuit, 1); circuit->probe_count++)
        add_wire(circuit, WIRE_PROBE, circuit->probe_count, (Range){0, 0});
    return arena_ok(&circuit->arena, error) && circuit_check(circuit, error) &&
           count_roundings(circuit, error);
}

size_t circuit_layer_of(const Circuit *circuit, Wire wire) {
    size_t low = 0;
    for (size_t high = circuit->layer_count; low < high;) {
        size_t middle = (low + high) / 2;
        if (circuit->layers[middle].end <= wire)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void circuit_free(Circuit *circuit) {
    arena_free(&circuit->arena);
    *circuit = (Circuit){0};
}
