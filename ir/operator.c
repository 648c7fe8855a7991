#include "ir/operator.h"

#include "ir/kernels/row_lanes.h"

#include "support/rounding.h"

const Operator *node_operator(const Node *node) {
    static const Operator *const operators[OP_KIND_COUNT] = {
        [OP_INPUT] = &INPUT_OPERATOR,
        [OP_DENSE] = &DENSE_OPERATOR,
        [OP_CONV] = &CONV_OPERATOR,
        [OP_AFFINE] = &AFFINE_OPERATOR,
        [OP_ACTIVATION] = &ACTIVATION_OPERATOR,
        [OP_MAX] = &MAX_OPERATOR,
        [OP_SELECT] = &SELECT_OPERATOR,
        [OP_CURVE] = &CURVE_OPERATOR,
        [OP_PRODUCT] = &PRODUCT_OPERATOR,
        [OP_ENSEMBLE] = &ENSEMBLE_OPERATOR,
        [OP_LINK] = &LINK_OPERATOR,
        [OP_LABEL] = &LABEL_OPERATOR,
        [OP_UNSUPPORTED] = &UNSUPPORTED_OPERATOR,
    };
    return operators[node->kind];
}

double graph_products(const Graph *graph) {
    double products = 0;
    for (const Node *node = graph->nodes; node < graph->nodes + graph->node_count; node++)
        if (node_is_linear(node)) {
            BlockLayout layout = node_operator(node)->layout(node);
            double blocks = (double)layout.count;
            // Each input meets each weight at most once, however far the stride spreads them.
            if (node->kind == OP_CONV && node->conv.window.transposed)
                blocks = (double)(node->conv.batch * node->conv.groups *
                                  window_volume(&node->conv.window, node->conv.window.input));
            products += blocks * (double)(layout.most_outputs * layout.most_inputs);
        }
    return products;
}

BlockLayout graph_largest_block(const Graph *graph) {
    size_t outputs = 0;
    size_t inputs = 0;
    for (const Node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        if (!node_is_linear(node))
            continue;
        BlockLayout layout = node_operator(node)->layout(node);
        outputs = layout.most_outputs > outputs ? layout.most_outputs : outputs;
        inputs = layout.most_inputs > inputs ? layout.most_inputs : inputs;
    }
    return (BlockLayout){1, outputs, inputs};
}

bool block_reserve(const Graph *graph, Arena *arena, Block *block, Error *error) {
    BlockLayout largest = graph_largest_block(graph);
    *block = (Block){.outputs = NEW(arena, Tap, largest.most_outputs),
                     .inputs = NEW(arena, Tap, largest.most_inputs)};
    return arena_ok(arena, error);
}

bool scratch_reserve(const Graph *graph, Arena *arena, Scratch *scratch, Error *error) {
    size_t outputs = 0;
    for (const Node *node = graph->nodes; node < graph->nodes + graph->node_count; node++)
        outputs = node->kind == OP_ENSEMBLE && node->size > outputs ? node->size : outputs;
    scratch->tallies = NEW(arena, Tally, outputs);
    panel_reserve(graph, arena, &scratch->panel);
    return block_reserve(graph, arena, &scratch->block, error);
}

static double evaluate_row(const Block *block, Tap output, double bias, const double *values) {
    const double *weights = block->weights + output.weight;
    double sum = bias;
    for (const Tap *input = block->inputs; input < block->inputs + block->input_count; input++)
        sum += weights[input->weight] * values[input->element];
    return sum;
}

void node_evaluate(const Node *node, Scratch *scratch, double *values) {
    const Operator *op = node_operator(node);
    Block *block = &scratch->block;
    if (op->evaluate)
        op->evaluate(node, values);
    if (node->kind == OP_CONV)
        conv_forward(node, &scratch->panel, values);
    size_t blocks = op->layout && node->kind != OP_CONV ? op->layout(node).count : 0;
    for (size_t b = 0; b < blocks; b++) {
        op->block(node, b, block);
        for (size_t i = 0; i < block->output_count; i++) {
            Tap output = block->outputs[i];
            double bias = op->bias(node, output.element - node->first);
            values[output.element] = evaluate_row(block, output, bias, values);
        }
    }
}

RowSum node_bias_row(const Node *node, size_t index) {
    const Operator *op = node_operator(node);
    const Rounding *rounding = &node->rounding;
    size_t at = op->bias_index(node, index);
    double bias = op->bias(node, index);
    return row_of_bias(bias, rounding->run.bias_sizes ? rounding->run.bias_sizes[at] : fabs(bias),
                       rounding->stored.biases ? rounding->stored.biases[at] : 0);
}

Reads node_operands(const Node *node, Element index) {
    if (node->kind == OP_AFFINE)
        return (Reads){NULL, node->affine.starts[index],
                       node->affine.starts[index + 1] - node->affine.starts[index]};
    if (node->kind == OP_ENSEMBLE && !node_has_trees(node))
        return (Reads){NULL, index / (Element)node->ensemble.trees->table_width, 1};
    return node->kind == OP_ACTIVATION || node->kind == OP_CURVE
               ? (Reads){NULL, index, 1}
               : (Reads){NULL, 0, node_operator(node)->reads(node).count};
}

