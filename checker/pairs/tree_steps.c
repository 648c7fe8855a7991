#include "checker/pairs/tree_steps.h"

#include "checker/pairs/trees.h"
#include "ir/operator.h"

// Goes back through what rises or falls with one operand alone, and notes which in `sign`.
static Element peel(const Graph *graph, Element element, double *sign) {
    for (;;) {
        const Node *node = graph_owner(graph, element);
        Element index = element - node->first;
        if ((node->kind == OP_LINK && node->link.kind == LINK_LOGISTIC) ||
            (node->kind == OP_CURVE && node->curve.kind == CURVE_SIGMOID)) {
            element = node_operator(node)->reads(node).first + index;
            continue;
        }
        if (node->kind != OP_AFFINE ||
            node->affine.starts[index + 1] != node->affine.starts[index] + 1)
            return element;
        Inexact weight =
            stored_weight(&node->rounding.stored, node->affine.weights[node->affine.starts[index]]);
        if (!(inexact_least_size(weight) > 0))
            return element;
        *sign *= copysign(1, weight.value);
        element = node->affine.sources[node->affine.starts[index]];
    }
}

// Per element before `end`: whether the input bears on it, and its range in any execution.
typedef struct {
    bool *moves;
    double *lower, *upper;
} Reach;

static bool find_reach(const Graph *graph, const Node *end, const Box *box, size_t input,
                       Arena *arena, Reach *reach, Error *error) {
    *reach =
        (Reach){NEW(arena, bool, graph->element_count), NEW(arena, double, graph->element_count),
                NEW(arena, double, graph->element_count)};
    Scratch scratch;
    TRY(scratch_reserve(graph, arena, &scratch, error));
    for (size_t e = 0; e < graph->element_count; e++)
        reach->lower[e] = -(reach->upper[e] = INFINITY);
    for (size_t i = 0; i < box->size; i++) {
        Range side = box_as_run(graph, box, i);
        reach->lower[graph->variables[ROLE_INPUT][i]] = side.lower;
        reach->upper[graph->variables[ROLE_INPUT][i]] = side.upper;
    }
    reach->moves[graph->variables[ROLE_INPUT][input]] = true;
    for (const Node *node = graph->nodes; node < end; node++) {
        Reads reads = node_operator(node)->reads(node);
        node_enclose(node, &scratch, reach->lower, reach->upper);
        for (Element i = 0; node->kind != OP_INPUT && i < node->size; i++) {
            Reads operands = node_operands(node, i);
            for (size_t k = operands.first; k < operands.first + operands.count; k++)
                reach->moves[node->first + i] |= reach->moves[reads_at(reads, k)];
        }
    }
    return true;
}

bool graph_add_tree_steps(Graph *graph, const Graph *forward, const Box *box, size_t input,
                          Term output, double *rounding, bool *exists, Error *error) {
    TreeStep step = {.sign = copysign(1, output.coefficient)};
    Element sum = peel(forward, term_element(forward, &output), &step.sign);
    const Node *node = graph_owner(forward, sum);
    *exists = node_has_trees(node);
    if (!*exists)
        return true;
    Reach reach;
    TRY(find_reach(forward, node, box, input, &graph->arena, &reach, error));
    size_t readers = 0;
    for (uint32_t f = 0; f < node->ensemble.trees->feature_count; f++) {
        Element feature = node->ensemble.features[f];
        if (!reach.moves[feature])
            continue;
        *exists &= readers++ == 0 &&
                   peel(forward, feature, &step.sign) == forward->variables[ROLE_INPUT][input];
        step = (TreeStep){sum - node->first, f, step.sign, greater(reach.lower[feature], -INFINITY),
                          lesser(reach.upper[feature], INFINITY)};
    }
    return !*exists || readers == 0 || trees_add_steps(graph, *node, step, rounding, exists, error);
}
