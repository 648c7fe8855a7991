#include "checker/pairs/signs.h"

#include "ir/operator.h"

// What a rise of an element may do to the sum.
typedef enum { RAISES = 1, LOWERS = 2, EITHER = 3 } Effect;

static unsigned effect_of(Inexact weight) {
    return (weight.value > -weight.error ? RAISES : 0U) |
           (weight.value < weight.error ? LOWERS : 0U);
}

static unsigned chain(unsigned a, unsigned b) {
    return (a & b ? RAISES : 0U) |
           ((a & RAISES && b & LOWERS) || (a & LOWERS && b & RAISES) ? LOWERS : 0U);
}

static unsigned unit_effect(const Node *node, size_t index) {
    if (node->kind == OP_ACTIVATION)
        return RAISES | (node->activation.kind == ACTIVATION_LEAKY
                             ? effect_of(stored_weight(&node->rounding.stored,
                                                       node->activation.slopes[index]))
                             : 0U);
    CurveKind kind = node->curve.kind;
    bool rises = kind == CURVE_SIGMOID || kind == CURVE_TANH || kind == CURVE_ERF ||
                 kind == CURVE_SOFTPLUS || kind == CURVE_EXP || kind == CURVE_LOG ||
                 kind == CURVE_SQRT || (kind == CURVE_ELU && node->curve.a >= 0);
    return rises ? RAISES : EITHER;
}

static void through_blocks(const Node *node, Block *block, uint8_t *effects) {
    const Operator *op = node_operator(node);
    for (size_t b = 0, count = op->layout(node).count; b < count; b++) {
        op->block(node, b, block);
        for (const Tap *out = block->outputs; out < block->outputs + block->output_count; out++)
            for (size_t k = 0; effects[out->element] && k < block->input_count; k++) {
                Inexact weight = stored_weight(
                    &node->rounding.stored, block->weights[out->weight + block->inputs[k].weight]);
                effects[block->inputs[k].element] |=
                    chain(effects[out->element], effect_of(weight));
            }
    }
}

static void through_units(const Node *node, uint8_t *effects) {
    Reads reads = node_operator(node)->reads(node);
    bool is_elementwise = node->kind == OP_ACTIVATION || node->kind == OP_CURVE;
    bool matters = false;
    for (size_t i = 0; i < node->size; i++) {
        matters |= effects[node->first + i] != 0;
        if (is_elementwise)
            effects[reads.first + i] |= chain(effects[node->first + i], unit_effect(node, i));
    }
    for (size_t k = 0; matters && !is_elementwise && k < reads.count; k++)
        effects[reads_at(reads, k)] = EITHER;
}

bool signs_settle(const Graph *graph, const Expression *sum, signed char *moves, Error *error) {
    Arena arena = {0};
    Block block;
    uint8_t *effects = NEW(&arena, uint8_t, graph->element_count);
    bool ok = block_reserve(graph, &arena, &block, error);
    for (size_t k = 0; ok && k < sum->count; k++)
        effects[term_element(graph, &sum->terms[k])] |=
            effect_of((Inexact){sum->terms[k].coefficient, 0});
    for (size_t n = graph->node_count; ok && n-- > 0;)
        if (node_is_linear(&graph->nodes[n]))
            through_blocks(&graph->nodes[n], &block, effects);
        else
            through_units(&graph->nodes[n], effects);
    for (size_t i = 0; ok && i < graph->variable_count[ROLE_INPUT]; i++)
        if (!(effects[graph->variables[ROLE_INPUT][i]] & (moves[i] > 0 ? LOWERS : RAISES)))
            moves[i] = 0;
    arena_free(&arena);
    return ok;
}
