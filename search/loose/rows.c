#include "search/loose/rows.h"

#include "passes/proof/lemmas.h"

// Gives a checker room, beside what a row's own use rounds.
#define ROW_ROOM 1e-12

typedef struct {
    SparseGoal *sparse;
    Cone *cone;
    uint32_t *variable_of; // per neuron
    RowTerm *terms;
    size_t total;
} RowBuilder;

static SparseRow take_row(RowBuilder *builder, int lane, double constant, double error) {
    const Cone *cone = builder->cone;
    SparseGoal *sparse = builder->sparse;
    SparseRow row = {.constant = constant, .size = fabs(constant)};
    for (size_t k = 0; k < cone->input_count + cone->neuron_count; k++) {
        const ConeNeuron *neuron =
            k < cone->input_count ? NULL : &cone->neurons[k - cone->input_count];
        RowTerm term = {neuron ? builder->variable_of[neuron->neuron] : cone->inputs[k].weight,
                        cone->slots[neuron ? neuron->out : cone->inputs[k].element].at[lane]};
        if (term.weight == 0)
            continue;
        builder->terms[row.count++] = term;
        row.size += fabs(term.weight) * range_magnitude(sparse->ranges[term.variable]);
    }
    row.terms = COPY(&sparse->arena, RowTerm, builder->terms, row.count);
    row.error = error + (ROW_ROOM + 4 * sum_error(row.count)) * (row.size + error);
    builder->total += row.count;
    return row;
}

static void take_rows(RowBuilder *builder, const Wire *wires, size_t count, SparseRow *rows) {
    Slot slots[LANES];
    Lanes constant;
    Lanes error;
    crown_cone(builder->cone, builder->sparse->bounds->ranges, wires, count, slots);
    cone_linearize(builder->cone, slots, count, &constant, &error);
    for (int l = 0; l < (int)count; l++)
        rows[l] = take_row(builder, l, constant.at[l], error.at[l]);
}

// Returns false as soon as the rows prove too long.
static bool take_neurons(RowBuilder *builder) {
    SparseGoal *sparse = builder->sparse;
    double most = lesser(MOST_FAN_IN, (double)sparse->inputs / INPUTS_PER_FAN_IN) *
                  (double)(sparse->count - sparse->inputs);
    for (size_t first = sparse->inputs; first < sparse->count; first += LANES) {
        Wire wires[LANES];
        size_t count = sparse->count - first < LANES ? sparse->count - first : LANES;
        for (size_t k = 0; k < count; k++)
            wires[k] = sparse->bounds->circuit->neurons[sparse->neurons[first + k]].pre;
        take_rows(builder, wires, count, sparse->rows + first);
        TRY((double)builder->total <= most);
    }
    return true;
}

bool sparse_goal_build(SparseGoal *sparse, Brancher *brancher, const Goal *goal) {
    const Circuit *circuit = brancher->circuit;
    Cone *cone = brancher->cone;
    Arena *arena = &sparse->arena;
    *sparse =
        (SparseGoal){.bounds = brancher->root, circuit->input_count, .goal_count = goal->count};
    if (circuit->stairs_count || circuit->smooth_count || circuit->twin_count || circuit->ball)
        return true;
    cone_of_wires(cone, brancher->root->ranges, goal->wires, goal->count);
    size_t count = circuit->input_count + cone->neuron_count;
    sparse->neurons = NEW(arena, uint32_t, count);
    sparse->ranges = NEW(arena, Range, count);
    sparse->rows = NEW(arena, SparseRow, count);
    sparse->wires = COPY(arena, Wire, goal->wires, goal->count);
    sparse->goals = NEW(arena, SparseRow, goal->count);
    RowBuilder builder = {sparse, cone, NEW(arena, uint32_t, circuit->neuron_count),
                          NEW(arena, RowTerm, count), 0};
    TRY(arena_ok(arena, brancher->error));
    for (uint32_t v = 0; v < count; v++) {
        sparse->neurons[v] = v < sparse->inputs ? 0 : cone->neurons[count - 1 - v].neuron;
        sparse->ranges[v] =
            v < sparse->inputs ? brancher->root_box[v] : brancher->root->ranges[sparse->neurons[v]];
        if (v >= sparse->inputs)
            builder.variable_of[sparse->neurons[v]] = v;
    }
    sparse->count = count;
    bool is_loose = count > sparse->inputs && take_neurons(&builder);
    for (size_t k = 0; is_loose && k < goal->count; k++)
        take_rows(&builder, goal->wires + k, 1, sparse->goals + k);
    sparse->count = is_loose ? count : 0;
    return arena_ok(arena, brancher->error);
}

WireName variable_name(const SparseGoal *sparse, uint32_t variable) {
    return variable < sparse->inputs
               ? wire_name(sparse->bounds, variable)
               : operand_name(sparse->bounds->circuit, sparse->neurons[variable]);
}

void trace_row_lines(Trace *trace, const SparseGoal *sparse) {
    trace_integer(trace, STEP_LINES);
    for (size_t v = sparse->inputs; v < sparse->count; v++)
        trace_neuron_slopes(trace, sparse->bounds->circuit, sparse->neurons[v], 0, 0);
    trace_end_list(trace);
}
