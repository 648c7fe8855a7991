#include "passes/bounds/cone.h"

#include "passes/bounds/cone_ball.h"
#include "passes/bounds/cone_stairs.h"
#include "passes/bounds/twins/lines.h"

#include <string.h>

#define NO_SLOT UINT32_MAX

void cone_reserve(Cone *cone, const CircuitBounds *bounds, Arena *arena) {
    const Circuit *circuit = bounds->circuit;
    size_t slots = circuit->wire_count + 1;
    *cone = (Cone){
        .circuit = circuit,
        .bounds = bounds,
        .slots = NEW(arena, Lanes, slots),
        .wire_at = NEW(arena, Wire, slots),
        .bias = NEW(arena, double, slots),
        .noise = NEW(arena, double, slots),
        .slot_of = NEW(arena, Slot, circuit->wire_count),
        .steps = NEW(arena, ConeStep,
                     circuit->gate_count + circuit->neuron_count + circuit->probe_count),
        .neurons = NEW(arena, ConeNeuron, circuit->neuron_count),
        .lines = NEW(arena, Lines,
                     circuit->stairs_count || circuit->smooth_count ? circuit->neuron_count : 0),
        .twins = circuit->twin_count ? NEW(arena, ConeTwin, circuit->neuron_count) : NULL,
        .inputs = NEW(arena, Tap, circuit->input_count),
        .taps = NEW(arena, Tap, circuit->tap_count + 2 * circuit->probe_count + 1),
        .pending = NEW(arena, uint64_t, circuit->wire_count / 64 + 1),
        .stable = NEW(arena, Wire, circuit->neuron_count),
    };
    if (cone->slot_of)
        memset(cone->slot_of, UINT8_MAX, circuit->wire_count * sizeof *cone->slot_of);
}

void cone_begin(Cone *cone, const Range *ranges) {
    for (size_t slot = 1; slot < cone->slot_count; slot++)
        cone->slot_of[cone->wire_at[slot]] = NO_SLOT;
    for (; cone->stable_count > 0; cone->stable_count--)
        cone->slot_of[cone->stable[cone->stable_count - 1]] = NO_SLOT;
    cone->ranges = ranges;
    cone->slot_count = 1;
    cone->step_count = cone->neuron_count = cone->input_count = cone->tap_count = 0;
    cone->products = 0;
    cone->total_noise = 0;
}

static Slot add_slot(Cone *cone, Wire wire) {
    Slot slot = (Slot)cone->slot_count++;
    cone->wire_at[slot] = wire;
    cone->bias[slot] = cone->circuit->wires[wire].bias;
    cone->total_noise += cone->noise[slot] = cone->bounds->noise[wire];
    cone->pending[wire / 64] |= (uint64_t)1 << (wire % 64);
    return slot;
}

// A convolution asks for each wire many times, so stable neurons are remembered too.
static Slot resolve(Cone *cone, Wire wire) {
    const Circuit *circuit = cone->circuit;
    const WireInfo *info = &circuit->wires[wire];
    if (info->kind != WIRE_RELU || range_is_unstable(cone->ranges[info->source]))
        return cone->slot_of[wire] = add_slot(cone, wire);
    Wire pre = circuit->neurons[info->source].pre;
    cone->stable[cone->stable_count++] = wire;
    if (cone->ranges[info->source].upper <= 0)
        return cone->slot_of[wire] = ZERO_SLOT;
    return cone->slot_of[wire] =
               cone->slot_of[pre] != NO_SLOT ? cone->slot_of[pre] : resolve(cone, pre);
}

static inline Slot need(Cone *cone, Wire wire) {
    return cone->slot_of[wire] != NO_SLOT ? cone->slot_of[wire] : resolve(cone, wire);
}

Slot cone_need(Cone *cone, Wire wire) {
    return need(cone, wire);
}

