#include "search/loose/apart.h"

#include "passes/proof/lemmas.h"
#include "search/branch/tree.h"
#include "search/loose/parts.h"

#include <string.h>

// The search of one part. Its points need no replay: a wrong one only loosens the bound.
typedef struct {
    Incumbent incumbent;
    double gap;
    size_t inputs;
    double point[MOST_PART_INPUTS];
    bool found;
    Circuit circuit;
    Wire objective;
    ProofScope scope;
} PartSearch;

static void offer(Incumbent *incumbent, const double *point, double value) {
    PartSearch *search = (PartSearch *)incumbent;
    if (!(value - search->gap < incumbent->cutoff))
        return;
    incumbent->cutoff = value - search->gap;
    memcpy(search->point, point, search->inputs * sizeof *point);
    search->found = true;
}

// `wires` has each variable's output.
static Wire add_row(Circuit *circuit, const RowTerm *terms, size_t count, const Wire *wires,
                    double bias) {
    Wire *operands = NEW(&circuit->arena, Wire, count);
    double *weights = NEW(&circuit->arena, double, count);
    for (size_t k = 0; k < count && !circuit->arena.exhausted; k++) {
        operands[k] = wires[terms[k].variable];
        weights[k] = terms[k].weight;
    }
    return circuit->arena.exhausted ? 0 : circuit_add_sum(circuit, operands, weights, count, bias);
}

static void add_neuron(Circuit *circuit, const SparseGoal *sparse, uint32_t variable, Wire *wires) {
    const SparseRow *row = &sparse->rows[variable];
    const Circuit *whole = sparse->bounds->circuit;
    for (size_t k = 0; k < row->count; k++)
        if (row->terms[k].variable >= sparse->inputs)
            circuit_end_stage(circuit);
    Wire pre = add_row(circuit, row->terms, row->count, wires, 0);
    circuit_set_bias(
        circuit, pre,
        range_round_out((Range){row->constant - row->error, row->constant + row->error}));
    circuit_assume(circuit, pre, sparse->ranges[variable]);
    wires[variable] = circuit_add_relu(circuit, pre);
    if (!circuit->prover)
        return;
    WireName unit = whole->names[whole->neurons[sparse->neurons[variable]].out];
    circuit_name(circuit, pre, variable_name(sparse, variable));
    circuit_name_unit(circuit, wires[variable], unit.operand, unit.left);
}

// In a proof, a ReLU may be the hinge of a leaky unit, with this other slope.
static double leak_of(const SparseGoal *sparse, uint32_t variable) {
    const Circuit *whole = sparse->bounds->circuit;
    return variable < sparse->inputs
               ? 0
               : whole->names[whole->neurons[sparse->neurons[variable]].out].left;
}

static Name define_sum(const SparseGoal *sparse, const RowTerm *terms, size_t count) {
    const Circuit *whole = sparse->bounds->circuit;
    Trace *root = &whole->prover->root;
    for (const RowTerm *term = terms; term < terms + count; term++) {
        WireName name = variable_name(sparse, term->variable);
        double left = leak_of(sparse, term->variable);
        trace_entry(root, name.value,
                    term->variable < sparse->inputs ? ENTRY_MULTIPLIER : ENTRY_SLOPE,
                    term->weight / (1 - left));
        trace_multiplier(root, name, -left * term->weight / (1 - left));
    }
    return prover_define(whole->prover);
}

static bool build_circuit(PartSearch *search, const SparseGoal *sparse, const LoosePart *part,
                          Wire *wires, Error *error) {
    Circuit *circuit = &search->circuit;
    size_t count = part->support.count + part->term_count;
    RowTerm *terms = NEW(&circuit->arena, RowTerm, count);
    TRY(arena_ok(&circuit->arena, error));
    circuit->sums_keep_bounds = true;
    for (size_t k = 0; k < part->support.count; k++) {
        uint32_t input = part->support.inputs[k];
        terms[k] = (RowTerm){input, part->prices[k]};
        wires[input] = circuit_add_input(circuit, sparse->ranges[input]);
        circuit_name(circuit, wires[input], variable_name(sparse, input));
    }
    circuit_end_layer(circuit, NULL);
    for (size_t n = 0; n < part->neuron_count; n++)
        add_neuron(circuit, sparse, part->neurons[n], wires);
    memcpy(terms + part->support.count, part->terms, part->term_count * sizeof *terms);
    double size = 0;
    double leaking =
        0; // a checker counts the rounding of a leaky unit here, and not in the goal's row
    for (size_t k = 0; k < count; k++) {
        double term = fabs(terms[k].weight) * range_magnitude(sparse->ranges[terms[k].variable]);
        double left = circuit->prover ? leak_of(sparse, terms[k].variable) : 0;
        size += term;
        leaking += term * fabs(left / (1 - left)) * sparse->goals->error / sparse->goals->size;
    }
    search->objective = add_row(circuit, terms, count, wires, 0);
    circuit_set_bias(circuit, search->objective, (Range){-leaking, leaking});
    circuit_assume(circuit, search->objective,
                   (Range){-2 * (size + leaking), 2 * (size + leaking)});
    if (circuit->prover)
        circuit_name(circuit, search->objective,
                     (WireName){define_sum(sparse, terms, count), .sign = 1});
    return circuit_finish(circuit, 0, error);
}

