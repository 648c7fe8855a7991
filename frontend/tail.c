#include "frontend/scores.h"

#include "ir/operator.h"

static bool starts_tail(const Node *node) {
    return node->kind == OP_LINK || node->kind == OP_LABEL;
}

bool tail_find(const Graph *graph, const Node **found, Error *error) {
    *found = NULL;
    if (!graph_find(graph, OP_LINK) && !graph_find(graph, OP_LABEL))
        return true;
    Arena arena = {0};
    bool *needed = NEW(&arena, bool, graph->node_count);
    for (size_t p = 0; needed && p < graph->port_count; p++)
        needed[graph_owner(graph, graph->ports[p].first) - graph->nodes] = true;
    for (size_t n = graph->node_count; needed && n-- > 0;) {
        if (needed[n])
            graph_mark_operands(graph, &graph->nodes[n], needed);
        *found = needed[n] && starts_tail(&graph->nodes[n]) ? &graph->nodes[n] : *found;
    }
    bool ok = arena_ok(&arena, error);
    arena_free(&arena);
    return ok;
}

bool *tail_mark(const Graph *graph, Arena *arena) {
    bool *in_tail = NEW(arena, bool, graph->element_count);
    for (const Node *node = graph->nodes; in_tail && node < graph->nodes + graph->node_count;
         node++) {
        Reads reads = node_operator(node)->reads(node);
        bool is_tail = starts_tail(node);
        for (size_t k = 0; k < reads.count; k++)
            is_tail |= in_tail[reads_at(reads, k)];
        for (size_t i = 0; i < node->size; i++)
            in_tail[node->first + i] = is_tail;
    }
    return in_tail;
}

// The maxima that stay keep their candidates' numbers.
bool tail_cut(Graph *graph, const bool *in_tail, Error *error) {
    Node *nodes = COPY(&graph->arena, Node, graph->nodes, graph->node_count);
    TRY(arena_ok(&graph->arena, error));
    graph->nodes = nodes;
    graph->node_capacity = graph->node_count;
    for (Node *node = nodes; node < nodes + graph->node_count; node++) {
        if (!in_tail[node->first])
            continue;
        const uint32_t *zeros = NEW(&graph->arena, uint32_t, node->size + 1);
        const double *bias = NEW(&graph->arena, double, node->size);
        node->kind = OP_AFFINE;
        node->rounding = (Rounding){0};
        node->affine = (Affine){zeros, zeros, bias, bias};
    }
    return arena_ok(&graph->arena, error);
}

bool score_expose(Graph *graph, Element element, Error *error) {
    return graph_add_port(graph, (Port){ROLE_HIDDEN, "score", shape_vector(1), FLOAT_64, element},
                          error);
}
