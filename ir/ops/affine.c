#include "ir/operator.h"

static bool well_formed(const Node *node) {
    const Affine *affine = &node->affine;
    for (size_t i = 0; i < node->size; i++)
        TRY(affine->starts[i] <= affine->starts[i + 1]);
    return affine->starts[0] == 0 && all_finite(affine->bias, node->size) &&
           all_finite(affine->weights, affine->starts[node->size]);
}

static Reads reads(const Node *node) {
    return (Reads){.list = node->affine.sources, .count = node->affine.starts[node->size]};
}

static bool redirect(Node *node, const Element *map, Arena *arena) {
    return redirect_list(&node->affine.sources, reads(node).count, map, arena);
}

// A block is one row.
static BlockLayout layout(const Node *node) {
    size_t longest = 0;
    for (size_t i = 0; i < node->size; i++) {
        size_t length = node->affine.starts[i + 1] - node->affine.starts[i];
        longest = length > longest ? length : longest;
    }
    return (BlockLayout){node->size, 1, longest};
}

static void fill_block(const Node *node, size_t index, Block *block) {
    const Affine *affine = &node->affine;
    uint32_t start = affine->starts[index];
    block->weights = affine->weights;
    block->output_count = 1;
    block->outputs[0] = (Tap){(Element)(node->first + index), start};
    block->input_count = affine->starts[index + 1] - start;
    for (uint32_t k = 0; k < block->input_count; k++)
        block->inputs[k] = (Tap){affine->sources[start + k], k};
}

static size_t bias_index(const Node *node, size_t index) {
    (void)node;
    return index;
}

static double bias(const Node *node, size_t index) {
    return node->affine.bias[bias_index(node, index)];
}

const Operator AFFINE_OPERATOR = {
    .name = "affine",
    .well_formed = well_formed,
    .reads = reads,
    .redirect = redirect,
    .layout = layout,
    .block = fill_block,
    .bias = bias,
    .bias_index = bias_index,
};