bool node_row_copies(const Node *node, size_t index, double weight) {
    TRY(weight == 1 && rounding_is_plain(&node->rounding));
    RowSum bias = node_bias_row(node, index);
    return bias.count == 0 && bias.bias_error == 0;
}

RowSum block_row(const Block *block, Tap output, const double *lower, const double *upper) {
    const double *weights = block->weights + output.weight;
    size_t whole = block->input_count / ROW_LANES * ROW_LANES;
    RowSum row =
        whole ? row_of_taps(weights, (Taps){block->inputs, whole}, lower, upper) : (RowSum){0};
    for (const Tap *input = block->inputs + whole; input < block->inputs + block->input_count;
         input++)
        row_add_term(&row, weights[input->weight], lower[input->element], upper[input->element]);
    return row;
}

// Rounding is monotone, so no execution passes a corner whose sum is exact. A weight with a
// relative error keeps its sign, which is enough where the corner is zero.
bool block_exact_end(const Node *node, const Block *block, Tap output, const double *lower,
                     const double *upper, double side, double *end) {
    const Rounding *rounding = &node->rounding;
    const FloatFormat *format =
        rounding->run.format ? rounding->run.format : float_format(FLOAT_64);
    RowSum bias = node_bias_row(node, output.element - node->first);
    ExactSum sum = {0};
    TRY(rounding->stored.absolute == 0 && bias.bias_error == 0 &&
        exact_sum_add(&sum, format, 1, bias.positive) &&
        exact_sum_add(&sum, format, -1, bias.negative));
    for (const Tap *tap = block->inputs; tap < block->inputs + block->input_count; tap++) {
        double weight = block->weights[output.weight + tap->weight];
        const double *corner = side * weight > 0 ? upper : lower;
        TRY(exact_sum_add(&sum, format, weight, corner[tap->element]));
    }
    *end = sum.value;
    return sum.size == 0 || rounding_is_plain(rounding);
}

static bool narrow(const Node *node, const RowSum *bias, const RowSum *terms, double *lower,
                   double *upper) {
    RowSum row = row_join(bias, terms);
    double error = row_error(&row, &node->rounding);
    double low = 0;
    double high = 0;
    row_enclose(&row, error, &low, &high);
    *lower = greater(low, *lower);
    *upper = lesser(high, *upper);
    return row_stays_finite(&row, &node->rounding);
}

static bool enclose_conv(const Node *node, Panel *panel, double *lower, double *upper) {
    bool finite = true;
    for (size_t index = 0, count = panel_count(node); index < count; index++) {
        panel_aim(node, index, panel);
        panel_gather_bounds(panel, lower, upper);
        for (size_t r = 0; r < panel->rows; r++) {
            RowSum bias = node_bias_row(node, panel_output(panel, r, 0) - node->first);
            RowSum terms[LANES];
            panel_rows(panel, r, terms);
            for (int l = 0; l < panel->width; l++) {
                Element output = panel_output(panel, r, l);
                finite &= narrow(node, &bias, &terms[l], &lower[output], &upper[output]);
            }
        }
    }
    return finite;
}

static bool enclose_ensemble(const Node *node, Tally *tallies, double *lower, double *upper) {
    bool finite = true;
    ensemble_tally(node, lower, upper, tallies);
    for (size_t i = 0, e = node->first; i < node->size; i++, e++)
        finite &= narrow(node, &(RowSum){0}, &tallies[i].row, &lower[e], &upper[e]);
    return finite;
}

bool node_enclose(const Node *node, Scratch *scratch, double *lower, double *upper) {
    if (node->kind == OP_ENSEMBLE)
        return enclose_ensemble(node, scratch->tallies, lower, upper);
    if (node->kind == OP_CONV)
        return enclose_conv(node, &scratch->panel, lower, upper);
    const Operator *op = node_operator(node);
    Block *block = &scratch->block;
    bool finite = !op->enclose || op->enclose(node, lower, upper);
    size_t blocks = op->layout ? op->layout(node).count : 0;
    for (size_t b = 0; b < blocks; b++) {
        op->block(node, b, block);
        for (const Tap *at = block->outputs; at < block->outputs + block->output_count; at++) {
            RowSum bias = node_bias_row(node, at->element - node->first);
            RowSum terms = block_row(block, *at, lower, upper);
            finite &= narrow(node, &bias, &terms, &lower[at->element], &upper[at->element]);
        }
    }
    return finite;
}

bool redirect_list(const Element **list, size_t count, const Element *map, Arena *arena) {
    Element *redirected = NEW(arena, Element, count);
    TRY(redirected);
    for (size_t k = 0; k < count; k++)
        redirected[k] = map[(*list)[k]];
    *list = redirected;
    return true;
}
