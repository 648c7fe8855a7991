#include "passes/bounds/facets.h"

#include "passes/proof/lemmas.h"

// Gives a checker room.
#define FACET_ROOM 1e-12

enum { BALANCING_ROUNDS = 4 };

static double reach_of(const CircuitBounds *bounds, const FacetTerm *term) {
    return fabs(term->weight) * (bounds->upper[term->input] - bounds->lower[term->input]);
}

// It must lie above both 0 and the operand, over the whole box.
static void set_plane(const CircuitBounds *bounds, uint32_t neuron, Facet *facet) {
    const Circuit *circuit = bounds->circuit;
    Wire pre = circuit->neurons[neuron].pre;
    double over_zero = 0;
    double over_operand = circuit->wires[pre].bias + bounds->noise[pre];
    double size = fabs(circuit->wires[pre].bias) + bounds->noise[pre];
    for (FacetTerm *term = facet->terms; term < facet->terms + facet->count; term++) {
        Range side = wire_range(bounds, term->input);
        term->slope = (float)(term->share * term->weight);
        double rest = term->weight - term->slope;
        over_zero -= lesser(term->slope * side.lower, term->slope * side.upper);
        over_operand += greater(rest * side.lower, rest * side.upper);
        size += (fabs(term->weight) + fabs(term->slope)) * range_magnitude(side);
    }
    facet->intercept = greater(over_zero, over_operand) +
                       (FACET_ROOM + 4 * circuit->serial_rounding) * size + UNDERFLOW_SLACK;
}

static bool reads_only_inputs(const Circuit *circuit, const Neuron *neuron) {
    const WireInfo *pre = &circuit->wires[neuron->pre];
    TRY(circuit->wires[neuron->out].kind == WIRE_RELU && pre->kind == WIRE_SUM &&
        !(circuit->prover && circuit->names[neuron->out].left != 0));
    const Block *gate = &circuit->gates[pre->source].block;
    for (size_t k = 0; k < gate->input_count; k++)
        TRY(gate->inputs[k].element < circuit->input_count);
    return true;
}

void facets_open(Facets *facets, const Cone *cone, Arena *arena) {
    const Circuit *circuit = cone->circuit;
    *facets = (Facets){cone->bounds, NEW(arena, Facet, circuit->neuron_count), 0};
    for (size_t n = 0; n < cone->neuron_count && !arena->exhausted; n++) {
        uint32_t index = cone->neurons[n].neuron;
        Wire pre = circuit->neurons[index].pre;
        if (!reads_only_inputs(circuit, &circuit->neurons[index]))
            continue;
        const Block *gate = &circuit->gates[circuit->wires[pre].source].block;
        const double *weights = gate->weights + gate->outputs[pre - gate->outputs->element].weight;
        size_t count = 0;
        for (size_t k = 0; k < gate->input_count; k++)
            count += weights[gate->inputs[k].weight] != 0;
        Facet *facet = &facets->of[index];
        facet->terms = NEW(arena, FacetTerm, count);
        for (const Tap *tap = gate->inputs; facet->terms && tap < gate->inputs + gate->input_count;
             tap++)
            if (weights[tap->weight] != 0)
                facet->terms[facet->count++] =
                    (FacetTerm){tap->element, (float)range_chord(cone->bounds->ranges[index]).slope,
                                .weight = weights[tap->weight]};
        set_plane(cone->bounds, index, facet);
        facets->count++;
    }
}

VECTORIZED static void hand_to_inputs(const Facet *facet, const Cone *cone,
                                      const FloatLanes *amounts, Lanes *constant) {
    Lanes m;
    FOR_LANES(l) {
        m.at[l] = amounts->at[l];
        constant->at[l] -= m.at[l] * facet->intercept;
    }
    for (const FacetTerm *term = facet->terms; term < facet->terms + facet->count; term++) {
        double *at = cone->slots[cone->slot_of[term->input]].at;
        double slope = term->slope;
        FOR_LANES(l) {
            at[l] -= m.at[l] * slope;
        }
    }
}

void facet_backward(const Facet *facet, const Cone *cone, const FloatLanes *amounts,
                    Lanes *constant) {
    hand_to_inputs(facet, cone, amounts, constant);
}

