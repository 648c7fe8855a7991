#include "passes/bounds/sweep.h"

#include "passes/proof/sweep.h"
#include "support/tuning.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

static bool bound_by_crown(const Sweep *sweep, int thread, const Wire *wires, size_t count,
                           Range *found) {
    crown_bound(&sweep->workspaces[thread].cone, sweep->bounds->ranges, sweep->box, wires, count,
                found);
    return true;
}

static bool bound_by_ascent(const Sweep *sweep, int thread, const Wire *wires, size_t count,
                            Range *found) {
    if (sweep->circuit->smooth_count)
        tuning_bound(&sweep->workspaces[thread].relaxation, wires, count, sweep->bounder.schedule,
                     sweep->job, found);
    else
        ascent_bound(&sweep->workspaces[thread].ascent, sweep->box, wires, count,
                     sweep->constraints, sweep->constraint_count, sweep->bounder.schedule,
                     sweep->job, found);
    if (sweep->circuit->prover && !sweep->circuit->smooth_count)
        prove_ascent_bounds(sweep, thread, wires, count, found);
    return true;
}

Bounder crown_bounder(void) {
    return (Bounder){.name = "crown", .batch = WIRES_PER_PASS, .bound = bound_by_crown};
}

Bounder alpha_bounder(int steps) {
    return (Bounder){.name = "alpha",
                     .batch = WIRES_PER_PASS,
                     .bound = bound_by_ascent,
                     .schedule = {steps, ROOT_FIRST_RATE, ROOT_LAST_RATE}};
}

bool sweep_open(Sweep *sweep, CircuitBounds *bounds, const Job *job, size_t most_constraints,
                Error *error) {
    const Circuit *circuit = bounds->circuit;
    *sweep = (Sweep){.circuit = circuit,
                     .bounds = bounds,
                     .job = job,
                     .standing = {.bound = NAN, .incumbent = NAN},
                     .budget = INFINITY};
    sweep->box = NEW(&sweep->arena, Range, circuit->input_count);
    sweep->ignored = NEW(&sweep->arena, bool, circuit->neuron_count);
    sweep->workspaces = NEW(&sweep->arena, Workspace, (size_t)job->threads);
    TRY(arena_ok(&sweep->arena, error));
    for (Wire input = 0; input < circuit->input_count; input++)
        sweep->box[input] = wire_range(bounds, input);
    for (int t = 0; t < job->threads; t++) {
        Workspace *workspace = &sweep->workspaces[t];
        workspace->trace.prover = circuit->prover;
        cone_reserve(&workspace->cone, bounds, &workspace->arena);
        ascent_reserve(&workspace->ascent, &workspace->cone, most_constraints, &workspace->arena);
        if (circuit->smooth_count)
            relaxation_reserve(&workspace->relaxation, &workspace->cone, &workspace->trace,
                               MOST_FORM_INPUTS, &workspace->arena);
        TRY(arena_ok(&workspace->arena, error));
    }
    return true;
}

void sweep_close(Sweep *sweep) {
    for (int t = 0; sweep->workspaces && t < sweep->job->threads; t++) {
        arena_free(&sweep->workspaces[t].arena);
        trace_free(&sweep->workspaces[t].trace);
    }
    arena_free(&sweep->arena);
    sweep->workspaces = NULL;
}

// Wires that the threads take in batches.
typedef struct {
    const Sweep *sweep;
    const Wire *wires;
    Range *found;
    size_t *starts; // of each batch, and one more
    size_t count, batch_count;
    atomic_size_t next;
    const Error *_Atomic failure;
} Batches;

static void report(const Sweep *sweep) {
    Progress progress = sweep->standing;
    progress.phase = sweep->bounder.name;
    progress.done = sweep->stage;
    progress.total = sweep->circuit->stage_count;
    job_report(sweep->job, progress);
}

static void bound_batches(void *shared, int thread) {
    Batches *batches = shared;
    const Sweep *sweep = batches->sweep;
    for (size_t batch; (batch = batches->next++) < batches->batch_count && !batches->failure &&
                       !job_expired(sweep->job);) {
        size_t first = batches->starts[batch];
        if (!sweep->bounder.bound(sweep, thread, batches->wires + first,
                                  batches->starts[batch + 1] - first, batches->found + first))
            batches->failure = &sweep->workspaces[thread].error;
        if (thread == 0)
            report(sweep);
    }
}

