#include "frontend/validate.h"

#include <string.h>

// Past these, only the first node of each operator is listed, so that all fit in a message.
enum { MOST_LISTED = 12, MOST_OPERATORS = 64 };

typedef struct {
    Error list;
    size_t count, listed;
    const char *operators[MOST_OPERATORS];
    size_t operator_count;
} Refusals;

static void refuse(Refusals *refusals, const Node *node, const char *reason) {
    size_t known = 0;
    while (known < refusals->operator_count &&
           strcmp(refusals->operators[known], node->origin) != 0)
        known++;
    bool is_new = known == refusals->operator_count && known < MOST_OPERATORS;
    if (is_new)
        refusals->operators[refusals->operator_count++] = node->origin;
    if (refusals->count++ >= MOST_LISTED && !is_new)
        return;
    refusals->listed++;
    error_append(&refusals->list, "\n  node '%.80s' (%.40s): %s", node->name, node->origin, reason);
}

static void validate_pool(Refusals *refusals, const Node *node) {
    const Pool *pool = node->max.pool;
    bool dilated = false;
    for (int axis = 0; axis < pool->window.rank; axis++)
        dilated |= pool->window.dilation[axis] != 1;
    if (dilated)
        refuse(refusals, node, POOL_DILATION_REFUSAL);
    if (pool->ceil_mode)
        refuse(refusals, node, POOL_CEIL_MODE_REFUSAL);
    if (pool->indices_used)
        refuse(refusals, node,
               "its indices output is used, which is refused; in PyTorch, set "
               "return_indices=False");
}

bool graph_validate(const Graph *graph, Error *error) {
    Refusals refusals = {.count = 0};
    for (const Node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        if (node->kind == OP_UNSUPPORTED)
            refuse(&refusals, node, node->unsupported.reason);
        else if (node->kind == OP_MAX && node->max.pool)
            validate_pool(&refusals, node);
    }
    if (refusals.count > refusals.listed)
        error_append(&refusals.list, "\n  and %zu more of these operators",
                     refusals.count - refusals.listed);
    return refusals.count == 0 ||
           FAIL(error, "the network cannot be taken as it stands:%s", refusals.list.message);
}
