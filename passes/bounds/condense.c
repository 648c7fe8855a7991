#include "passes/bounds/condense.h"

#include "support/tuning.h"

#include <stdatomic.h>

// Up to a lane of wires each, as sums of inputs and of unstable neurons' outputs.
typedef struct {
    const Wire *wires;
    const uint32_t *neurons; // that they feed; NULL for the caller's wires
    size_t count;
    bool ends_stage;
    Tap *terms; // of the old circuit
    size_t term_count;
    double *weights; // [term][wire]
    double constant[LANES], error[LANES];
} Bundle;

typedef struct {
    const Sweep *sweep;
    Arena arena;
    Arena *storage; // per thread
    Bundle *bundles;
    size_t bundle_count;
    atomic_size_t next, weight_count;
    atomic_bool stopped;
} Condenser;

static void add_bundles(Condenser *condenser, const Wire *wires, const uint32_t *neurons,
                        size_t count) {
    for (size_t first = 0; first < count; first += LANES)
        condenser->bundles[condenser->bundle_count++] = (Bundle){
            wires + first, neurons ? neurons + first : NULL,
            count - first < LANES ? count - first : LANES, .ends_stage = first + LANES >= count};
}

// `cone` is that of the wires.
static bool plan_bundles(Condenser *condenser, const Cone *cone, const Wire *wires, size_t count) {
    const Circuit *circuit = cone->circuit;
    size_t total = cone->neuron_count;
    Wire *pres = NEW(&condenser->arena, Wire, total);
    uint32_t *neurons = NEW(&condenser->arena, uint32_t, total);
    condenser->bundles =
        NEW(&condenser->arena, Bundle, (total + count) / LANES + circuit->stage_count + 2);
    condenser->storage = NEW(&condenser->arena, Arena, (size_t)condenser->sweep->job->threads);
    TRY(!condenser->arena.exhausted);
    for (size_t stage = 0, end = 0; stage < circuit->stage_count; stage++) {
        size_t first = end;
        for (; end < total && cone->neurons[total - 1 - end].neuron < circuit->stage_ends[stage];
             end++) {
            neurons[end] = cone->neurons[total - 1 - end].neuron;
            pres[end] = circuit->neurons[neurons[end]].pre;
        }
        add_bundles(condenser, pres + first, neurons + first, end - first);
    }
    add_bundles(condenser, wires, NULL, count);
    return true;
}

// The cost of a pass over the result, from the middle bundle of each stage.
static double estimate_cost(const Condenser *condenser, Cone *cone) {
    double cost = 0;
    for (size_t first = 0, b = 0, wires = 0; b < condenser->bundle_count; b++) {
        wires += condenser->bundles[b].count;
        if (!condenser->bundles[b].ends_stage)
            continue;
        const Bundle *middle = &condenser->bundles[(first + b) / 2];
        crown_cone(cone, cone->bounds->ranges, middle->wires, middle->count, (Slot[LANES]){0});
        cost += (double)wires *
                (double)(cone->input_count + cone->neuron_count + 2 * (size_t)SLOT_COST);
        first = b + 1;
        wires = 0;
    }
    return cost;
}

static void add_term(Bundle *bundle, Wire wire, const Lanes *coefficients) {
    double *weights = bundle->weights + bundle->term_count * bundle->count;
    bool matters = false;
    for (size_t l = 0; l < bundle->count; l++)
        matters |= (weights[l] = coefficients->at[l]) != 0;
    bundle->terms[bundle->term_count] = (Tap){wire, (uint32_t)(bundle->term_count * bundle->count)};
    bundle->term_count += matters;
}

static bool multiply_out(Condenser *condenser, Bundle *bundle, int thread) {
    Cone *cone = &condenser->sweep->workspaces[thread].cone;
    Arena *arena = &condenser->storage[thread];
    Slot slots[LANES];
    crown_cone(cone, cone->bounds->ranges, bundle->wires, bundle->count, slots);
    size_t most = cone->input_count + cone->neuron_count;
    size_t weights = most * bundle->count;
    TRY(atomic_fetch_add(&condenser->weight_count, weights) + weights <= CONDENSED_MOST_WEIGHTS);
    bundle->terms = NEW(arena, Tap, most);
    bundle->weights = NEW(arena, double, most * bundle->count);
    TRY(!arena->exhausted);
    Lanes constant;
    Lanes error;
    cone_linearize(cone, slots, bundle->count, &constant, &error);
    for (size_t l = 0; l < bundle->count; l++) {
        bundle->constant[l] = constant.at[l];
        bundle->error[l] = error.at[l];
        TRY(isfinite(constant.at[l] + error.at[l]));
    }
    for (size_t i = cone->input_count; i-- > 0;)
        add_term(bundle, cone->inputs[i].weight, &cone->slots[cone->inputs[i].element]);
    for (size_t n = cone->neuron_count; n-- > 0;)
        add_term(bundle, cone->wire_at[cone->neurons[n].out], &cone->slots[cone->neurons[n].out]);
    return true;
}

