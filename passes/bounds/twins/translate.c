#include "passes/bounds/twins/translate.h"

#include "passes/proof/trace.h"

static void name_difference(Circuit *circuit, const Neuron *own, const Neuron *other,
                            double scale) {
    Trace *root = &circuit->prover->root;
    trace_entry(root, circuit->names[own->out].operand, ENTRY_MULTIPLIER, 1);
    trace_entry(root, circuit->names[other->out].operand, ENTRY_MULTIPLIER, -scale);
    Name name = prover_define(circuit->prover);
    const Neuron *added = &circuit->neurons[circuit->neuron_count - 1];
    circuit_name(circuit, added->pre, (WireName){name, .sign = 1});
    circuit_name_unit(circuit, added->out, name, 0);
}

static void add_twin(Circuit *circuit, uint32_t own, uint32_t other, double scale, Wire unit) {
    Twin *twins = NEW(&circuit->arena, Twin, 2);
    uint32_t difference = (uint32_t)circuit->neuron_count;
    Wire operands[] = {circuit->neurons[own].pre, circuit->neurons[other].pre};
    circuit_add_relu(circuit, circuit_add_sum(circuit, operands, (double[]){1, -scale}, 2, 0));
    if (circuit->arena.exhausted)
        return;
    twins[0] = (Twin){other, difference, .scale = scale};
    twins[1] = (Twin){own, difference, .scale = scale};
    circuit->neurons[own].twin = &twins[0];
    circuit->neurons[difference].twin = &twins[1];
    circuit->neurons[difference].is_difference = true;
    circuit->twin_count++;
    if (!circuit->prover)
        return;
    name_difference(circuit, &circuit->neurons[own], &circuit->neurons[other], scale);
    double left = circuit->names[circuit->neurons[own].out].left;
    if (left != 0 && left != 1) {
        twins[0].unit = unit;
        twins[0].unit_noise_weight = 2 * scale / fabs(1 - left);
    }
}

void translate_twins(Translation *translation, const Node *node) {
    const uint32_t *neuron_of = translation->neuron_of;
    for (Element e = node->first; translation->hints.matches && e < node->first + node->size; e++) {
        Match match = translation->hints.matches[e];
        if (match.scale > 0 && neuron_of[e] && neuron_of[match.other])
            add_twin(&translation->circuit, neuron_of[e] - 1, neuron_of[match.other] - 1,
                     match.scale, translation->wire_of[match.other]);
    }
    circuit_end_stage(&translation->circuit);
}
