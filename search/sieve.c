#include "search/sieve.h"

#include "passes/bounds/intervals.h"
#include "passes/bounds/smooth/tuning.h"
#include "passes/bounds/translate.h"
#include "passes/proof/relaxation.h"

#include <stdatomic.h>
#include <string.h>

typedef struct {
    Wire wires[SIEVE_WIRES]; // the first of those that it keeps from being positive
    size_t wire_count;
    size_t waiting, spent; // boxes
    bool refuted;
    ProofScope scope;
} SievedCase;

typedef struct {
    const Cases *cases;
    const Box *region;
    const Job *job;
    Translation translation;
    CircuitBounds bounds;
    SievedCase *items;
    size_t generators;
    atomic_size_t next, refuted, abandoned, processed;
} BoxSieve;

enum { STACKED_BOXES = 32 * LANES };

// One thread's stack of boxes. All those of a case are on one.
typedef struct {
    Arena arena;
    Cone cone;
    LaneRelaxation relaxation;
    Box box;
    Trace trace;
    SievedCase **owners;
    ProofScope scopes[STACKED_BOXES]; // per box
    Range *sides;                     // per box and input wire
    size_t count;
} SieveStack;

static Range *box_at(const SieveStack *stack, size_t place) {
    return stack->sides + place * stack->cone.circuit->input_count;
}

static bool push_case(BoxSieve *sieve, SieveStack *stack, size_t index) {
    const Graph *graph = sieve->translation.graph;
    Error ignored;
    TRY(cases_box(sieve->cases, index, sieve->region, &stack->box, &ignored));
    if (stack->box.empty || !sieve->items[index].wire_count)
        return true;
    Range *sides = box_at(stack, stack->count);
    for (size_t i = 0; i < stack->box.size; i++) {
        Wire wire = sieve->translation.wire_of[graph->variables[ROLE_INPUT][i]];
        if (wire != NO_WIRE)
            sides[wire] = box_as_run(graph, &stack->box, i);
    }
    if (stack->trace.prover)
        stack->scopes[stack->count] = sieve->items[index].scope =
            proof_new_scope(stack->trace.prover);
    stack->owners[stack->count++] = &sieve->items[index];
    sieve->items[index].waiting = 1;
    return true;
}

// Sets `closed` for the boxes from `first` to the top.
static void bound_boxes(const BoxSieve *sieve, SieveStack *stack, size_t first, bool *closed) {
    Cone *cone = &stack->cone;
    LaneRelaxation *relaxation = &stack->relaxation;
    SievedCase *const *owners = stack->owners + first;
    int lanes = (int)(stack->count - first);
    cone_begin(cone, sieve->bounds.ranges);
    for (int l = 0; l < lanes; l++)
        for (size_t k = 0; k < owners[l]->wire_count; k++)
            cone_need(cone, owners[l]->wires[k]);
    cone_finish(cone);
    relaxation_open(relaxation,
                    sieve->generators < cone->input_count ? sieve->generators : cone->input_count);
    relaxation_begin(relaxation, lanes);
    for (int l = 0; l < lanes; l++)
        for (const Tap *input = cone->inputs; input < cone->inputs + cone->input_count; input++)
            relaxation_narrow(relaxation, l, input->element,
                              box_at(stack, first + (size_t)l)[input->weight]);
    relaxation_draw(relaxation);
    memcpy(relaxation->scopes, stack->scopes + first, (size_t)lanes * sizeof(ProofScope));
    relaxation_prove_ranges(relaxation);
    for (size_t k = 0; k < SIEVE_WIRES; k++) {
        Restriction wires[LANES];
        bool any = false;
        for (int l = 0; l < lanes; l++) {
            bool has_wire = k < owners[l]->wire_count;
            wires[l] = (Restriction){has_wire ? cone->slot_of[owners[l]->wires[k]] : ZERO_SLOT, 1,
                                     .multiplier = 1};
            relaxation->restrictions[l] = (Restrictions){&wires[l], 1};
            closed[l] |=
                relaxation->empty.at[l] != 0 || lane_range(relaxation, wires[l].slot, l).lower > 0;
            any |= has_wire && !closed[l];
        }
        Lagrangian lagrangian = any ? lagrangian_of(relaxation) : (Lagrangian){0};
        for (int l = 0; l < lanes; l++) {
            if (relaxation->trace && !closed[l] && lagrangian.least.at[l] > 0) {
                trace_enter(relaxation->trace, relaxation->scopes[l]);
                relaxation_trace_sum(relaxation, l);
                trace_end_list(relaxation->trace);
                trace_leave(relaxation->trace);
            }
            closed[l] |= lagrangian.least.at[l] > 0;
        }
    }
}