// Finds a bound that is at most the cutoff.
static bool run_tree(PartSearch *search, const Job *job, double *bound, Error *error) {
    Arena arena = {0};
    CircuitBounds bounds;
    Sweep sweep = {0};
    Brancher brancher = {0};
    Tree tree = tree_new((Goal){&search->objective, 1, 1, .incumbent = &search->incumbent},
                         -INFINITY, NEURON_FRONTIER_BYTES);
    bool ok = circuit_bounds_open(&bounds, &search->circuit, job, &arena, error) &&
              sweep_open(&sweep, &bounds, job, 1, error) &&
              brancher_open(&brancher, &sweep, 0, 1, error) &&
              tree_run(&tree, &brancher, (Turn){INFINITY, PART_WORK}, job, error);
    *bound = lesser(tree_bound(&tree), search->incumbent.cutoff);
    search->scope = tree.scope;
    tree_free(&tree);
    brancher_close(&brancher);
    sweep_close(&sweep);
    arena_free(&arena);
    return ok;
}

typedef struct {
    Parts parts;
    Job job;
    Error *error;
    Wire *wires;         // per variable
    Trace bounds, total; // of a proof: those on the parts, and the sum of all
} Decomposition;

// With a prover, it must reach the part's bound less the gap. Without, it seeks the least value.
static bool bound_part(Decomposition *all, LoosePart *part, double gap) {
    Prover *prover = all->bounds.prover;
    double start = part->bound;
    if (!prover)
        part_best_point(&all->parts, part, &start);
    PartSearch search = {
        {start - gap, offer, NULL}, gap, part->support.count, .circuit.prover = prover};
    bool ok = build_circuit(&search, all->parts.sparse, part, all->wires, all->error) &&
              run_tree(&search, &all->job, &part->bound, all->error);
    if (search.found)
        part_add_point(&all->parts, part, search.point);
    if (ok && prover) {
        WireName name = search.circuit.names[search.objective];
        part->bound = part->bound == search.incumbent.cutoff ? part->bound : -INFINITY;
        trace_refute_below(&all->bounds, name, part->bound, search.scope);
        trace_multiplier(&all->total, name, -1);
    }
    circuit_free(&search.circuit);
    return ok;
}

// Each may give up the same share of `margin`. The result is a bound on the wire.
static bool bound_parts(Decomposition *all, double *margin) {
    double gap = PART_GAP_SHARE * *margin / (double)all->parts.count;
    *margin = parts_remainder(&all->parts);
    for (LoosePart *part = all->parts.parts; part < all->parts.parts + all->parts.count; part++) {
        TRY(bound_part(all, part, gap));
        *margin += part->bound;
    }
    return arena_ok(&all->parts.arena, all->error);
}

// The points in hand give the prices. The trees then give true bounds, and the points that were
// lacking.
static bool find_margin(Decomposition *all, double *margin) {
    Parts *parts = &all->parts;
    for (int round = 0; round < PRICING_ROUNDS && *margin <= 0 && !job_expired(&all->job);
         round++) {
        parts_tune_prices(parts, round ? LATER_PRICE_STEP : FIRST_PRICE_STEP, &all->job);
        TRY(arena_ok(&parts->arena, all->error));
        *margin = parts_remainder(parts);
        for (const LoosePart *part = parts->parts; part < parts->parts + parts->count; part++) {
            double least = 0;
            part_best_point(parts, part, &least);
            *margin += least;
        }
        if (!(*margin > 0))
            return true;
        TRY(bound_parts(all, margin));
    }
    return true;
}

static bool prove_margin(Decomposition *all, double *margin, ProofScope *scope) {
    const SparseGoal *sparse = all->parts.sparse;
    all->bounds.prover = all->total.prover = sparse->bounds->circuit->prover;
    trace_enter(&all->bounds, *scope = proof_new_scope(all->bounds.prover));
    trace_row_lines(&all->total, sparse);
    trace_begin_sum(&all->total);
    trace_multiplier(&all->total, wire_name(sparse->bounds, *sparse->wires), 1);
    TRY(bound_parts(all, margin));
    trace_end_list(&all->total);
    trace_take_over(&all->bounds, &all->total);
    trace_leave_for(&all->bounds, 0);
    return true;
}

bool solve_apart(const SparseGoal *sparse, const Job *job, bool *refuted, ProofScope *scope,
                 Error *error) {
    Decomposition all = {.job = job_alone(job), .error = error};
    double margin = 0;
    parts_find(&all.parts, sparse);
    all.wires = NEW(&all.parts.arena, Wire, sparse->count);
    bool ok =
        arena_ok(&all.parts.arena, error) && (!all.parts.count || find_margin(&all, &margin)) &&
        (!(margin > 0) || !sparse->bounds->circuit->prover || prove_margin(&all, &margin, scope));
    *refuted = ok && margin > 0;
    trace_free(&all.bounds);
    trace_free(&all.total);
    arena_free(&all.parts.arena);
    return ok;
}