static void add_gate(Cone *cone, const Block *gate) {
    Tap *outputs = cone->taps + cone->tap_count;
    Tap *next = outputs;
    for (const Tap *tap = gate->outputs; tap < gate->outputs + gate->output_count; tap++) {
        *next = (Tap){cone->slot_of[tap->element], tap->weight};
        next += next->element != NO_SLOT;
        cone->pending[tap->element / 64] &= ~((uint64_t)1 << (tap->element % 64));
    }
    Tap *inputs = next;
    for (const Tap *tap = gate->inputs; tap < gate->inputs + gate->input_count; tap++) {
        *next = (Tap){need(cone, tap->element), tap->weight};
        next += next->element != ZERO_SLOT;
    }
    ConeStep step = {.weights = gate->weights,
                     .outputs = {outputs, (size_t)(inputs - outputs)},
                     .inputs = {inputs, (size_t)(next - inputs)}};
    cone->tap_count += (size_t)(next - outputs);
    cone->products += step.outputs.count * step.inputs.count;
    cone->steps[cone->step_count++] = step;
}

static void add_probe(Cone *cone, Wire probe) {
    Tap output = {probe, 0};
    Block gate = probe_gate(cone->bounds, &output);
    add_gate(cone, &gate);
}

static void add_twin(Cone *cone, uint32_t index) {
    const Twin *twin = cone->circuit->neurons[index].twin;
    ConeTwin *added = &cone->twins[cone->neuron_count];
    added->scale =
        twin && twin_lines(cone->bounds, cone->ranges, index, &added->lines) ? twin->scale : 0;
    if (!twin || added->scale == 0)
        return;
    added->out = need(cone, cone->circuit->neurons[twin->neuron].out);
    added->pre = need(cone, cone->circuit->neurons[twin->neuron].pre);
}

static void add_neuron(Cone *cone, uint32_t index, NeuronSort sort) {
    const Neuron *neuron = &cone->circuit->neurons[index];
    size_t last = cone->step_count - 1;
    if (!cone->step_count || cone->steps[last].weights || cone->steps[last].sort != sort)
        cone->steps[cone->step_count++] = (ConeStep){.first = cone->neuron_count, .sort = sort};
    if (cone->twins)
        add_twin(cone, index);
    cone->neurons[cone->neuron_count++] =
        (ConeNeuron){index, need(cone, neuron->pre), cone->slot_of[neuron->out]};
    cone->steps[cone->step_count - 1].end = cone->neuron_count;
}

// A flat one is a constant.
static void add_stairs(Cone *cone, uint32_t index) {
    const Neuron *neuron = &cone->circuit->neurons[index];
    Range levels = stairs_levels(neuron->stairs, cone->ranges[index]);
    if (levels.lower == levels.upper) {
        cone->bias[cone->slot_of[neuron->out]] = levels.lower;
        return;
    }
    cone->lines[cone->neuron_count] =
        stair_lines(neuron->stairs, cone->ranges[index], cone->circuit->serial_rounding);
    add_neuron(cone, index, SORT_STAIRS);
}

static void add_smooth(Cone *cone, uint32_t index) {
    const SmoothUnit *unit = cone->circuit->neurons[index].smooth;
    for (size_t k = 0; k < 2 * unit->terms; k++)
        need(cone, unit->factors[k]);
    cone->products += PRODUCT_TERM_COST * unit->terms;
    cone->lines[cone->neuron_count] = cone->bounds->lines[index];
    add_neuron(cone, index, unit->curve ? SORT_CURVE : SORT_PRODUCTS);
}

void cone_finish(Cone *cone) {
    const Circuit *circuit = cone->circuit;
    for (size_t word = circuit->wire_count / 64 + 1; word-- > 0;)
        while (cone->pending[word]) {
            unsigned bit = 63U - (unsigned)__builtin_clzll(cone->pending[word]);
            cone->pending[word] &= ~((uint64_t)1 << bit);
            Wire wire = (Wire)(word * 64 + bit);
            const WireInfo *info = &circuit->wires[wire];
            if (info->kind == WIRE_SUM)
                add_gate(cone, &circuit->gates[info->source].block);
            else if (info->kind == WIRE_RELU)
                add_neuron(cone, info->source, SORT_RELU);
            else if (info->kind == WIRE_SMOOTH)
                add_smooth(cone, info->source);
            else if (info->kind == WIRE_STAIRS)
                add_stairs(cone, info->source);
            else if (info->kind == WIRE_PROBE)
                add_probe(cone, wire);
            else
                cone->inputs[cone->input_count++] = (Tap){cone->slot_of[wire], wire};
        }
}

