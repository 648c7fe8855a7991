#include "ir/operator.h"

static bool well_formed(const Node *node) {
    return node->select.operands;
}

static Reads reads(const Node *node) {
    return (Reads){.list = node->select.operands, .count = 3 * node->size};
}

static bool redirect(Node *node, const Element *map, Arena *arena) {
    return redirect_list(&node->select.operands, 3 * node->size, map, arena);
}

static void evaluate(const Node *node, double *values) {
    for (size_t i = 0; i < node->size; i++) {
        const Element *at = node->select.operands + 3 * i;
        values[node->first + i] =
            isnan(values[at[0]]) ? NAN : values[at[values[at[0]] > 0.5 ? 1 : 2]];
    }
}

static bool enclose(const Node *node, double *lower, double *upper) {
    for (size_t i = 0, e = node->first; i < node->size; i++, e++) {
        const Element *at = node->select.operands + 3 * i;
        Element a = at[upper[at[0]] > 0.5 ? 1 : 2];
        Element b = at[lower[at[0]] > 0.5 ? 1 : 2];
        lower[e] = greater(lesser(lower[a], lower[b]), lower[e]);
        upper[e] = lesser(greater(upper[a], upper[b]), upper[e]);
    }
    return true;
}

const Operator SELECT_OPERATOR = {
    .name = "select",
    .well_formed = well_formed,
    .reads = reads,
    .redirect = redirect,
    .evaluate = evaluate,
    .enclose = enclose,
};
