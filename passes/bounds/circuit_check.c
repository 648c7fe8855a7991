#include "passes/bounds/circuit.h"

#include <stdlib.h>

typedef struct {
    const Circuit *circuit;
    uint32_t *depth; // per wire, the number of stages that it needs
    size_t stage;
} CircuitCheck;

// `limit` is the first wire that it may not read.
static const char *check_sum(CircuitCheck *check, Wire wire, Wire limit) {
    const Circuit *circuit = check->circuit;
    const WireInfo *info = &circuit->wires[wire];
    const Block *gate =
        info->source < circuit->gate_count ? &circuit->gates[info->source].block : NULL;
    size_t index = gate ? wire - gate->outputs->element : 0;
    if (!gate || index >= gate->output_count || gate->outputs[index].element != wire)
        return "is not an output of its gate";
    if (info->slack < 0)
        return "has a negative slack";
    check->depth[wire] = check->depth[gate->outputs->element];
    for (size_t k = 0; index == 0 && k < gate->input_count; k++) {
        Wire operand = gate->inputs[k].element;
        if (operand >= limit)
            return "is out of order";
        if (check->depth[operand] > check->depth[wire])
            check->depth[wire] = check->depth[operand];
    }
    return NULL;
}

static const char *check_neuron(CircuitCheck *check, Wire wire) {
    const Circuit *circuit = check->circuit;
    uint32_t index = circuit->wires[wire].source;
    if (index >= circuit->neuron_count || circuit->neurons[index].out != wire ||
        (circuit->wires[wire].kind == WIRE_STAIRS) != (circuit->neurons[index].stairs != NULL) ||
        (circuit->wires[wire].kind == WIRE_SMOOTH) != (circuit->neurons[index].smooth != NULL))
        return "is not the output of its neuron";
    while (check->stage < circuit->stage_count && index >= circuit->stage_ends[check->stage])
        check->stage++;
    const Wire *operands = NULL;
    for (size_t k = neuron_operands(&circuit->neurons[index], &operands); k-- > 0;) {
        if (operands[k] >= wire || check->stage == circuit->stage_count)
            return "is out of order";
        if (check->depth[operands[k]] > check->stage)
            return "depends on a neuron of its own stage";
    }
    check->depth[wire] = (uint32_t)check->stage + 1;
    return NULL;
}

static const char *check_wire(CircuitCheck *check, const Layer *layer, Wire wire) {
    const Circuit *circuit = check->circuit;
    WireKind kind = circuit->wires[wire].kind;
    bool linear = layer->node && node_is_linear(layer->node);
    if (circuit->known[wire].lower > circuit->known[wire].upper)
        return "has an empty range";
    if ((kind == WIRE_INPUT) != (wire < circuit->input_count) || kind == WIRE_PROBE ||
        (linear && kind != WIRE_SUM))
        return "is of the wrong kind for its place";
    if (kind == WIRE_INPUT)
        return NULL;
    return kind == WIRE_SUM ? check_sum(check, wire, linear ? layer->first : wire)
                            : check_neuron(check, wire);
}

static bool check_layers(CircuitCheck *check, Error *error) {
    const Circuit *circuit = check->circuit;
    Wire wire = 0;
    for (const Layer *layer = circuit->layers; layer < circuit->layers + circuit->layer_count;
         layer++) {
        if (layer->first != wire || layer->end > circuit_probe(circuit, 0))
            break;
        for (; wire < layer->end; wire++) {
            const char *fault = check_wire(check, layer, wire);
            if (fault)
                return FAIL(error, "internal error: wire %u of the circuit %s", wire, fault);
        }
    }
    return wire == circuit_probe(circuit, 0) ||
           FAIL(error, "internal error: wire %u of the circuit is in no layer", wire);
}

bool circuit_check(const Circuit *circuit, Error *error) {
    CircuitCheck check = {circuit, calloc(circuit->wire_count + 1, sizeof(uint32_t)), 0};
    bool ok = check.depth ? check_layers(&check, error) : FAIL_MEMORY(error);
    free(check.depth);
    return ok;
}
