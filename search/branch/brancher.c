#include "search/branch/brancher.h"

#include "search/branch/proof.h"
#include "support/rounding.h"

#include <stdlib.h>
#include <string.h>

bool brancher_open(Brancher *brancher, const Sweep *sweep, int thread, size_t most_wires,
                   Error *error) {
    const Circuit *circuit = sweep->circuit;
    Workspace *workspace = &sweep->workspaces[thread];
    *brancher = (Brancher){.circuit = circuit,
                           .root = sweep->bounds,
                           .root_box = sweep->box,
                           .cone = &workspace->cone,
                           .ascent = &workspace->ascent,
                           .error = &workspace->error,
                           .trace = &workspace->trace,
                           .claims.prover = circuit->prover,
                           .relaxation = &workspace->relaxation};
    Arena *arena = &brancher->arena;
    size_t inputs = circuit->input_count;
    size_t neurons = circuit->neuron_count;
    brancher->unstable = NEW(arena, uint32_t, neurons);
    brancher->domain = (Domain){.box = NEW(arena, Range, inputs),
                                .ranges = NEW(arena, Range, neurons),
                                .guarded = NEW(arena, bool, neurons)};
    brancher->slots = NEW(arena, Slot, most_wires);
    brancher->scratch = NEW(arena, double, inputs + most_wires);
    brancher->point = NEW(arena, double, inputs);
    brancher->influence = NEW(arena, float, inputs <= MOST_SPLIT_INPUTS ? neurons * inputs : 0);
    TRY(arena_ok(arena, error));
    for (uint32_t n = 0; n < neurons; n++)
        if (neuron_is_unstable(&circuit->neurons[n], brancher->root->ranges[n]) &&
            !sweep->ignored[n])
            brancher->unstable[brancher->unstable_count++] = n;
    brancher_reset_domain(brancher);
    return true;
}

void brancher_close(Brancher *brancher) {
    arena_free(&brancher->arena);
    simplex_free(&brancher->simplex);
    trace_free(&brancher->claims);
    solver_free(brancher->solver);
    *brancher = (Brancher){0};
}

Subproblem *brancher_add_child(Brancher *brancher, SubproblemKind kind, size_t bytes,
                               double bound) {
    Subproblem *child = malloc(bytes);
    if (!child) {
        (void)FAIL_MEMORY(brancher->error);
        return NULL;
    }
    *child = (Subproblem){kind, bound, bytes, .next = brancher->children};
    return brancher->children = child;
}

bool brancher_split_or_give_up(Brancher *brancher, double bound, double value) {
    if (brancher_closes(brancher, bound))
        return true;
    DomainSplit split = split_of_discrete_input(brancher);
    brancher->domain.bound = bound;
    if (split.kind)
        return brancher_store_domain(brancher, split);
    Incumbent *incumbent = brancher->goal->incumbent;
    brancher->unresolved = lesser(bound, brancher->unresolved);
    value = isfinite(value) ? value : 0;
    if (incumbent->obstruct)
        incumbent->obstruct(incumbent, (Obstacle){value, greater(value - bound, 0)});
    return true;
}

void brancher_reset_domain(Brancher *brancher) {
    const Circuit *circuit = brancher->circuit;
    Domain *domain = &brancher->domain;
    memcpy(domain->box, brancher->root_box, circuit->input_count * sizeof(Range));
    memcpy(domain->ranges, brancher->root->ranges, circuit->neuron_count * sizeof(Range));
    memset(domain->guarded, 0, circuit->neuron_count);
    domain->bound = -INFINITY;
}

// The box, then the unstable neurons' ranges, then their guards.
typedef struct {
    Subproblem head;
    DomainSplit split;
    Range ranges[];
} StoredDomain;

DomainSplit split_of_input(const Brancher *brancher, Wire input, double near) {
    const InputSet *set = input_set(brancher->circuit, input);
    Cut cut = {near, near};
    bool parts = !set || set_cut(set, brancher->domain.box[input], near, &cut) || !set->whole;
    return (DomainSplit){parts ? SPLIT_INPUT : SPLIT_NOTHING, input, cut};
}

DomainSplit split_of_neuron(const Brancher *brancher, uint32_t neuron, double near) {
    const Unit *stairs = brancher->circuit->neurons[neuron].stairs;
    Cut cut = {0, 0};
    bool parts = !stairs || stairs_cut(stairs, brancher->domain.ranges[neuron], near, &cut);
    return (DomainSplit){parts ? SPLIT_NEURON : SPLIT_NOTHING, neuron, cut};
}

