#include "ir/operator.h"
#include "support/rounding.h"

static bool well_formed(const Node *node) {
    for (size_t i = 0; i < node->size; i++)
        TRY(node->max.starts[i] < node->max.starts[i + 1]);
    return node->max.starts[0] == 0;
}

static Reads reads(const Node *node) {
    return (Reads){.list = node->max.candidates, .count = node->max.starts[node->size]};
}

static bool redirect(Node *node, const Element *map, Arena *arena) {
    if (node->max.pool) {
        Pool *pool = COPY(arena, Pool, node->max.pool, 1);
        TRY(pool);
        pool->source = map[pool->source];
        node->max.pool = pool;
    }
    return redirect_list(&node->max.candidates, reads(node).count, map, arena);
}

static double largest(const Max *max, size_t group, const double *values) {
    double best = -INFINITY;
    for (uint32_t k = max->starts[group]; k < max->starts[group + 1]; k++)
        best = greater(values[max->candidates[k]], best);
    return best;
}

static void evaluate(const Node *node, double *values) {
    for (size_t i = 0; i < node->size; i++)
        values[node->first + i] = largest(&node->max, i, values);
}

static bool enclose(const Node *node, double *lower, double *upper) {
    for (size_t i = 0; i < node->size; i++) {
        lower[node->first + i] = greater(largest(&node->max, i, lower), lower[node->first + i]);
        upper[node->first + i] = lesser(largest(&node->max, i, upper), upper[node->first + i]);
    }
    return true;
}

const Operator MAX_OPERATOR = {
    .name = "max",
    .well_formed = well_formed,
    .reads = reads,
    .redirect = redirect,
    .evaluate = evaluate,
    .enclose = enclose,
};