// The gate that gives a wire its receptive field: its own, or past an elementwise sum such as a
// residual one, that of its latest operand.
static uint32_t field_of(const Circuit *circuit, Wire wire) {
    const WireInfo *info = &circuit->wires[wire];
    const Block *gate = info->kind == WIRE_SUM ? &circuit->gates[info->source].block : NULL;
    if (!gate || gate->output_count > 1 || gate->input_count > 2)
        return gate ? info->source : UINT32_MAX;
    Wire latest = 0;
    for (size_t k = 0; k < gate->input_count; k++)
        latest = gate->inputs[k].element > latest ? gate->inputs[k].element : latest;
    return circuit->wires[latest].kind == WIRE_SUM ? circuit->wires[latest].source : info->source;
}

static int compare_wires(const void *first, const void *second, void *circuit) {
    Wire a = *(const Wire *)first;
    Wire b = *(const Wire *)second;
    uint32_t of_a = field_of(circuit, a);
    uint32_t of_b = field_of(circuit, b);
    return of_a != of_b ? (of_a > of_b) - (of_a < of_b) : (a > b) - (a < b);
}

// Where making a cone takes as long as a pass, the passes over one receptive field share it.
static size_t batch_size(const Sweep *sweep, const Wire *wires, size_t left) {
    const Circuit *circuit = sweep->circuit;
    size_t count = left < sweep->bounder.batch ? left : sweep->bounder.batch;
    if (sweep->bounder.bound != bound_by_crown || circuit->products > TAP_COST * circuit->tap_count)
        return count;
    while (count + WIRES_PER_PASS <= left && count < WIRES_PER_CONE &&
           field_of(circuit, wires[count + WIRES_PER_PASS - 1]) ==
               field_of(circuit, wires[count - 1]))
        count += WIRES_PER_PASS;
    return count;
}

// Charges a backward pass for each wire, at the mean cost of a few.
static bool pay_for(Sweep *sweep, const Wire *wires, size_t count) {
    if (isinf(sweep->budget) || count == 0)
        return true;
    Cone *cone = &sweep->workspaces->cone;
    double cost = 0;
    for (size_t k = 0; k < COST_SAMPLES; k++) {
        const Wire *wire = &wires[(2 * k + 1) * count / (2 * (size_t)COST_SAMPLES)];
        crown_cone(cone, sweep->bounds->ranges, wire, 1, &(Slot){0});
        cost += (double)count * (double)cone_cost(cone) / COST_SAMPLES;
    }
    TRY(cost <= sweep->budget);
    sweep->budget -= cost;
    return true;
}

// Bounds change only after all batches, so that the threads' timing cannot show in them.
static bool bound_wires(Sweep *sweep, Wire *wires, size_t count, Error *error) {
    Arena arena = {0};
    Batches batches = {sweep, wires, NEW(&arena, Range, count),
                       .starts = NEW(&arena, size_t, count + 1)};
    if (!arena_ok(&arena, error)) {
        arena_free(&arena);
        return false;
    }
    const Prover *prover = sweep->circuit->prover; // can speak only of wires that have names
    qsort_r(wires, count, sizeof *wires, compare_wires, (void *)sweep->circuit);
    for (size_t k = 0; k < count; k++)
        if ((batches.count == 0 || wires[k] != wires[batches.count - 1]) &&
            (!prover || sweep->circuit->names[wires[k]].value != NO_NAME)) {
            batches.found[batches.count] = wire_range(sweep->bounds, wires[k]);
            wires[batches.count++] = wires[k];
        }
    for (size_t end = 0; end < batches.count; batches.starts[++batches.batch_count] = end)
        end += batch_size(sweep, wires + end, batches.count - end);
    bool light = batches.batch_count < 2 || (sweep->bounder.bound == bound_by_crown &&
                                             count * sweep->circuit->products < SHARED_CROWN_WORK);
    Job alone = job_alone(sweep->job);
    if (prover && batches.count)
        prove_stage(sweep);
    if (pay_for(sweep, wires, batches.count))
        job_share(light ? &alone : sweep->job, bound_batches, &batches);
    if (prover && sweep->bounder.bound == bound_by_crown)
        prove_crown_bounds(sweep, wires, batches.count, batches.found);
    for (size_t k = 0; k < batches.count; k++)
        wire_narrow(sweep->bounds, wires[k], batches.found[k]);
    arena_free(&arena);
    if (batches.failure)
        *error = *batches.failure;
    return !batches.failure;
}