VECTORIZED static void sum_inputs(const Facet *facet, const Cone *cone, Lanes *values) {
    Lanes sum;
    FOR_LANES(l) {
        sum.at[l] = facet->intercept;
    }
    for (const FacetTerm *term = facet->terms; term < facet->terms + facet->count; term++) {
        const double *at = cone->slots[cone->slot_of[term->input]].at;
        double slope = term->slope;
        FOR_LANES(l) {
            sum.at[l] += at[l] * slope;
        }
    }
    *values = sum;
}

void facet_forward(const Facet *facet, const Cone *cone, Lanes *values) {
    sum_inputs(facet, cone, values);
}

// A plane is lowest where it touches both 0 and the operand. Its shares of the terms' ranges then
// add up to the operand's upper end.
static void balance(const CircuitBounds *bounds, uint32_t neuron, Facet *facet) {
    FacetTerm *end = facet->terms + facet->count;
    for (int round = 0; round < BALANCING_ROUNDS; round++) {
        double lacking = bounds->ranges[neuron].upper;
        for (const FacetTerm *term = facet->terms; term < end; term++)
            lacking -= term->share * reach_of(bounds, term);
        double free = DBL_MIN;
        for (const FacetTerm *term = facet->terms; term < end; term++)
            free += (lacking > 0 ? term->share < 1 : term->share > 0) ? reach_of(bounds, term) : 0;
        for (FacetTerm *term = facet->terms; term < end; term++)
            term->share = (float)lesser(greater(term->share + lacking / free, 0), 1);
    }
}

void facet_tilt(Facets *facets, uint32_t neuron, const Cone *cone, const FloatLanes *amounts,
                float rate) {
    Facet *facet = &facets->of[neuron];
    double total = 0;
    for (int l = 0; l < LANES; l++)
        total += amounts->at[l];
    if (!(total > 0))
        return;
    for (FacetTerm *term = facet->terms; term < facet->terms + facet->count; term++) {
        const double *at = cone->slots[cone->slot_of[term->input]].at;
        Range side = wire_range(facets->bounds, term->input);
        double mean = 0;
        for (int l = 0; l < LANES; l++)
            mean += amounts->at[l] * at[l];
        double height = copysign(2, term->weight) * (mean / total - range_middle(side)) /
                        (side.upper - side.lower + DBL_MIN);
        term->velocity += FACET_AGILITY * ((float)height - term->velocity);
        term->share = (float)lesser(greater(term->share - rate * term->velocity, 0), 1);
    }
    balance(facets->bounds, neuron, facet);
    set_plane(facets->bounds, neuron, facet);
}

static void prove_phase(Trace *trace, const Circuit *circuit, uint32_t neuron, Name name,
                        bool active) {
    trace_integer(trace, STEP_LINES);
    trace_neuron_slopes(trace, circuit, neuron, active, active);
    trace_end_list(trace);
    trace_begin_sum(trace);
    trace_entry(trace, name, ENTRY_MULTIPLIER, -1);
    trace_end_list(trace);
    trace_leave_for(trace, 0);
}

void facets_prove(Facets *facets, Trace *trace) {
    const Circuit *circuit = facets->bounds->circuit;
    Prover *prover = circuit->prover;
    Trace claims = {.prover = prover};
    trace_enclose(&claims, NO_NAME);
    for (uint32_t n = 0; n < circuit->neuron_count; n++) {
        Facet *facet = &facets->of[n];
        Name operand = operand_name(circuit, n).value;
        if (!facet->count)
            continue;
        for (const FacetTerm *term = facet->terms; term < facet->terms + facet->count; term++)
            trace_multiplier(&prover->root, circuit->names[term->input], -term->slope);
        trace_entry(&prover->root, operand, ENTRY_SLOPE, 1);
        facet->name = prover_define(prover);
        ProofScope sides[2];
        trace_enter(trace, proof_new_scope(prover));
        trace_branch(&claims, facet->name, (Limit){facet->intercept, false, true}, trace->scope);
        trace_split(trace, operand, (Cut){0, 0}, sides);
        for (int side = 0; side < 2; side++) {
            trace_enter(trace, sides[side]);
            prove_phase(trace, circuit, n, facet->name, side);
        }
    }
    trace_add_to_chain(&claims);
    trace_free(&claims);
}
