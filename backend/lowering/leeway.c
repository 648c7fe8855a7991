// An output that is only pushed down may lie above its true value, and so may whatever only raises
// it. A convex unit with that leeway needs no binary. Every true point stays in the program.
#include "backend/lowering/lowering.h"

#include <string.h>

// What a reader allows an operand that it follows with slopes from `least` to `greatest`.
static uint8_t passed_on(uint8_t leeway, double least, double greatest) {
    uint8_t mirrored = (leeway & MAY_RISE ? MAY_FALL : 0) | (leeway & MAY_FALL ? MAY_RISE : 0);
    return (greatest > 0 ? leeway : UINT8_MAX) & (least < 0 ? mirrored : UINT8_MAX);
}

static void pass_through_linear(Lowering *lowering, const Node *node) {
    const Operator *op = node_operator(node);
    Block *block = &lowering->scratch.block;
    size_t blocks = op->layout(node).count;
    for (size_t b = 0; b < blocks; b++) {
        op->block(node, b, block);
        for (const Tap *out = block->outputs; out < block->outputs + block->output_count; out++)
            for (const Tap *in = block->inputs;
                 lowering->uses[out->element] && in < block->inputs + block->input_count; in++) {
                double weight = block->weights[out->weight + in->weight];
                lowering->leeways[in->element] &=
                    passed_on(lowering->leeways[out->element], weight, weight);
            }
    }
}

static void pass_through(Lowering *lowering, const Node *node) {
    uint8_t *leeways = lowering->leeways;
    if (node_is_linear(node)) {
        pass_through_linear(lowering, node);
    } else if (node->kind == OP_MAX) {
        for (size_t i = 0; i < node->size; i++)
            for (uint32_t k = node->max.starts[i]; k < node->max.starts[i + 1]; k++)
                leeways[node->max.candidates[k]] &= leeways[node->first + i];
    } else if (node->kind == OP_ACTIVATION && !node_is_staircase(node)) {
        for (size_t i = 0; i < node->size; i++) {
            Pieces pieces = pieces_of(lowering, node, i);
            leeways[node->activation.source + i] &=
                passed_on(leeways[node->first + i], lesser(pieces.left, pieces.right),
                          greater(pieces.left, pieces.right));
        }
    } else {
        Reads reads = node_operator(node)->reads(node);
        for (size_t k = 0; k < reads.count; k++)
            leeways[reads_at(reads, k)] = 0;
    }
}

bool plan_leeways(Lowering *lowering, Error *error) {
    const Graph *graph = &lowering->problem->graph;
    const int *pushes = lowering->settings->pushes;
    lowering->leeways = NEW(&lowering->arena, uint8_t, graph->element_count);
    TRY(arena_ok(&lowering->arena, error));
    if (!pushes)
        return true;
    memset(lowering->leeways, MAY_RISE | MAY_FALL, graph->element_count);
    for (size_t j = 0; j < graph->variable_count[ROLE_OUTPUT]; j++)
        lowering->leeways[graph->variables[ROLE_OUTPUT][j]] &= pushes[j] < 0   ? MAY_RISE
                                                               : pushes[j] > 0 ? MAY_FALL
                                                                               : 0;
    for (size_t j = 0; j < graph->variable_count[ROLE_HIDDEN]; j++)
        lowering->leeways[graph->variables[ROLE_HIDDEN][j]] = 0;
    for (size_t n = graph->node_count; n-- > 0;)
        pass_through(lowering, &graph->nodes[n]);
    return true;
}
