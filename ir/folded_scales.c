#include "ir/graph.h"

#include <math.h>

static void shrink_sources(const Graph *graph, const Node *node, double *shrinks) {
    const Affine *affine = &node->affine;
    for (size_t i = 0; i < node->size; i++) {
        uint32_t k = affine->starts[i];
        if (affine->starts[i + 1] != k + 1 || affine->weights[k] == 0)
            continue;
        double *shrink = &shrinks[graph_owner(graph, affine->sources[k]) - graph->nodes];
        double by_readers = greater(shrinks[node - graph->nodes], 1);
        *shrink = greater(round_up(by_readers / fabs(affine->weights[k])), *shrink);
    }
}

bool graph_cover_folded_scales(Graph *graph, Error *error) {
    double *shrinks = NEW(&graph->arena, double, graph->node_count);
    TRY(arena_ok(&graph->arena, error));
    for (size_t n = graph->node_count; n-- > 0;) {
        Node *node = &graph->nodes[n];
        RunError *run = &node->rounding.run;
        if (run->format && run->absorbs && shrinks[n] > 1)
            run->late_scale = lesser(greater(run->late_scale, 1) * shrinks[n], DBL_MAX);
        else if (node->kind == OP_AFFINE && !run->absorbs)
            shrink_sources(graph, node, shrinks);
    }
    return true;
}
