#include "passes/circuit/plan.h"

#include "support/rounding.h"

#include <string.h>

#define NO_SLOT UINT32_MAX

void plan_reserve(Plan *plan, const Circuit *circuit, Arena *arena) {
    size_t slots = circuit->wire_count + 1;
    *plan = (Plan){
        .circuit = circuit,
        .slots = NEW(arena, Lanes, slots),
        .wire_at = NEW(arena, Wire, slots),
        .bias = NEW(arena, double, slots),
        .noise = NEW(arena, double, slots),
        .slot_of = NEW(arena, Slot, circuit->wire_count),
        .steps = NEW(arena, Step, circuit->gate_count + circuit->neuron_count),
        .neurons = NEW(arena, PlanNeuron, circuit->neuron_count),
        .inputs = NEW(arena, Tap, circuit->input_count),
        .taps = NEW(arena, Tap, circuit->tap_count + 1),
        .pending = NEW(arena, uint64_t, circuit->wire_count / 64 + 1),
        .stable = NEW(arena, Wire, circuit->neuron_count),
    };
    if (plan->slot_of)
        memset(plan->slot_of, UINT8_MAX, circuit->wire_count * sizeof *plan->slot_of);
}

void plan_begin(Plan *plan, const Range *ranges) {
    for (size_t slot = 1; slot < plan->slot_count; slot++)
        plan->slot_of[plan->wire_at[slot]] = NO_SLOT;
    for (; plan->stable_count > 0; plan->stable_count--)
        plan->slot_of[plan->stable[plan->stable_count - 1]] = NO_SLOT;
    plan->ranges = ranges;
    plan->slot_count = 1;
    plan->step_count = plan->neuron_count = plan->input_count = plan->tap_count = 0;
    plan->products = 0;
    plan->total_noise = 0;
}

static Slot add_slot(Plan *plan, Wire wire) {
    const WireInfo *info = &plan->circuit->wires[wire];
    Slot slot = (Slot)plan->slot_count++;
    plan->wire_at[slot] = wire;
    plan->bias[slot] = info->bias;
    plan->noise[slot] = info->noise;
    plan->total_noise += info->noise;
    plan->pending[wire / 64] |= (uint64_t)1 << (wire % 64);
    return slot;
}

// A convolution asks for each wire many times, so stable neurons are remembered too.
static Slot resolve(Plan *plan, Wire wire) {
    const Circuit *circuit = plan->circuit;
    const WireInfo *info = &circuit->wires[wire];
    if (info->kind != WIRE_RELU || range_is_open(plan->ranges[info->source]))
        return plan->slot_of[wire] = add_slot(plan, wire);
    Wire pre = circuit->neurons[info->source].pre;
    plan->stable[plan->stable_count++] = wire;
    if (plan->ranges[info->source].upper <= 0)
        return plan->slot_of[wire] = ZERO_SLOT;
    return plan->slot_of[wire] =
               plan->slot_of[pre] != NO_SLOT ? plan->slot_of[pre] : resolve(plan, pre);
}

static inline Slot need(Plan *plan, Wire wire) {
    return plan->slot_of[wire] != NO_SLOT ? plan->slot_of[wire] : resolve(plan, wire);
}

Slot plan_need(Plan *plan, Wire wire) {
    return need(plan, wire);
}

static void add_gate(Plan *plan, const Block *gate) {
    Tap *outputs = plan->taps + plan->tap_count;
    Tap *next = outputs;
    for (const Tap *tap = gate->outputs; tap < gate->outputs + gate->output_count; tap++) {
        *next = (Tap){plan->slot_of[tap->element], tap->weight};
        next += next->element != NO_SLOT;
        plan->pending[tap->element / 64] &= ~((uint64_t)1 << (tap->element % 64));
    }
    Tap *inputs = next;
    for (const Tap *tap = gate->inputs; tap < gate->inputs + gate->input_count; tap++) {
        *next = (Tap){need(plan, tap->element), tap->weight};
        next += next->element != ZERO_SLOT;
    }
    Step step = {.weights = gate->weights,
                 .outputs = {outputs, (size_t)(inputs - outputs)},
                 .inputs = {inputs, (size_t)(next - inputs)}};
    plan->tap_count += (size_t)(next - outputs);
    plan->products += step.outputs.count * step.inputs.count;
    plan->steps[plan->step_count++] = step;
}

static void add_neuron(Plan *plan, uint32_t index) {
    const Neuron *neuron = &plan->circuit->neurons[index];
    if (plan->step_count == 0 || plan->steps[plan->step_count - 1].weights)
        plan->steps[plan->step_count++] = (Step){.first = plan->neuron_count};
    plan->neurons[plan->neuron_count++] =
        (PlanNeuron){index, need(plan, neuron->pre), plan->slot_of[neuron->out]};
    plan->steps[plan->step_count - 1].end = plan->neuron_count;
}

