#include "ir/equal.h"

#include "ir/operator.h"

#include <string.h>

static bool same_bytes(const void *a, const void *b, size_t bytes) {
    return a && b ? memcmp(a, b, bytes) == 0 : a == b;
}

#define SAME(field) (a->field == b->field)
#define SAME_LIST(field, count) same_bytes(a->field, b->field, (count) * sizeof *a->field)

static bool same_rounding(const Rounding *a, const Rounding *b, size_t biases) {
    return SAME(stored.relative) && SAME(stored.absolute) && SAME_LIST(stored.biases, biases) &&
           SAME_LIST(stored.refinements, biases) && SAME(run.format) && SAME(run.products) &&
           SAME(run.bias_additions) && SAME(run.fused_additions) && SAME(run.absorbs) &&
           SAME_LIST(run.bias_sizes, biases) && SAME(run.late_scale) && SAME(run.early_gain);
}

static bool same_window(const Window *a, const Window *b) {
    size_t rank = (size_t)a->rank;
    return SAME(rank) && SAME(transposed) && SAME_LIST(input, rank) && SAME_LIST(output, rank) &&
           SAME_LIST(kernel, rank) && SAME_LIST(stride, rank) && SAME_LIST(dilation, rank) &&
           SAME_LIST(pad_begin, rank);
}

static bool same_conv(const Conv *a, const Conv *b) {
    size_t weights = a->out_channels * (a->in_channels / a->groups) *
                     window_volume(&a->window, a->window.kernel);
    return SAME(batch) && SAME(groups) && SAME(in_channels) && SAME(out_channels) &&
           same_window(&a->window, &b->window) && SAME_LIST(weights, weights) &&
           SAME_LIST(bias, a->out_channels);
}

static bool same_tree_node(const Trees *a, const Trees *b, size_t n) {
    TRY(SAME(nodes[n].kind) && SAME(nodes[n].first) && SAME(nodes[n].count));
    const TreeNode *node = &a->nodes[n];
    for (uint32_t k = node->first; k < node->first + node->count; k++)
        TRY(node->kind == TREE_SPLIT ? SAME(cuts[k])
                                     : SAME(votes[k].output) && SAME(votes[k].value));
    return node->kind != TREE_SPLIT || (SAME(nodes[n].feature) && SAME(nodes[n].second));
}

static bool same_trees(const Trees *a, const Trees *b) {
    TRY(SAME(count) && SAME(feature_count) && SAME(table_width) && SAME_LIST(roots, a->count + 1) &&
        SAME_LIST(types, a->feature_count));
    for (size_t n = 0; n < a->roots[a->count]; n++)
        TRY(same_tree_node(a, b, n));
    return true;
}

// Of nodes that agree in kind, size and operands.
static bool same_attributes(const Node *a, const Node *b) {
    switch (a->kind) {
    case OP_INPUT:
        return SAME_LIST(whole, a->size);
    case OP_DENSE:
        return SAME(dense.rows) && SAME(dense.columns) && SAME_LIST(dense.bias, a->dense.rows) &&
               SAME_LIST(dense.weights, a->dense.rows * a->dense.columns);
    case OP_CONV:
        return same_conv(&a->conv, &b->conv);
    case OP_AFFINE:
        return SAME_LIST(affine.starts, a->size + 1) && SAME_LIST(affine.bias, a->size) &&
               SAME_LIST(affine.weights, a->affine.starts[a->size]);
    case OP_ACTIVATION:
        return SAME(activation.kind) && SAME(activation.low) && SAME(activation.high) &&
               SAME_LIST(activation.slopes, a->size);
    case OP_MAX:
        return SAME_LIST(max.starts, a->size + 1);
    case OP_PRODUCT:
        return SAME(product.divides);
    case OP_ENSEMBLE:
        return same_trees(a->ensemble.trees, b->ensemble.trees);
    case OP_CURVE:
        return SAME(curve.kind) && SAME(curve.a) && SAME(curve.b) && SAME(curve.never_positive);
    default:
        return a->kind == OP_SELECT;
    }
}

static bool same_reads(const Reads *a, const Reads *b) {
    return SAME(count) && SAME(first) && SAME_LIST(list, a->count);
}

bool nodes_are_alike(const Node *a, const Node *b) {
    TRY(SAME(kind) && SAME(size));
    const Operator *op = node_operator(a);
    size_t biases = op->bias_index ? op->bias_index(a, a->size - 1) + 1 : 0;
    return op->reads(a).count == op->reads(b).count && same_attributes(a, b) &&
           same_rounding(&a->rounding, &b->rounding, biases);
}

static bool same_node(const Node *a, const Node *b) {
    Reads reads[] = {node_operator(a)->reads(a), node_operator(b)->reads(b)};
    return same_reads(&reads[0], &reads[1]) && nodes_are_alike(a, b);
}

bool graphs_are_equal(const Graph *a, const Graph *b) {
    TRY(SAME(node_count));
    for (size_t n = 0; n < a->node_count; n++)
        TRY(same_node(&a->nodes[n], &b->nodes[n]));
    for (Role role = 0; role < ROLE_COUNT; role++)
        TRY(SAME(variable_count[role]) && SAME_LIST(variables[role], a->variable_count[role]));
    return true;
}

bool units_are_alike(const Node *a, Element of_a, const Node *b, Element of_b) {
    TRY(SAME(kind));
    if (a->kind == OP_CURVE)
        return same_attributes(a, b);
    TRY(a->kind == OP_ACTIVATION && SAME(activation.kind));
    return a->activation.kind == ACTIVATION_RELU ||
           (a->activation.kind == ACTIVATION_LEAKY &&
            a->activation.slopes[of_a - a->first] == b->activation.slopes[of_b - b->first]);
}
