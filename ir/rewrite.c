#include "ir/rewrite.h"

#include "ir/operator.h"

static bool count_readers(Rewrite *rewrite, Error *error) {
    const Graph *old = &rewrite->old;
    rewrite->readers = NEW(&rewrite->scratch, size_t, old->node_count);
    size_t *last_reader = NEW(&rewrite->scratch, size_t, old->node_count);
    TRY(arena_ok(&rewrite->scratch, error));
    for (size_t n = 0; n < old->node_count; n++) {
        const Node *owner = &old->nodes[n];
        Reads reads = node_operator(owner)->reads(owner);
        for (size_t k = 0; k < reads.count; k++) {
            if (reads_at(reads, k) - owner->first < owner->size)
                continue;
            owner = graph_owner(old, reads_at(reads, k));
            rewrite->readers[owner - old->nodes] += last_reader[owner - old->nodes] != n;
            last_reader[owner - old->nodes] = n;
        }
    }
    for (size_t p = 0; p < old->port_count; p++)
        rewrite->readers[graph_owner(old, old->ports[p].first) - old->nodes]++;
    return true;
}

bool rewrite_graph(Problem *problem, bool (*copy_nodes)(Rewrite *rewrite, Error *error),
                   void *context, Error *error) {
    Rewrite rewrite = {.old = problem->graph, .graph = &problem->graph, .context = context};
    problem->graph = (Graph){.arena = rewrite.old.arena};
    problem->bounds = (Bounds){0};
    rewrite.map = NEW(&rewrite.scratch, Element, rewrite.old.element_count + 1);
    bool ok = count_readers(&rewrite, error) && copy_nodes(&rewrite, error);
    for (size_t p = 0; ok && p < rewrite.old.port_count; p++) {
        Port port = rewrite.old.ports[p];
        port.first = rewrite.map[port.first];
        ok = graph_add_port(rewrite.graph, port, error);
    }
    arena_free(&rewrite.scratch);
    return ok;
}

bool rewrite_redirect(Rewrite *rewrite, Node *node, Error *error) {
    return node_operator(node)->redirect(node, rewrite->map, &rewrite->graph->arena) ||
           FAIL_MEMORY(error);
}

bool rewrite_add(Rewrite *rewrite, const Node *old, Node *node, Error *error) {
    node->place = old->place;
    TRY(graph_add(rewrite->graph, node, error));
    for (Element i = 0; i < old->size; i++)
        rewrite->map[old->first + i] = node->first + i;
    return true;
}

bool rewrite_copy(Rewrite *rewrite, const Node *old, Error *error) {
    Node node = *old;
    return rewrite_redirect(rewrite, &node, error) && rewrite_add(rewrite, old, &node, error);
}

const Node *rewrite_private_operand(const Rewrite *rewrite, const Node *node) {
    Reads reads = node_operator(node)->reads(node);
    if (reads.count == 0)
        return NULL;
    const Node *operand = graph_owner(&rewrite->old, reads_at(reads, 0));
    for (size_t k = 0; k < reads.count; k++)
        if (reads_at(reads, k) - operand->first >= operand->size)
            return NULL;
    return rewrite->readers[operand - rewrite->old.nodes] == 1 ? operand : NULL;
}

const bool *rewrite_find_needed(Rewrite *rewrite) {
    const Graph *old = &rewrite->old;
    bool *needed = NEW(&rewrite->scratch, bool, old->node_count);
    if (!needed)
        return NULL;
    for (size_t p = 0; p < old->port_count; p++)
        needed[graph_owner(old, old->ports[p].first) - old->nodes] = true;
    for (size_t n = old->node_count; n-- > 0;) {
        // An encoder that can fail says which inputs the model takes.
        needed[n] |= old->nodes[n].kind == OP_ENSEMBLE && old->nodes[n].ensemble.trees->can_fail;
        if (needed[n])
            graph_mark_operands(old, &old->nodes[n], needed);
    }
    return needed;
}