// An interval is already exact for a sum of inputs.
static bool can_gain(const Sweep *sweep, Wire wire) {
    const Circuit *circuit = sweep->circuit;
    const WireInfo *info = &circuit->wires[wire];
    if (sweep->constraint_count || circuit->ball || info->kind == WIRE_RELU ||
        info->kind == WIRE_STAIRS || info->kind == WIRE_SMOOTH)
        return true;
    const Block *gate = info->kind == WIRE_SUM ? &circuit->gates[info->source].block : NULL;
    for (size_t k = 0; gate && k < gate->input_count; k++)
        if (gate->inputs[k].element >= circuit->input_count)
            return true;
    return false;
}

// Sets the marks of the unstable neurons that the wires depend on.
static void mark_reached(const Sweep *sweep, const Wire *wires, size_t count, bool *marks,
                         bool mark) {
    Cone *cone = &sweep->workspaces->cone;
    cone_of_wires(cone, sweep->bounds->ranges, wires, count);
    for (size_t n = 0; n < cone->neuron_count; n++)
        marks[cone->neurons[n].neuron] = mark;
}

void sweep_focus(Sweep *sweep, const Wire *wires, size_t count) {
    // Which twins a cone takes in depends on the ranges.
    memset(sweep->ignored, !sweep->circuit->twin_count, sweep->circuit->neuron_count);
    mark_reached(sweep, wires, count, sweep->ignored, false);
}

static size_t list_targets(const Sweep *sweep, size_t stage, const bool *spared, Wire *targets) {
    const Circuit *circuit = sweep->circuit;
    size_t count = 0;
    for (size_t n = circuit_stage_start(circuit, stage); n < circuit->stage_ends[stage]; n++) {
        const Neuron *neuron = &circuit->neurons[n];
        if (spared[n] || sweep->ignored[n] ||
            (neuron->is_difference && sweep->bounder.bound != bound_by_crown) ||
            !neuron_is_unstable(neuron, wire_range(sweep->bounds, neuron->pre)))
            continue;
        for (size_t k = 1; neuron->smooth && k < 2 * neuron->smooth->terms; k++)
            if (can_gain(sweep, neuron->smooth->factors[k]))
                targets[count++] = neuron->smooth->factors[k];
        const Wire wires[] = {neuron->pre, neuron->left, neuron->right};
        for (int k = 0; k < 3; k++)
            if (wires[k] != NO_WIRE && can_gain(sweep, wires[k]))
                targets[count++] = wires[k];
    }
    return count;
}

bool sweep_neurons(Sweep *sweep, Bounder bounder, size_t first, size_t end, Error *error) {
    const Circuit *circuit = sweep->circuit;
    sweep->bounder = bounder;
    Wire *targets =
        calloc(3 * circuit->neuron_count + 2 * circuit->term_count + 1, sizeof *targets);
    bool *spared = calloc(circuit->neuron_count + 1, sizeof *spared);
    bool ok = (targets && spared) || FAIL_MEMORY(error);
    // A neuron that a constraint depends on must not be settled by that constraint: with the neuron
    // folded away, the constraint would no longer imply its sign. CROWN ignores constraints.
    if (ok && sweep->bounder.bound != bound_by_crown)
        mark_reached(sweep, sweep->constraints, sweep->constraint_count, spared, true);
    Wire stale = NO_WIRE; // the first wire that has not seen the latest gains
    sweep->signs_suffice = !circuit->smooth_count;
    for (size_t stage = first; ok && stage < end && !job_expired(sweep->job); stage++) {
        sweep->stage = stage;
        Wire first_out = circuit->neurons[circuit_stage_start(circuit, stage)].out;
        wires_refresh(sweep->bounds, stale, first_out, sweep->job);
        size_t count = list_targets(sweep, stage, spared, targets);
        ok = bound_wires(sweep, targets, count, error);
        stale = count || stale != NO_WIRE ? first_out : NO_WIRE;
    }
    sweep->signs_suffice = false;
    // Stale bounds are still true.
    if (!job_expired(sweep->job))
        wires_refresh(sweep->bounds, stale, (Wire)circuit->wire_count, sweep->job);
    free(targets);
    free(spared);
    return ok;
}

bool sweep_wires(Sweep *sweep, Bounder bounder, Wire *wires, size_t count, Error *error) {
    sweep->bounder = bounder;
    sweep->stage = sweep->circuit->stage_count;
    return bound_wires(sweep, wires, count, error);
}
