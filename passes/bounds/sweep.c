#include "passes/bounds/sweep.h"

#include <math.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

// Below this many wires times products, CROWN is done before a second thread has started.
enum { WORK_PER_THREAD = 2000000 };
// The products of a gate whose intervals are worth sharing out.
enum { SHARED_GATE = 8192 };
enum { COST_SAMPLES = 3 };
// Products of a pass that take as long as planning one tap.
enum { TAP_COST = 64 };

static bool bound_by_crown(const Sweep *sweep, int thread, const Wire *wires, size_t count,
                           Range *found) {
    crown_bound(&sweep->workspaces[thread].cone, sweep->circuit->ranges, sweep->box, wires, count,
                found);
    return true;
}

static bool bound_by_ascent(const Sweep *sweep, int thread, const Wire *wires, size_t count,
                            Range *found) {
    ascent_bound(&sweep->workspaces[thread].ascent, sweep->box, wires, count, sweep->constraints,
                 sweep->constraint_count, sweep->bounder.schedule, sweep->job, found);
    return true;
}

Bounder crown_bounder(void) {
    return (Bounder){.name = "crown", .batch = WIRES_PER_PASS, .bound = bound_by_crown};
}

Bounder alpha_bounder(int steps) {
    return (Bounder){.name = "alpha",
                     .batch = WIRES_PER_PASS,
                     .bound = bound_by_ascent,
                     .schedule = {steps, 0.5F, 0.1F}};
}

bool sweep_open(Sweep *sweep, Circuit *circuit, const Job *job, size_t most_constraints,
                Error *error) {
    *sweep = (Sweep){.circuit = circuit, .job = job, .budget = INFINITY};
    sweep->box = NEW(&circuit->arena, Range, circuit->input_count);
    sweep->ignored = NEW(&circuit->arena, bool, circuit->neuron_count);
    sweep->workspaces = NEW(&circuit->arena, Workspace, (size_t)job->threads);
    TRY(arena_ok(&circuit->arena, error));
    for (Wire input = 0; input < circuit->input_count; input++)
        sweep->box[input] = circuit_range(circuit, input);
    for (int t = 0; t < job->threads; t++)
        sweep->workspaces[t].probe = circuit_add_probe(circuit);
    TRY(arena_ok(&circuit->arena, error));
    for (int t = 0; t < job->threads; t++) {
        Workspace *workspace = &sweep->workspaces[t];
        cone_reserve(&workspace->cone, circuit, &workspace->arena);
        ascent_reserve(&workspace->ascent, &workspace->cone, most_constraints, &workspace->arena);
        TRY(arena_ok(&workspace->arena, error));
    }
    return true;
}

void sweep_close(Sweep *sweep) {
    for (int t = 0; sweep->workspaces && t < sweep->job->threads; t++)
        arena_free(&sweep->workspaces[t].arena);
    sweep->workspaces = NULL;
}

// Wires to bound or, without a list, the outputs of one gate to refresh.
typedef struct {
    const Wire *wires;
    Range *found;
    size_t *starts; // of each batch of wires, and one more
    Wire first_output;
    size_t count, batch_count;
    atomic_size_t next;
} Batches;

// The threads of one sweep. A stage can take less time than starting a thread does, so they stay,
// and poll for the batches that thread 0 posts.
typedef struct {
    Sweep *sweep;
    size_t first_stage, end_stage;
    Wire *wires; // to bound instead of stages
    size_t wire_count;
    Error *error;
    bool ok;
    Batches *_Atomic posted;
    atomic_int visitors; // threads that may be holding what was posted
    atomic_int failed;   // one more than the thread
    atomic_bool dismissed;
} Team;

