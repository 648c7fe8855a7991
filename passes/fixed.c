#include "passes/fixed.h"

#include "ir/operator.h"

// A number that no double has is read as the two beside it.
static bool is_fixed(const Box *box, size_t input) {
    return box->upper[input] <= round_up(round_up(box->lower[input]));
}

static bool reads_any(const Node *node, const bool *varies) {
    Reads reads = node_operator(node)->reads(node);
    for (size_t k = 0; k < reads.count; k++)
        if (varies[reads_at(reads, k)])
            return true;
    return false;
}

static bool follow(const Graph *graph, const Box *box, bool *varies, Error *error) {
    for (size_t i = 0; i < box->size; i++)
        varies[graph->variables[ROLE_INPUT][i]] = !is_fixed(box, i);
    for (const Node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        if (node->kind == OP_INPUT || !reads_any(node, varies))
            continue;
        if (node->kind == OP_PRODUCT)
            return FAIL(error,
                        "node '%.200s' (%.100s) is not piecewise linear, and reads an input that "
                        "the region does not fix to one value",
                        node->name, node->origin);
        for (size_t i = 0; i < node->size; i++)
            varies[node->first + i] = true;
    }
    return true;
}

bool check_products_are_fixed(const Graph *graph, const Box *box, Error *error) {
    if (box->empty || !graph_find(graph, OP_PRODUCT))
        return true;
    Arena arena = {0};
    bool *varies = NEW(&arena, bool, graph->element_count);
    bool ok = arena_ok(&arena, error) && follow(graph, box, varies, error);
    arena_free(&arena);
    return ok;
}