// Halves the side that is widest for the region. Both halves go on top.
static bool halve(const BoxSieve *sieve, SieveStack *stack, SievedCase *owner, const Range *sides,
                  ProofScope scope) {
    size_t inputs = stack->cone.circuit->input_count;
    size_t best = 0;
    double widest = 0;
    for (Wire input = 0; input < inputs; input++) {
        Range whole = wire_range(&sieve->bounds, input);
        double share = range_is_point(sides[input]) ? 0
                                                    : (sides[input].upper - sides[input].lower) /
                                                          (whole.upper - whole.lower);
        best = share > widest ? input : best;
        widest = greater(share, widest);
    }
    TRY(widest > 0 && stack->count + 2 <= STACKED_BOXES && owner->spent < SIEVE_BOXES);
    double middle = range_middle(sides[best]);
    trace_enter(&stack->trace, scope);
    trace_split(&stack->trace, wire_name(&sieve->bounds, (Wire)best).value, (Cut){middle, middle},
                stack->scopes + stack->count);
    for (int half = 0; half < 2; half++) {
        Range *part = memcpy(box_at(stack, stack->count), sides, inputs * sizeof *sides);
        *(half ? &part[best].lower : &part[best].upper) = middle;
        stack->owners[stack->count++] = owner;
    }
    owner->waiting++;
    return true;
}

static void sieve_batch(BoxSieve *sieve, SieveStack *stack) {
    size_t lanes = stack->count < LANES ? stack->count : LANES;
    size_t first = stack->count - lanes;
    bool closed[LANES] = {0};
    bound_boxes(sieve, stack, first, closed);
    sieve->processed += lanes;
    // The batch moves past the stack's end, to make room for its halves.
    SievedCase *owners[LANES];
    memcpy(owners, stack->owners + first, lanes * sizeof(SievedCase *));
    memcpy(box_at(stack, STACKED_BOXES), box_at(stack, first),
           lanes * stack->cone.circuit->input_count * sizeof(Range));
    stack->count = first;
    for (size_t l = 0; l < lanes; l++) {
        SievedCase *owner = owners[l];
        if (owner->spent++ > SIEVE_BOXES)
            continue;
        if (closed[l]) {
            sieve->refuted += owner->refuted = --owner->waiting == 0;
        } else if (!halve(sieve, stack, owner, box_at(stack, STACKED_BOXES + l),
                          stack->relaxation.scopes[l])) {
            owner->spent = SIEVE_BOXES + 1;
            sieve->abandoned++;
        }
    }
}

// A failure only leaves cases to the search.
static void sieve_on_thread(void *shared, int thread) {
    BoxSieve *sieve = shared;
    SieveStack stack = {.trace.prover = sieve->translation.circuit.prover};
    Error ignored;
    cone_reserve(&stack.cone, &sieve->bounds, &stack.arena);
    relaxation_reserve(&stack.relaxation, &stack.cone, &stack.trace, sieve->generators,
                       &stack.arena);
    stack.owners = NEW(&stack.arena, SievedCase *, STACKED_BOXES);
    stack.sides =
        NEW(&stack.arena, Range, (STACKED_BOXES + LANES) * stack.cone.circuit->input_count);
    bool ok = box_unbounded(&stack.box, sieve->region->size, &stack.arena, &ignored);
    while (ok && !job_expired(sieve->job) &&
           sieve->abandoned <= SIEVE_PATIENCE + sieve->refuted / SIEVE_PATIENCE) {
        for (size_t index;
             ok && stack.count < LANES && (index = sieve->next++) < sieve->cases->count;)
            ok = push_case(sieve, &stack, index);
        if (!stack.count)
            break;
        sieve_batch(sieve, &stack);
        if (thread == 0)
            job_report(sieve->job, (Progress){"crown", sieve->refuted, sieve->cases->count, 0, NAN,
                                              NAN, sieve->cases->count - sieve->refuted});
    }
    arena_free(&stack.arena);
    trace_free(&stack.trace);
}