void cone_of_wires(Cone *cone, const Range *ranges, const Wire *wires, size_t count) {
    cone_begin(cone, ranges);
    for (size_t k = 0; k < count; k++)
        need(cone, wires[k]);
    cone_finish(cone);
}

void cone_clear(const Cone *cone) {
    memset(cone->slots, 0, cone->slot_count * sizeof *cone->slots);
}

VECTORIZED static void sum_biases(const Cone *cone, Lanes *constant, Lanes *error) {
    Lanes sum = {{0}};
    Lanes lost = *error;
    // In pairs, which halves the chain of additions. ZERO_SLOT adds nothing, and evens the count.
    for (size_t slot = cone->slot_count % 2; slot < cone->slot_count;) {
        size_t end = slot + BIAS_RUN < cone->slot_count ? slot + BIAS_RUN : cone->slot_count;
        Lanes run = {{0}};
        for (; slot < end; slot += 2) {
            const double *a = cone->slots[slot].at;
            const double *b = cone->slots[slot + 1].at;
            double bias[] = {cone->bias[slot], cone->bias[slot + 1]};
            double noise[] = {cone->noise[slot], cone->noise[slot + 1]};
            FOR_LANES(l) {
                run.at[l] += a[l] * bias[0] + b[l] * bias[1];
                lost.at[l] += fabs(a[l]) * noise[0] + fabs(b[l]) * noise[1];
            }
        }
        FOR_LANES(l) {
            sum.at[l] += run.at[l];
        }
    }
    // A coefficient that underflows still multiplies its wire, so each counts as at least the
    // slack.
    double underflow = UNDERFLOW_SLACK * (1 + cone->total_noise);
    double growth = 1 + sum_error(cone->slot_count + cone->neuron_count); // of this sum itself
    FOR_LANES(l) {
        constant->at[l] += sum.at[l];
        error->at[l] = lost.at[l] * growth + underflow;
    }
}

void cone_sum_biases(const Cone *cone, Lanes *constant, Lanes *error) {
    sum_biases(cone, constant, error);
}

// By the planes through the middle of the factors' ranges, halfway between McCormick's.
VECTORIZED static void products_backward(const Cone *cone, const ConeStep *step, Lanes *constant) {
    for (const ConeNeuron *at = cone->neurons + step->first; at < cone->neurons + step->end; at++) {
        const SmoothUnit *unit = cone->circuit->neurons[at->neuron].smooth;
        Lanes out = cone->slots[at->out];
        double offset = 0;
        double gap = 0;
        for (const Wire *pair = unit->factors; pair < unit->factors + 2 * unit->terms; pair += 2) {
            Range a = wire_range(cone->bounds, pair[0]);
            Range b = wire_range(cone->bounds, pair[1]);
            double *left = cone->slots[cone->slot_of[pair[0]]].at;
            double *right = cone->slots[cone->slot_of[pair[1]]].at;
            double middles[] = {range_middle(a), range_middle(b)};
            FOR_LANES(l) {
                left[l] += out.at[l] * middles[1];
            }
            FOR_LANES(l) {
                right[l] += out.at[l] * middles[0];
            }
            offset += middles[0] * middles[1];
            gap += (a.upper - middles[0]) * (b.upper - middles[1]);
        }
        FOR_LANES(l) {
            constant->at[l] -= out.at[l] * offset + fabs(out.at[l]) * gap;
        }
    }
}

