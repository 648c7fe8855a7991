#include "ir/rewrite.h"
#include "ir/units/unit.h"
#include "passes/passes.h"

// A maximum commutes with a function that is increasing and the same for every element.
static const Node *movable_activation(const Rewrite *rewrite, const Node *node) {
    const Node *operand = node->kind == OP_MAX ? rewrite_private_operand(rewrite, node) : NULL;
    if (!operand || operand->kind != OP_ACTIVATION || operand->size < node->size)
        return NULL;
    if (node_is_staircase(operand) || unit_of(&operand->activation)->is_partial)
        return node_is_staircase(operand) ? operand : NULL;
    double slope = unit_all_pieces(operand, 0).left;
    for (size_t i = 0; i < operand->size; i++)
        if (slope < 0 || unit_all_pieces(operand, i).left != slope)
            return NULL;
    return operand;
}

// The activation's first copy is left unread, for `pass_prune`.
static bool swap(Rewrite *rewrite, const Node *activation, const Node *max, Error *error) {
    for (Element i = 0; i < activation->size; i++)
        rewrite->map[activation->first + i] = rewrite->map[activation->activation.source + i];
    TRY(rewrite_copy(rewrite, max, error));
    Node moved = *activation;
    moved.shape = max->shape;
    moved.activation.source = rewrite->map[max->first];
    return rewrite_add(rewrite, max, &moved, error);
}

static bool copy_swapping(Rewrite *rewrite, Error *error) {
    for (size_t n = 0; n < rewrite->old.node_count; n++) {
        const Node *node = &rewrite->old.nodes[n];
        const Node *activation = movable_activation(rewrite, node);
        TRY(activation ? swap(rewrite, activation, node, error)
                       : rewrite_copy(rewrite, node, error));
    }
    return true;
}

bool pass_pool_first(Problem *problem, const Job *job, Error *error) {
    return rewrite_graph(problem, copy_swapping, NULL, error) && pass_prune(problem, job, error);
}
