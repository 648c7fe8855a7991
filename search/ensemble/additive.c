#include "search/ensemble/additive.h"

#include "ir/operator.h"

typedef struct {
    const Bounds *bounds;
    Scratch scratch;
    Inexact *factors; // per element
    Inexact constant;
} Substitution;

static void through_layer(Substitution *state, const Node *node) {
    const Operator *op = node_operator(node);
    Block *block = &state->scratch.block;
    for (size_t b = 0, count = op->layout(node).count; b < count; b++) {
        op->block(node, b, block);
        for (const Tap *out = block->outputs; out < block->outputs + block->output_count; out++) {
            Inexact factor = state->factors[out->element];
            if (inexact_greatest_size(factor) == 0)
                continue;
            size_t index = out->element - node->first;
            RowSum bias = node_bias_row(node, index);
            RowSum terms = block_row(block, *out, state->bounds->lower, state->bounds->upper);
            RowSum row = row_join(&bias, &terms);
            Inexact shift = {op->bias(node, index), row_error(&row, &node->rounding)};
            state->constant = inexact_add(state->constant, inexact_multiply(factor, shift));
            for (const Tap *in = block->inputs; in < block->inputs + block->input_count; in++) {
                Inexact weight = {block->weights[out->weight + in->weight], 0};
                state->factors[in->element] =
                    inexact_add(state->factors[in->element], inexact_multiply(factor, weight));
            }
        }
    }
}

// Keeps the node's coefficients, and pays for their errors and its own.
static void stop_at(Substitution *state, const Node *node, double *coefficients) {
    const Bounds *bounds = state->bounds;
    bool rounds = node->kind == OP_ENSEMBLE && node->rounding.run.format;
    if (rounds)
        ensemble_tally(node, bounds->lower, bounds->upper, state->scratch.tallies);
    for (size_t i = 0, e = node->first; i < node->size; i++, e++) {
        Inexact factor = state->factors[e];
        double own = rounds ? row_error(&state->scratch.tallies[i].row, &node->rounding) : 0;
        double error =
            add_up(multiply_up(factor.error, greater(-bounds->lower[e], bounds->upper[e])),
                   multiply_up(fabs(factor.value), own));
        coefficients[e] = factor.value;
        state->constant.error = add_up(state->constant.error, error);
    }
}

static bool substitute(const Space *space, const Expression *expression, double sign,
                       Arena *scratch, AdditiveRow *row, bool *additive, Error *error) {
    const Graph *graph = space->graph;
    Substitution state = {&space->bounds, .factors = NEW(scratch, Inexact, graph->element_count),
                          .constant = {sign * expression->constant, expression->constant_error}};
    TRY(scratch_reserve(graph, scratch, &state.scratch, error));
    for (const Term *term = expression->terms; term < expression->terms + expression->count;
         term++) {
        Inexact *factor = &state.factors[term_element(graph, term)];
        *factor = inexact_add(
            *factor, inexact_relative(sign * term->coefficient, expression->relative_error));
    }
    for (size_t n = graph->node_count; n-- > 0;) {
        const Node *node = &graph->nodes[n];
        bool matters = false;
        for (Element e = node->first; e < node->first + node->size; e++)
            matters |= inexact_greatest_size(state.factors[e]) != 0;
        if (matters && node_is_linear(node))
            through_layer(&state, node);
        else if (matters && (node->kind == OP_INPUT || node->kind == OP_ENSEMBLE))
            stop_at(&state, node, row->coefficients);
        else
            *additive &= !matters;
    }
    row->constant = state.constant;
    return (isfinite(state.constant.value + state.constant.error) &&
            all_finite(row->coefficients, graph->element_count)) ||
           FAIL(error, "the query's coefficients overflow");
}

bool additive_row(const Space *space, const Expression *expression, double sign, Arena *arena,
                  AdditiveRow *row, bool *additive, Error *error) {
    *row = (AdditiveRow){.coefficients = NEW(arena, double, space->graph->element_count)};
    Arena scratch = {0};
    bool ok = arena_ok(arena, error) &&
              substitute(space, expression, sign, &scratch, row, additive, error);
    arena_free(&scratch);
    return ok;
}

bool additive_element(const Space *space, Element element, double sign, Arena *arena,
                      AdditiveRow *row, Error *error) {
    Graph graph = *space->graph;
    graph.variables[ROLE_HIDDEN] = &element;
    Space view = *space;
    view.graph = &graph;
    Expression expression = {&(Term){ROLE_HIDDEN, 0, 1}, .count = 1};
    return additive_row(&view, &expression, sign, arena, row, &(bool){true}, error);
}
