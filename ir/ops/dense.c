#include "ir/operator.h"

static bool well_formed(const Node *node) {
    const Dense *dense = &node->dense;
    return node->size == dense->batch * dense->rows && all_finite(dense->bias, dense->rows) &&
           all_finite(dense->weights, dense->rows * dense->columns);
}

static Reads reads(const Node *node) {
    return (Reads){.first = node->dense.source, .count = node->dense.batch * node->dense.columns};
}

static bool redirect(Node *node, const Element *map, Arena *arena) {
    (void)arena;
    node->dense.source = map[node->dense.source];
    return true;
}

static BlockLayout layout(const Node *node) {
    return (BlockLayout){node->dense.batch, node->dense.rows, node->dense.columns};
}

static void fill_block(const Node *node, size_t index, Block *block) {
    const Dense *dense = &node->dense;
    block->weights = dense->weights;
    block->output_count = dense->rows;
    block->input_count = dense->columns;
    for (size_t r = 0; r < dense->rows; r++)
        block->outputs[r] =
            (Tap){(Element)(node->first + index * dense->rows + r), (uint32_t)(r * dense->columns)};
    for (size_t c = 0; c < dense->columns; c++)
        block->inputs[c] =
            (Tap){(Element)(dense->source + index * dense->columns + c), (uint32_t)c};
}

static size_t bias_index(const Node *node, size_t index) {
    return index % node->dense.rows;
}

static double bias(const Node *node, size_t index) {
    return node->dense.bias[bias_index(node, index)];
}

const Operator DENSE_OPERATOR = {
    .name = "dense",
    .well_formed = well_formed,
    .reads = reads,
    .redirect = redirect,
    .layout = layout,
    .block = fill_block,
    .bias = bias,
    .bias_index = bias_index,
};
