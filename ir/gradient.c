#include "ir/gradient.h"

#include "ir/curves/curve.h"
#include "ir/operator.h"
#include "ir/units/unit.h"

static void through_blocks(const Node *node, Block *block, double *gradient) {
    const Operator *op = node_operator(node);
    for (size_t b = 0, count = op->layout(node).count; b < count; b++) {
        op->block(node, b, block);
        for (const Tap *out = block->outputs; out < block->outputs + block->output_count; out++) {
            double factor = gradient[out->element];
            for (size_t k = 0; factor != 0 && k < block->input_count; k++)
                gradient[block->inputs[k].element] +=
                    factor * block->weights[out->weight + block->inputs[k].weight];
        }
    }
}

static void through_maxima(const Node *node, const double *values, double *gradient) {
    const Max *max = &node->max;
    for (size_t i = 0; i < node->size; i++) {
        uint32_t winner = max->starts[i];
        while (winner + 1 < max->starts[i + 1] &&
               values[max->candidates[winner]] != values[node->first + i])
            winner++;
        gradient[max->candidates[winner]] += gradient[node->first + i];
    }
}

static void through_selections(const Node *node, const double *values, double *gradient) {
    for (size_t i = 0; i < node->size; i++) {
        const Element *at = node->select.operands + 3 * i;
        gradient[at[values[at[0]] > 0.5 ? 1 : 2]] += gradient[node->first + i];
        gradient[at[0]] += gradient[node->first + i] * (values[at[1]] - values[at[2]]);
    }
}

// An endless staircase passes the gradient straight through. A step passes more of it the nearer
// its operand is to the riser, beside the layer's typical distance.
static void through_stairs(const Node *node, const double *values, double softness,
                           double *gradient) {
    const double *x = values + node->activation.source;
    double height = unit_value(node, 0, INFINITY) - unit_value(node, 0, -INFINITY);
    double width = FLT_MIN;
    for (size_t i = 0; i < node->size; i++)
        width += softness * fabs(x[i]) / (double)node->size;
    for (size_t i = 0; i < node->size; i++) {
        double damping = 1 + x[i] / width * (x[i] / width);
        gradient[node->activation.source + i] +=
            gradient[node->first + i] *
            (isinf(height) ? 1 : height / (2 * width * damping * damping));
    }
}

static void through_units(const Node *node, const double *values, double *gradient) {
    for (Element i = 0, x = node->activation.source; i < node->size; i++, x++)
        gradient[x] += gradient[node->first + i] * unit_derivative(node, i, values[x]);
}

static void through_curves(const Node *node, const double *values, double *gradient) {
    for (Element i = 0, x = node->curve.source; i < node->size; i++, x++) {
        double slope = curve_at(&node->curve, values[x]).slope;
        gradient[x] += isfinite(slope) ? gradient[node->first + i] * slope : 0;
    }
}

static void through_products(const Node *node, const double *values, double *gradient) {
    const Element *at = node->product.operands;
    for (Element e = node->first; e < node->first + node->size; e++)
        for (size_t k = 0; k < node->product.terms; k++, at += 2) {
            double b = values[at[1]];
            gradient[at[0]] += gradient[e] * (node->product.divides ? 1 / b : b);
            gradient[at[1]] +=
                gradient[e] * (node->product.divides ? -values[e] / b : values[at[0]]);
        }
}

bool graph_backpropagate(const Graph *graph, const double *values, double softness,
                         double *gradient, Error *error) {
    if (!graph_is_network(graph))
        return FAIL(error, "only a network of layers has gradients");
    Arena arena = {0};
    Scratch scratch;
    bool ok = scratch_reserve(graph, &arena, &scratch, error);
    for (size_t n = graph->node_count; ok && n-- > 0;) {
        const Node *node = &graph->nodes[n];
        if (node->kind == OP_CONV)
            conv_backward(node, &scratch.panel, gradient);
        else if (node_is_linear(node))
            through_blocks(node, &scratch.block, gradient);
        else if (node->kind == OP_MAX)
            through_maxima(node, values, gradient);
        else if (node->kind == OP_SELECT)
            through_selections(node, values, gradient);
        else if (node->kind == OP_CURVE)
            through_curves(node, values, gradient);
        else if (node->kind == OP_PRODUCT)
            through_products(node, values, gradient);
        else if (node_is_staircase(node))
            through_stairs(node, values, softness, gradient);
        else if (node->kind == OP_ACTIVATION)
            through_units(node, values, gradient);
    }
    arena_free(&arena);
    return ok;
}
