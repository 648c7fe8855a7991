#include "passes/bounds/strict.h"

#include "ir/units/unit.h"

void strict_sharpen(const Node *node, Block *scratch, Bounds *bounds) {
    const Operator *op = node_operator(node);
    size_t blocks = op->layout(node).count;
    for (size_t b = 0; b < blocks; b++) {
        op->block(node, b, scratch);
        for (const Tap *at = scratch->outputs; at < scratch->outputs + scratch->output_count;
             at++) {
            double *lower = &bounds->lower[at->element];
            double *upper = &bounds->upper[at->element];
            double end = 0;
            if (block_exact_end(node, scratch, *at, bounds->lower, bounds->upper, -1, &end))
                *lower = lesser(greater(end, *lower), *upper);
            if (block_exact_end(node, scratch, *at, bounds->lower, bounds->upper, 1, &end))
                *upper = greater(lesser(end, *upper), *lower);
        }
    }
}

bool strict_is_refuted(const Graph *graph, const Bounds *bounds, const Expression *expression) {
    Inexact least = {expression->constant, expression->constant_error};
    for (const Term *term = expression->terms; term < expression->terms + expression->count;
         term++) {
        const double *corner = term->coefficient > 0 ? bounds->lower : bounds->upper;
        Inexact coefficient = inexact_relative(term->coefficient, expression->relative_error);
        least = inexact_add(
            least, inexact_multiply(coefficient, (Inexact){corner[term_element(graph, term)], 0}));
    }
    return isfinite(least.value) && least.value >= least.error;
}

// A flat piece is left just where the identity passes its level.
static bool leave_activation(const Node *node, Excess *excess) {
    size_t index = excess->element - node->first;
    TRY(!node_is_staircase(node));
    Pieces pieces = unit_all_pieces(node, index);
    TRY(stored_is_exact(&node->rounding.stored) && pieces.right == 1);
    TRY(excess->side > 0 ? pieces.left == 0 && excess->threshold == pieces.knot
                         : pieces.kinks == 2 && excess->threshold == pieces.end);
    excess->element = node->activation.source + (Element)index;
    return true;
}

// bias + weight·v passes its bias only if weight·v passes zero.
static bool leave_affine(const Node *node, Excess *excess) {
    const Affine *affine = &node->affine;
    size_t row = excess->element - node->first;
    uint32_t term = affine->starts[row];
    RowSum bias = node_bias_row(node, row);
    TRY(affine->starts[row + 1] == term + 1 && affine->weights[term] != 0 &&
        affine->bias[row] == excess->threshold && bias.bias_error == 0 &&
        node->rounding.stored.absolute == 0 &&
        (bias.count == 0 || rounding_is_plain(&node->rounding)));
    *excess = (Excess){affine->sources[term], copysign(1, excess->side * affine->weights[term]), 0};
    return true;
}

bool strict_before_plateau(const Graph *graph, const Expression *expression, Excess *excess) {
    const Term *term = expression->terms;
    TRY(expression->count == 1 && expression_is_exact(expression));
    Inexact threshold =
        inexact_divide((Inexact){-expression->constant, 0}, (Inexact){term->coefficient, 0});
    TRY(threshold.error == 0);
    Excess walked = {term_element(graph, term), copysign(1, -term->coefficient), threshold.value};
    for (bool found = false;;) {
        const Node *node = graph_owner(graph, walked.element);
        if (node->kind == OP_ACTIVATION && leave_activation(node, &walked)) {
            *excess = walked;
            found = true;
        } else if (node->kind != OP_AFFINE || !leave_affine(node, &walked)) {
            return found;
        }
    }
}