void cone_backward(const Cone *cone, NeuronPass *pass, void *context, StairRule rule,
                   Lanes *constant, Lanes *error) {
    for (const ConeStep *step = cone->steps; step < cone->steps + cone->step_count; step++) {
        bool has_twins = cone->twins && rule == BY_LINES_AND_TWINS;
        if (has_twins)
            twins_backward(cone, step, constant);
        if (step->weights)
            lanes_product(cone->slots, step->weights, step->inputs, step->outputs);
        else if (step->sort == SORT_PRODUCTS)
            products_backward(cone, step, constant);
        else if (step->sort != SORT_RELU)
            stairs_backward(cone, step, rule, constant);
        else
            pass(cone, step->first, step->end, context);
        if (has_twins)
            twins_restore(cone, step);
    }
    if (constant)
        sum_biases(cone, constant, error);
}

static void stop_here(const Cone *cone, size_t first, size_t end, void *context) {
    (void)cone, (void)first, (void)end, (void)context;
}

void cone_linearize(const Cone *cone, const Slot *slots, size_t count, Lanes *constant,
                    Lanes *error) {
    cone_clear(cone);
    for (size_t l = 0; l < count; l++)
        cone->slots[slots[l]].at[l] = 1;
    *constant = *error = (Lanes){{0}};
    cone_backward(cone, stop_here, NULL, STAIRS_STOP, constant, error);
}

VECTORIZED static void minimize(const Cone *cone, const Range *box, Lanes *total) {
    Lanes sum = {{0}};
    for (const Tap *input = cone->inputs; input < cone->inputs + cone->input_count; input++) {
        const double *coefficient = cone->slots[input->element].at;
        Range side = box[input->weight];
        FOR_LANES(l) {
            sum.at[l] += lesser(coefficient[l] * side.lower, coefficient[l] * side.upper);
        }
    }
    FOR_LANES(l) {
        total->at[l] += sum.at[l];
    }
}

void cone_minimize(const Cone *cone, const Range *box, Lanes *sum) {
    Lanes over_ball = *sum;
    minimize(cone, box, sum);
    if (!cone->circuit->ball)
        return;
    ball_minimize(cone, box, &over_ball);
    FOR_LANES(l) {
        sum->at[l] = greater(over_ball.at[l], sum->at[l]);
    }
}

VECTORIZED static void take_corner(const Cone *cone, const Range *box) {
    for (const Tap *input = cone->inputs; input < cone->inputs + cone->input_count; input++) {
        double *at = cone->slots[input->element].at;
        Range side = box[input->weight];
        double middle = (side.lower + side.upper) / 2;
        FOR_LANES(l) {
            at[l] = at[l] > 0 ? side.lower : at[l] < 0 ? side.upper : middle;
        }
    }
}

void cone_take_corner(const Cone *cone, const Range *box) {
    if (cone->circuit->lacks_ball_rows)
        ball_take_minimizer(cone, box);
    else
        take_corner(cone, box);
}

VECTORIZED static void start_sums(const Cone *cone) {
    cone->slots[ZERO_SLOT] = (Lanes){{0}};
    for (size_t slot = 1; slot < cone->slot_count; slot++) {
        double *at = cone->slots[slot].at;
        double bias = cone->bias[slot];
        if (cone->wire_at[slot] >= cone->circuit->input_count)
            FOR_LANES(l) {
                at[l] = bias;
            }
    }
}

void cone_forward(const Cone *cone, NeuronPass *pass, void *context, StairRule rule) {
    start_sums(cone);
    for (size_t s = cone->step_count; s-- > 0;) {
        const ConeStep *step = &cone->steps[s];
        if (step->weights)
            lanes_product(cone->slots, step->weights, step->outputs, step->inputs);
        else if (step->sort == SORT_STAIRS)
            stairs_forward(cone, step, rule);
        else
            pass(cone, step->first, step->end, context);
    }
}

VECTORIZED static void rectify(const Cone *cone, size_t first, size_t end, void *context) {
    (void)context;
    for (size_t n = end; n-- > first;) {
        const double *pre = cone->slots[cone->neurons[n].pre].at;
        double *out = cone->slots[cone->neurons[n].out].at;
        FOR_LANES(l) {
            out[l] = greater(pre[l], 0);
        }
    }
}

void cone_evaluate(const Cone *cone) {
    cone_forward(cone, rectify, NULL, STAIRS_BY_VALUE);
}