// The most inputs that vary in any of a few cases; 0 unless they have boxes of their own.
static bool count_generators(BoxSieve *sieve, Arena *arena, Error *error) {
    Box box;
    bool narrows = true;
    TRY(box_unbounded(&box, sieve->region->size, arena, error));
    for (size_t sample = 0; sample < LANES; sample++) {
        size_t varying = 0;
        bool differs = false;
        TRY(cases_box(sieve->cases, sample * sieve->cases->count / LANES, sieve->region, &box,
                      error));
        for (size_t i = 0; i < box.size; i++) {
            varying += !range_is_point((Range){box.lower[i], box.upper[i]});
            differs |=
                box.lower[i] != sieve->region->lower[i] || box.upper[i] != sieve->region->upper[i];
        }
        narrows &= differs;
        sieve->generators = varying > sieve->generators ? varying : sieve->generators;
    }
    sieve->generators = !narrows ? 0 : sieve->generators ? sieve->generators : 1;
    return true;
}

static void translate_case(BoxSieve *sieve, size_t index) {
    const Cases *cases = sieve->cases;
    const Case *own = &cases->items[index];
    SievedCase *item = &sieve->items[index];
    for (size_t k = 0; k < own->count + cases->shared_count && item->wire_count + 2 <= SIEVE_WIRES;
         k++) {
        const Formula *formula =
            cases->formulas[k < own->count ? own->conjuncts[k] : k - own->count];
        if (formula_is_comparison(formula) && !formula_is_input_bound(formula))
            item->wire_count +=
                translate_conjunct(&sieve->translation, formula, item->wires + item->wire_count);
    }
}

static bool run_sieve(BoxSieve *sieve, const Problem *problem, Cases *cases, Arena *arena,
                      Error *error) {
    TRY(count_generators(sieve, arena, error));
    if (!sieve->generators || sieve->generators > SIEVE_GENERATORS)
        return true;
    sieve->items = NEW(arena, SievedCase, cases->count);
    TRY(arena_ok(arena, error) &&
        translate_graph(&sieve->translation, problem, &problem->bounds, error));
    for (size_t index = 0; index < cases->count; index++)
        translate_case(sieve, index);
    TRY(circuit_finish(&sieve->translation.circuit, 0, error) &&
        circuit_bounds_open(&sieve->bounds, &sieve->translation.circuit, sieve->job, arena, error));
    job_share(sieve->job, sieve_on_thread, sieve);
    size_t kept = 0;
    for (size_t index = 0; index < cases->count; index++)
        if (!sieve->items[index].refuted)
            cases->items[kept++] = cases->items[index];
        else if (problem->prover)
            prover_refute_cases(problem->prover, &cases->items[index].number, 1,
                                sieve->items[index].scope);
    cases->count = kept;
    return true;
}

bool sieve_cases(const Problem *problem, Cases *cases, const Box *region, const Job *job,
                 size_t *processed, Error *error) {
    if (cases->count < SIEVE_CASES || problem->bounds.empty || !graph_is_network(&problem->graph) ||
        graph_products(&problem->graph) >= LARGE_NETWORK)
        return true;
    BoxSieve sieve = {cases, region, .job = job};
    Arena arena = {0};
    bool ok = run_sieve(&sieve, problem, cases, &arena, error);
    *processed += sieve.processed;
    circuit_free(&sieve.translation.circuit);
    arena_free(&arena);
    return ok;
}
