// The order of a pass, and its way through weighted sums.
#include "checker/pass.h"

#include <string.h>

// Operands whose coefficients fit the registers together.
enum { COLUMNS_AT_ONCE = 4 };

bool pass_reserve(BackwardPass *pass, CheckState *state) {
    const Graph *graph = state->wiring->graph;
    Arena *arena = &state->arena;
    BlockLayout largest = graph_largest_block(graph);
    *pass = (BackwardPass){
        .state = state,
        .coefficients = NEW(arena, Coefficient, graph->element_count),
        .waiting = NEW(arena, uint64_t, graph->element_count / 64 + 1),
        .tuned_at = NEW(arena, uint32_t, state->wiring->statement->name_count),
        .offsets =
            NEW(arena, CurveOffset, graph_find(graph, OP_CURVE) ? 2 * graph->element_count : 0),
        .rows = NEW(arena, Lanes, largest.most_outputs),
        .row_weights = NEW(arena, uint32_t, largest.most_outputs),
        .columns = NEW(arena, Tap, largest.most_inputs),
        .rooms = NEW(arena, Range, graph->variable_count[ROLE_INPUT]),
        .low = NEW(arena, double, largest.most_inputs),
        .minus_high = NEW(arena, double, largest.most_inputs),
    };
    return arena_ok(arena, &state->error);
}

void pass_add_multiple(BackwardPass *pass, int lane, Element value, double multiplier) {
    Coefficient *coefficient = pass_coefficient(pass, value);
    coefficient->low.at[lane] += multiplier;
    coefficient->minus_high.at[lane] -= multiplier;
}

bool pass_tune(BackwardPass *pass, int lane, ProofEntry entry) {
    CheckState *state = pass->state;
    const DrawnSlopes *drawn = drawn_slopes(state, entry.name);
    const Node *node = statement_reader(state->wiring->statement, entry.name);
    Element index = entry.name - first_operand(state, node);
    if (!drawn || node->kind != OP_ACTIVATION || index >= node->size ||
        node->place >= state->enclosed)
        return FAIL(&state->error,
                    "value %u is no operand of an activation that has lines and a range",
                    entry.name);
    pass_coefficient(pass, node->first + index); // a shift counts even where that is zero
    if (!pass->tuned_at[entry.name]) {
        pass->tuned = arena_grow(&state->arena, pass->tuned, &pass->tuned_capacity,
                                 pass->tuned_count + 1, sizeof *pass->tuned);
        TRY(arena_ok(&state->arena, &state->error));
        TunedSlopes *added = &pass->tuned[pass->tuned_count++];
        added->name = entry.name;
        FOR_LANES(l) {
            added->below.at[l] = drawn->below;
            added->above.at[l] = drawn->above;
            added->shift.at[l] = 0;
        }
        pass->tuned_at[entry.name] = (uint32_t)pass->tuned_count;
    }
    TunedSlopes *tuned = &pass->tuned[pass->tuned_at[entry.name] - 1];
    if (entry.kind == ENTRY_SHIFT)
        tuned->shift.at[lane] += entry.number;
    else
        tuned->below.at[lane] = tuned->above.at[lane] = entry.number;
    return true;
}

// Takes a value's coefficient as the low end of its enclosure, and pays for that and for the
// value's noise. An overflow in either end leaves the constant at −∞ or NaN. Returns whether any is
// nonzero.
INLINED bool take(BackwardPass *pass, Element value, Lanes *c) {
    Coefficient *enclosure = &pass->coefficients[value];
    double depth = greater(-pass->state->lower[value], 0);
    double noise = pass->state->noise[value];
    int64_t any = 0;
    pass->waiting[value / 64] &= ~((uint64_t)1 << (value % 64));
#pragma omp simd reduction(| : any)
    for (int l = 0; l < LANES; l++) {
        double low = c->at[l] = enclosure->low.at[l];
        pass->constant.at[l] += (low + enclosure->minus_high.at[l]) * depth + -fabs(low) * noise;
        enclosure->low.at[l] = enclosure->minus_high.at[l] = 0;
        any |= low != 0;
    }
    return any;
}

// A ReLU that is zero and has no lines needs no coefficient.
INLINED bool is_dead(const CheckState *state, Element value) {
    const Node *node = wiring_node(state->wiring, value);
    Element index = value - node->first;
    return node->kind == OP_ACTIVATION && node->activation.kind == ACTIVATION_RELU &&
           state->upper[state->wiring->original[node->activation.source + index]] <= 0 &&
           !drawn_slopes(state, first_operand(state, node) + index);
}

// The high end of a coefficient counts for nothing on a value that is never negative.
INLINED void add_columns(BackwardPass *pass, const double *weights, size_t rows, const Tap *columns,
                         int count, bool needs_high) {
    Lanes low[COLUMNS_AT_ONCE];
    Lanes minus_high[COLUMNS_AT_ONCE];
#pragma GCC unroll 4
    for (int t = 0; t < count; t++)
        FOR_LANES(l) {
            low[t].at[l] = minus_high[t].at[l] = 0;
        }
    for (size_t r = 0; r < rows; r++) {
#pragma GCC unroll 4
        for (int t = 0; t < count; t++) {
            double weight = weights[pass->row_weights[r] + columns[t].weight];
            FOR_LANES(l) {
                low[t].at[l] += weight * pass->rows[r].at[l];
                minus_high[t].at[l] += needs_high ? -weight * pass->rows[r].at[l] : 0;
            }
        }
    }
#pragma GCC unroll 4
    for (int t = 0; t < count; t++) {
        Coefficient *sum = pass_coefficient(pass, columns[t].element);
        FOR_LANES(l) {
            sum->low.at[l] += low[t].at[l];
            sum->minus_high.at[l] += minus_high[t].at[l];
        }
    }
}