DomainSplit split_of_discrete_input(const Brancher *brancher) {
    const Cone *cone = brancher->cone;
    for (const Tap *input = cone->inputs; input < cone->inputs + cone->input_count; input++) {
        Range side = brancher->domain.box[input->weight];
        const InputSet *set = input_set(brancher->circuit, input->weight);
        Cut cut;
        if (set && set_cut(set, side, range_middle(side), &cut))
            return (DomainSplit){SPLIT_INPUT, input->weight, cut};
    }
    return (DomainSplit){0};
}

double input_excess(const Brancher *brancher, Wire input, double value) {
    const InputSet *set = input_set(brancher->circuit, input);
    Range side = brancher->domain.box[input];
    Cut cut;
    if (!set || !set_cut(set, side, value, &cut))
        return 0;
    double share = lesser(value - cut.below, cut.above - value) / (cut.above - cut.below);
    return share > WHOLE_TOLERANCE ? share : 0;
}

double stairs_excess(const Neuron *neuron, Range range, double v, double error, double y) {
    double reach = error + RISER_TOLERANCE * range_magnitude(range);
    Range levels = stairs_levels(neuron->stairs, (Range){v - reach, v + reach});
    double excess = greater(y - levels.lower, levels.upper - y);
    return excess > WHOLE_TOLERANCE ? excess : 0;
}

// Staircases on one wire, such as x > 0 and x < 0, are split together.
static void take_side(Brancher *brancher, DomainSplit split, bool upper) {
    Domain *domain = &brancher->domain;
    Range side = {upper ? split.cut.above : -INFINITY, upper ? INFINITY : split.cut.below};
    if (split.kind == SPLIT_INPUT) {
        domain->box[split.index] = range_narrow(domain->box[split.index], side);
        return;
    }
    const Neuron *neurons = brancher->circuit->neurons;
    for (size_t k = 0; k < brancher->unstable_count; k++) {
        uint32_t n = brancher->unstable[k];
        if (n == split.index || (neurons[n].stairs && neurons[split.index].stairs &&
                                 neurons[n].pre == neurons[split.index].pre)) {
            domain->ranges[n] = range_narrow(domain->ranges[n], side);
            domain->guarded[n] = true;
        }
    }
}

bool brancher_load_domain(Brancher *brancher, const Subproblem *stored, int side) {
    DomainSplit split = ((const StoredDomain *)stored)->split;
    TRY(side < (split.kind == SPLIT_NOTHING ? 1 : 2));
    Domain *domain = &brancher->domain;
    const Range *box = ((const StoredDomain *)stored)->ranges;
    const Range *ranges = box + brancher->circuit->input_count;
    const bool *guarded = (const bool *)(ranges + brancher->unstable_count);
    memcpy(domain->box, box, brancher->circuit->input_count * sizeof(Range));
    for (size_t k = 0; k < brancher->unstable_count; k++) {
        domain->ranges[brancher->unstable[k]] = ranges[k];
        domain->guarded[brancher->unstable[k]] = guarded[k];
    }
    domain->bound = stored->bound;
    trace_leave(brancher->trace);
    trace_enter(brancher->trace, stored->scopes[side]);
    if (split.kind != SPLIT_NOTHING)
        take_side(brancher, split, side);
    return true;
}

bool brancher_store_domain(Brancher *brancher, DomainSplit split) {
    const Domain *domain = &brancher->domain;
    size_t inputs = brancher->circuit->input_count;
    size_t bytes = sizeof(StoredDomain) + (inputs + brancher->unstable_count) * sizeof(Range) +
                   brancher->unstable_count * sizeof(bool);
    StoredDomain *stored =
        (StoredDomain *)brancher_add_child(brancher, SUBPROBLEM_DOMAIN, bytes, domain->bound);
    TRY(stored);
    stored->split = split;
    brancher_split_scope(brancher, split, stored->head.scopes);
    Range *ranges = stored->ranges + inputs;
    bool *guarded = (bool *)(ranges + brancher->unstable_count);
    memcpy(stored->ranges, domain->box, inputs * sizeof(Range));
    for (size_t k = 0; k < brancher->unstable_count; k++) {
        ranges[k] = domain->ranges[brancher->unstable[k]];
        guarded[k] = domain->guarded[brancher->unstable[k]];
    }
    return true;
}
