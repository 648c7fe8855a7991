#include "passes/bounds/quanta.h"

#include "ir/units/unit.h"
#include "support/tuning.h"

static double useful(double quantum) {
    return quantum >= FINEST_QUANTUM ? lesser(quantum, 1) : 0;
}

static double quantum_of_number(double value) {
    return value == 0 ? 1 : useful(lowest_bit(value));
}

static double quantum_of_term(double weight, double quantum) {
    return weight == 0 ? 1 : useful(lowest_bit(weight) * quantum);
}

// A runtime that rounds a weight or folds a scale leaves the lattice. A copy cannot.
static double quantum_of_row(const Node *node, const Block *block, Tap output,
                             const double *quanta) {
    const Rounding *rounding = &node->rounding;
    const double *weights = block->weights + output.weight;
    RowSum bias = node_bias_row(node, output.element - node->first);
    bool copies = block->input_count == 1 && weights[block->inputs->weight] == 1 && bias.count == 0;
    if (bias.bias_error > 0 || rounding->stored.relative > 0 || rounding->stored.absolute > 0 ||
        (!copies && (rounding->run.products > 1 || rounding->run.bias_additions > 0)))
        return 0;
    double quantum = quantum_of_number(bias.lower);
    for (const Tap *tap = block->inputs; quantum > 0 && tap < block->inputs + block->input_count;
         tap++)
        quantum = lesser(quantum_of_term(weights[tap->weight], quanta[tap->element]), quantum);
    return quantum;
}

static double quantum_of_unit(const Node *node, size_t index, const double *quanta) {
    if (node_is_staircase(node))
        return 1;
    Pieces pieces = unit_all_pieces(node, index);
    if (!rounding_is_none(&node->rounding) || slope_multiplies(fabs(pieces.left)))
        return 0;
    return lesser(quanta[node->activation.source + index],
                  lesser(quantum_of_number(pieces.knot), quantum_of_number(pieces.end)));
}

static double least_quantum(const Element *elements, size_t count, const double *quanta) {
    double quantum = 1;
    for (size_t k = 0; k < count; k++)
        quantum = lesser(quanta[elements[k]], quantum);
    return quantum;
}

static double quantum_of_table(const Node *node) {
    const Trees *trees = node->ensemble.trees;
    return trees->table_width && stored_is_exact(&node->rounding.stored)
               ? useful(trees_quantum(trees))
               : 0;
}

static double quantum_of_products(const Node *node, size_t index, const double *quanta) {
    const Product *product = &node->product;
    const Element *pair = product->operands + 2 * product->terms * index;
    double quantum = !product->divides && rounding_is_plain(&node->rounding);
    for (size_t k = 0; k < product->terms; k++, pair += 2)
        quantum = lesser(useful(quanta[pair[0]] * quanta[pair[1]]), quantum);
    return quantum;
}

static double quantum_of_element(const Node *node, size_t index, const double *quanta) {
    switch (node->kind) {
    case OP_INPUT:
        return node->whole && node->whole[index];
    case OP_ACTIVATION:
        return quantum_of_unit(node, index, quanta);
    case OP_MAX:
        return least_quantum(node->max.candidates + node->max.starts[index],
                             node->max.starts[index + 1] - node->max.starts[index], quanta);
    case OP_SELECT:
        return least_quantum(node->select.operands + 3 * index + 1, 2, quanta);
    case OP_PRODUCT:
        return quantum_of_products(node, index, quanta);
    case OP_ENSEMBLE:
        return index ? quanta[node->first] : quantum_of_table(node);
    default:
        return 0;
    }
}

void quanta_snap(const Node *node, Block *scratch, Bounds *bounds) {
    const Operator *op = node_operator(node);
    double *quanta = bounds->quanta;
    for (size_t b = 0, count = node_is_linear(node) ? op->layout(node).count : 0; b < count; b++) {
        op->block(node, b, scratch);
        for (const Tap *at = scratch->outputs; at < scratch->outputs + scratch->output_count; at++)
            quanta[at->element] = quantum_of_row(node, scratch, *at, quanta);
    }
    for (size_t i = 0; !node_is_linear(node) && i < node->size; i++)
        quanta[node->first + i] = quantum_of_element(node, i, quanta);
    for (Element e = node->first; e < node->first + node->size; e++) {
        Range range = {bounds->lower[e], bounds->upper[e]};
        range = range_narrow(range, range_snap(range, quanta[e]));
        bounds->lower[e] = range.lower;
        bounds->upper[e] = range.upper;
        if (range.lower == range.upper)
            quanta[e] = quantum_of_number(range.lower);
    }
}

double expression_quantum(const Graph *graph, const Bounds *bounds, const Expression *expression) {
    double quantum = expression_is_exact(expression) ? quantum_of_number(expression->constant) : 0;
    for (const Term *term = expression->terms; term < expression->terms + expression->count; term++)
        quantum = lesser(
            quantum_of_term(term->coefficient, quantum_of(bounds, term_element(graph, term))),
            quantum);
    return quantum;
}