// A lone sum goes along the rows of weights.
INLINED void add_rows(BackwardPass *pass, const double *weights, size_t rows, size_t columns) {
    size_t span = 0;
    for (size_t k = 0; k < columns; k++)
        span = pass->columns[k].weight < span ? span : pass->columns[k].weight + 1;
    double *low = memset(pass->low, 0, span * sizeof *low);
    double *minus_high = memset(pass->minus_high, 0, span * sizeof *minus_high);
    for (size_t r = 0; r < rows; r++) {
        const double *row = weights + pass->row_weights[r];
        double c = pass->rows[r].at[0];
#pragma omp simd
        for (size_t k = 0; k < span; k++) {
            low[k] += c * row[k];
            minus_high[k] += -c * row[k];
        }
    }
    for (const Tap *column = pass->columns; column < pass->columns + columns; column++) {
        Coefficient *sum = pass_coefficient(pass, column->element);
        sum->low.at[0] += low[column->weight];
        sum->minus_high.at[0] += minus_high[column->weight];
    }
}

INLINED void through_block(BackwardPass *pass, const Node *node, const Block *block) {
    size_t rows = 0;
    for (const Tap *at = block->outputs; at < block->outputs + block->output_count; at++) {
        Lanes *c = &pass->rows[rows];
        if (!(pass->waiting[at->element / 64] >> (at->element % 64) & 1U) ||
            !take(pass, at->element, c))
            continue;
        double bias = pass->state->wiring->biases[at->element];
        FOR_LANES(l) {
            pass->constant.at[l] += c->at[l] * bias;
        }
        pass->row_weights[rows++] = at->weight;
    }
    size_t columns = 0;
    bool needs_high = false;
    for (const Tap *at = block->inputs; rows && at < block->inputs + block->input_count; at++) {
        pass->columns[columns] = *at;
        columns += !is_dead(pass->state, at->element);
        needs_high |= pass->state->lower[at->element] < 0;
    }
    if (pass->lanes == 1 && node->kind != OP_AFFINE) {
        add_rows(pass, block->weights, rows, columns);
        return;
    }
    size_t k = 0;
    for (; k + COLUMNS_AT_ONCE <= columns; k += COLUMNS_AT_ONCE)
        if (needs_high)
            add_columns(pass, block->weights, rows, pass->columns + k, COLUMNS_AT_ONCE, true);
        else
            add_columns(pass, block->weights, rows, pass->columns + k, COLUMNS_AT_ONCE, false);
    for (; k < columns; k++)
        add_columns(pass, block->weights, rows, pass->columns + k, 1, true);
}

static void end_at(BackwardPass *pass, Element value, const Lanes *c) {
    PassEnd *ends = arena_grow(&pass->state->arena, pass->ends, &pass->end_capacity,
                               pass->end_count + 1, sizeof *ends);
    if (ends) {
        pass->ends = ends;
        ends[pass->end_count++] = (PassEnd){*c, value};
    }
}

INLINED void through_value(BackwardPass *pass, Element value) {
    const Wiring *wiring = pass->state->wiring;
    const Node *node = wiring_node(wiring, value);
    Lanes c;
    const DrawnSlopes *drawn =
        node->kind == OP_ACTIVATION || node->kind == OP_CURVE
            ? drawn_slopes(pass->state, first_operand(pass->state, node) + value - node->first)
            : NULL;
    if (node_is_linear(node))
        through_block(pass, node, &wiring->blocks[wiring->block_of[value]]);
    else if (!take(pass, value, &c) && !pass->tuned_count)
        return;
    else if (drawn && drawn->difference >= 0)
        relax_twin(pass, value, drawn, &c);
    else if (node->kind == OP_ACTIVATION)
        relax_activation(pass, node, value - node->first, &c);
    else if (node->kind == OP_CURVE)
        relax_curve(pass, node, value - node->first, &c);
    else if (node->kind == OP_PRODUCT)
        relax_products(pass, node, value - node->first, &c);
    else
        end_at(pass, value, &c);
}

// Every reader of a value has a higher number, so its coefficient is whole when its turn comes.
VECTORIZED static void through_graph(BackwardPass *pass) {
    for (size_t word = pass->state->wiring->graph->element_count / 64 + 1; word-- > 0;)
        while (pass->waiting[word])
            through_value(pass,
                          (Element)(64 * word + 63 - (size_t)__builtin_clzll(pass->waiting[word])));
}

bool pass_run(BackwardPass *pass) {
    pass->constant = (Lanes){{0}};
    pass->end_count = 0;
    through_graph(pass);
    for (; pass->tuned_count > 0; pass->tuned_count--)
        pass->tuned_at[pass->tuned[pass->tuned_count - 1].name] = 0;
    return arena_ok(&pass->state->arena, &pass->state->error);
}