void plan_finish(Plan *plan) {
    const Circuit *circuit = plan->circuit;
    for (size_t word = circuit->wire_count / 64 + 1; word-- > 0;)
        while (plan->pending[word]) {
            unsigned bit = 63U - (unsigned)__builtin_clzll(plan->pending[word]);
            plan->pending[word] &= ~((uint64_t)1 << bit);
            Wire wire = (Wire)(word * 64 + bit);
            const WireInfo *info = &circuit->wires[wire];
            if (info->kind == WIRE_SUM)
                add_gate(plan, &circuit->gates[info->source].block);
            else if (info->kind == WIRE_RELU)
                add_neuron(plan, info->source);
            else
                plan->inputs[plan->input_count++] = (Tap){plan->slot_of[wire], wire};
        }
}

void plan_clear(const Plan *plan) {
    memset(plan->slots, 0, plan->slot_count * sizeof *plan->slots);
}

VECTORIZED static void sum_biases(const Plan *plan, Lanes *constant, Lanes *error) {
    Lanes sum = *constant;
    Lanes lost = *error;
    // In pairs, which halves the chain of additions. ZERO_SLOT adds nothing, and evens the count.
    for (size_t slot = plan->slot_count % 2; slot < plan->slot_count; slot += 2) {
        const double *a = plan->slots[slot].at;
        const double *b = plan->slots[slot + 1].at;
        double bias[] = {plan->bias[slot], plan->bias[slot + 1]};
        double noise[] = {plan->noise[slot], plan->noise[slot + 1]};
        FOR_LANES(l) {
            sum.at[l] += a[l] * bias[0] + b[l] * bias[1];
            lost.at[l] += fabs(a[l]) * noise[0] + fabs(b[l]) * noise[1];
        }
    }
    // A coefficient that underflows still multiplies its wire, so each counts as at least the
    // slack.
    double underflow = UNDERFLOW_SLACK * (1 + plan->total_noise);
    FOR_LANES(l) {
        constant->at[l] = sum.at[l];
        error->at[l] = lost.at[l] + underflow;
    }
}

void plan_backward(const Plan *plan, NeuronPass *pass, void *context, Lanes *constant,
                   Lanes *error) {
    for (const Step *step = plan->steps; step < plan->steps + plan->step_count; step++) {
        if (step->weights)
            lanes_product(plan->slots, step->weights, step->inputs, step->outputs);
        else
            pass(plan, step->first, step->end, context);
    }
    if (constant)
        sum_biases(plan, constant, error);
}

VECTORIZED static void minimize(const Plan *plan, const Range *box, Lanes *total) {
    Lanes sum = *total;
    for (const Tap *input = plan->inputs; input < plan->inputs + plan->input_count; input++) {
        const double *coefficient = plan->slots[input->element].at;
        Range side = box[input->weight];
        FOR_LANES(l) {
            sum.at[l] += lesser(coefficient[l] * side.lower, coefficient[l] * side.upper);
        }
    }
    *total = sum;
}

void plan_minimize(const Plan *plan, const Range *box, Lanes *sum) {
    minimize(plan, box, sum);
}

VECTORIZED static void take_corner(const Plan *plan, const Range *box) {
    for (const Tap *input = plan->inputs; input < plan->inputs + plan->input_count; input++) {
        double *at = plan->slots[input->element].at;
        Range side = box[input->weight];
        double middle = (side.lower + side.upper) / 2;
        FOR_LANES(l) {
            at[l] = at[l] > 0 ? side.lower : at[l] < 0 ? side.upper : middle;
        }
    }
}

void plan_take_corner(const Plan *plan, const Range *box) {
    take_corner(plan, box);
}

VECTORIZED static void start_sums(const Plan *plan) {
    plan->slots[ZERO_SLOT] = (Lanes){{0}};
    for (size_t slot = 1; slot < plan->slot_count; slot++) {
        double *at = plan->slots[slot].at;
        double bias = plan->bias[slot];
        if (plan->wire_at[slot] >= plan->circuit->input_count)
            FOR_LANES(l) {
                at[l] = bias;
            }
    }
}

void plan_forward(const Plan *plan, NeuronPass *pass, void *context) {
    start_sums(plan);
    for (size_t s = plan->step_count; s-- > 0;) {
        const Step *step = &plan->steps[s];
        if (step->weights)
            lanes_product(plan->slots, step->weights, step->outputs, step->inputs);
        else
            pass(plan, step->first, step->end, context);
    }
}

VECTORIZED static void rectify(const Plan *plan, size_t first, size_t end, void *context) {
    (void)context;
    for (size_t n = end; n-- > first;) {
        const double *pre = plan->slots[plan->neurons[n].pre].at;
        double *out = plan->slots[plan->neurons[n].out].at;
        FOR_LANES(l) {
            out[l] = greater(pre[l], 0);
        }
    }
}

void plan_evaluate(const Plan *plan) {
    plan_forward(plan, rectify, NULL);
}