static void multiply_bundles(void *shared, int thread) {
    Condenser *condenser = shared;
    const Sweep *sweep = condenser->sweep;
    // The last are the largest.
    for (size_t taken;
         (taken = ++condenser->next) <= condenser->bundle_count && !condenser->stopped;)
        if (job_expired(sweep->job) ||
            !multiply_out(condenser, &condenser->bundles[condenser->bundle_count - taken], thread))
            condenser->stopped = true;
}

// Returns the first of the bundle's new wires.
static Wire add_bundle(const CircuitBounds *bounds, Bundle *bundle, const Wire *new_wire,
                       Circuit *condensed) {
    Tap outputs[LANES];
    for (uint32_t l = 0; l < bundle->count; l++)
        outputs[l] = (Tap){0, l};
    for (Tap *term = bundle->terms; term < bundle->terms + bundle->term_count; term++)
        term->element = new_wire[term->element];
    Block gate = {
        outputs, bundle->terms, bundle->count, bundle->term_count,
        COPY(&condensed->arena, double, bundle->weights, bundle->count * bundle->term_count)};
    Wire first = circuit_add_gate(condensed, &gate);
    for (Wire l = 0; l < bundle->count && !condensed->arena.exhausted; l++) {
        condensed->wires[first + l].bias = bundle->constant[l];
        condensed->wires[first + l].slack = bundle->error[l];
        circuit_assume(condensed, first + l, wire_range(bounds, bundle->wires[l]));
        if (condensed->prover)
            circuit_name(condensed, first + l, bounds->circuit->names[bundle->wires[l]]);
    }
    return first;
}

static void carry_over(const Circuit *circuit, Wire old, Wire wire, Wire *new_wire,
                       Circuit *condensed) {
    new_wire[old] = wire;
    if (condensed->prover && !condensed->arena.exhausted)
        condensed->names[wire] = circuit->names[old];
}

static bool assemble(Condenser *condenser, Wire *wires, Circuit *condensed, Error *error) {
    const Sweep *sweep = condenser->sweep;
    const Circuit *circuit = sweep->circuit;
    Wire *new_wire = NEW(&condenser->arena, Wire, circuit->wire_count);
    TRY(arena_ok(&condenser->arena, error));
    condensed->prover = circuit->prover;
    condensed->sums_keep_bounds = circuit->prover;
    for (Wire input = 0; input < circuit->input_count; input++)
        carry_over(circuit, input, circuit_add_input(condensed, sweep->box[input]), new_wire,
                   condensed);
    condensed->sets = circuit->sets;
    const Bundle *end = condenser->bundles + condenser->bundle_count;
    for (Bundle *next = condenser->bundles; next < end; circuit_end_stage(condensed)) {
        // A stage's sums all come before its neurons, as in any layer.
        const Bundle *first = next;
        Wire sum = add_bundle(sweep->bounds, next, new_wire, condensed);
        size_t count = next->count;
        for (; !next++->ends_stage; count += next->count)
            add_bundle(sweep->bounds, next, new_wire, condensed);
        for (Wire k = 0; k < count; k++)
            if (first->neurons)
                carry_over(circuit, circuit->neurons[first->neurons[k]].out,
                           circuit_add_relu(condensed, sum + k), new_wire, condensed);
            else
                wires[k] = sum + k;
    }
    return circuit_finish(condensed, circuit->probe_count, error);
}

bool condense(const Sweep *sweep, double gain, Wire *wires, size_t count, Circuit *condensed,
              Error *error) {
    if (sweep->circuit->stairs_count || sweep->circuit->smooth_count)
        return true;
    Condenser condenser = {.sweep = sweep};
    Cone *cone = &sweep->workspaces->cone;
    cone_of_wires(cone, sweep->bounds->ranges, wires, count);
    double allowed = lesser((double)cone_cost(cone) / gain, CONDENSED_MOST_WEIGHTS);
    bool ok = plan_bundles(&condenser, cone, wires, count) || FAIL_MEMORY(error);
    if (ok && estimate_cost(&condenser, cone) < allowed) {
        job_share(sweep->job, multiply_bundles, &condenser);
        ok = condenser.stopped || assemble(&condenser, wires, condensed, error);
    }
    for (int t = 0; condenser.storage && t < sweep->job->threads; t++)
        arena_free(&condenser.storage[t]);
    arena_free(&condenser.arena);
    return ok;
}