static void bound_batches(Team *team, Batches *batches, int thread) {
    const Sweep *sweep = team->sweep;
    while (batches->next < batches->batch_count && !team->failed && !job_expired(sweep->job)) {
        size_t batch = batches->next++;
        if (batch >= batches->batch_count)
            return;
        size_t first = batches->wires ? batches->starts[batch] : batch * LANES;
        size_t end = batches->wires ? batches->starts[batch + 1] : first + LANES;
        size_t count = (end < batches->count ? end : batches->count) - first;
        if (!batches->wires) {
            Wire wire = batches->first_output + (Wire)first;
            circuit_refresh(sweep->circuit, wire, wire + (Wire)count);
            continue;
        }
        if (!sweep->bounder.bound(sweep, thread, batches->wires + first, count,
                                  batches->found + first))
            team->failed = thread + 1;
        if (thread == 0)
            job_report(sweep->job,
                       (Progress){sweep->bounder.name, first, batches->count, 0, NAN, NAN});
    }
}

static void assist(Team *team, int thread) {
    while (!team->dismissed) {
        if (team->posted) {
            team->visitors++;
            Batches *batches = team->posted;
            if (batches)
                bound_batches(team, batches, thread);
            team->visitors--;
        }
        sched_yield();
    }
}

static void share(Team *team, Batches *batches) {
    team->posted = batches;
    bound_batches(team, batches, 0);
    team->posted = NULL;
    while (team->visitors)
        sched_yield();
}

// As `circuit_refresh`, with the rows of large gates shared out. Stale bounds are still true, so
// it may stop with the job.
static void refresh(Team *team, Wire first, Wire end) {
    Circuit *circuit = team->sweep->circuit;
    for (Wire wire = first; wire < end; wire++) {
        const WireInfo *info = &circuit->wires[wire];
        const Block *gate = info->kind == WIRE_SUM ? &circuit->gates[info->source].block : NULL;
        if (!gate || gate->output_count * gate->input_count < SHARED_GATE ||
            wire != gate->outputs->element) {
            circuit_refresh(circuit, wire, wire + 1);
            continue;
        }
        share(team, &(Batches){.first_output = wire,
                               .count = gate->output_count,
                               .batch_count = (gate->output_count + LANES - 1) / LANES});
        wire += (Wire)gate->output_count - 1;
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
        crown_cone(cone, sweep->circuit->ranges, wire, 1, &(Slot){0});
        cost += (double)count * (double)cone_cost(cone) / COST_SAMPLES;
    }
    TRY(cost <= sweep->budget);
    sweep->budget -= cost;
    return true;
}

// Bounds change only after all batches, so that the threads' timing cannot show in them.
static bool bound_wires(Team *team, Wire *wires, size_t count) {
    Circuit *circuit = team->sweep->circuit;
    Arena arena = {0};
    Batches batches = {wires, NEW(&arena, Range, count), .starts = NEW(&arena, size_t, count + 1)};
    if (!arena_ok(&arena, team->error)) {
        arena_free(&arena);
        return false;
    }
    qsort_r(wires, count, sizeof *wires, compare_wires, circuit);
    for (size_t k = 0; k < count; k++)
        if (batches.count == 0 || wires[k] != wires[batches.count - 1]) {
            batches.found[batches.count] = circuit_range(circuit, wires[k]);
            wires[batches.count++] = wires[k];
        }
    for (size_t end = 0; end < batches.count; batches.starts[++batches.batch_count] = end)
        end += batch_size(team->sweep, wires + end, batches.count - end);
    if (pay_for(team->sweep, wires, batches.count))
        share(team, &batches);
    for (size_t k = 0; k < batches.count; k++)
        circuit_narrow(circuit, wires[k], batches.found[k]);
    arena_free(&arena);
    if (team->failed)
        *team->error = team->sweep->workspaces[team->failed - 1].error;
    return !team->failed;
}

// An interval is already exact for a sum of inputs.
static bool can_gain(const Sweep *sweep, Wire wire) {
    const Circuit *circuit = sweep->circuit;
    const WireInfo *info = &circuit->wires[wire];
    if (sweep->constraint_count || info->kind == WIRE_RELU)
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
    cone_begin(cone, sweep->circuit->ranges);
    for (size_t k = 0; k < count; k++)
        cone_need(cone, wires[k]);
    cone_finish(cone);
    for (size_t n = 0; n < cone->neuron_count; n++)
        marks[cone->neurons[n].neuron] = mark;
}

void sweep_focus(Sweep *sweep, const Wire *wires, size_t count) {
    memset(sweep->ignored, true, sweep->circuit->neuron_count);
    mark_reached(sweep, wires, count, sweep->ignored, false);
}

static size_t list_targets(const Sweep *sweep, size_t stage, const bool *spared, Wire *targets) {
    const Circuit *circuit = sweep->circuit;
    size_t count = 0;
    for (size_t n = circuit_stage_start(circuit, stage); n < circuit->stage_ends[stage]; n++) {
        const Neuron *neuron = &circuit->neurons[n];
        if (spared[n] || sweep->ignored[n] ||
            !range_is_unstable(circuit_range(circuit, neuron->pre)))
            continue;
        const Wire wires[] = {neuron->pre, neuron->left, neuron->right};
        for (int k = 0; k < 3; k++)
            if (wires[k] != NO_WIRE && can_gain(sweep, wires[k]))
                targets[count++] = wires[k];
    }
    return count;
}

static bool bound_stages(Team *team) {
    Sweep *sweep = team->sweep;
    Circuit *circuit = sweep->circuit;
    Wire *targets = calloc(3 * circuit->neuron_count + 1, sizeof *targets);
    bool *spared = calloc(circuit->neuron_count + 1, sizeof *spared);
    bool ok = (targets && spared) || FAIL_MEMORY(team->error);
    // A neuron that a constraint depends on must not be settled by that constraint: with the neuron
    // folded away, the constraint would no longer imply its sign. CROWN ignores constraints.
    if (ok && sweep->bounder.bound != bound_by_crown)
        mark_reached(sweep, sweep->constraints, sweep->constraint_count, spared, true);
    Wire stale = NO_WIRE; // the first wire that has not seen the latest gains
    sweep->signs_suffice = true;
    for (size_t stage = team->first_stage;
         ok && stage < team->end_stage && !job_expired(sweep->job); stage++) {
        Wire first_out = circuit->neurons[circuit_stage_start(circuit, stage)].out;
        refresh(team, stale, first_out);
        size_t count = list_targets(sweep, stage, spared, targets);
        ok = bound_wires(team, targets, count);
        stale = count || stale != NO_WIRE ? first_out : NO_WIRE;
    }
    sweep->signs_suffice = false;
    refresh(team, stale, (Wire)circuit->wire_count);
    free(targets);
    free(spared);
    return ok;
}

static void work(void *shared, int thread) {
    Team *team = shared;
    if (thread > 0) {
        assist(team, thread);
        return;
    }
    team->ok = team->wires ? bound_wires(team, team->wires, team->wire_count) : bound_stages(team);
    team->dismissed = true;
}

static bool run_team(Team *team, Bounder bounder, size_t most_wires) {
    Sweep *sweep = team->sweep;
    sweep->bounder = bounder;
    bool light =
        most_wires <= bounder.batch || (bounder.bound == bound_by_crown &&
                                        most_wires * sweep->circuit->products < WORK_PER_THREAD);
    run_on_threads(light ? 1 : sweep->job->threads, work, team);
    return team->ok;
}

bool sweep_neurons(Sweep *sweep, Bounder bounder, size_t first, size_t end, Error *error) {
    Team team = {.sweep = sweep, .first_stage = first, .end_stage = end, .error = error};
    return run_team(&team, bounder, sweep->circuit->neuron_count);
}

bool sweep_wires(Sweep *sweep, Bounder bounder, Wire *wires, size_t count, Error *error) {
    Team team = {.sweep = sweep, .wire_count = count, .error = error};
    team.wires = wires;
    return run_team(&team, bounder, count);
}
