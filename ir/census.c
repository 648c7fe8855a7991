#include "ir/census.h"

#include "ir/units/stairs.h"

#include <math.h>

static size_t count_kinks(const Node *node, size_t index, const Bounds *bounds) {
    double lower = bounds->lower ? bounds->lower[node->activation.source + index] : -INFINITY;
    double upper = bounds->upper ? bounds->upper[node->activation.source + index] : INFINITY;
    if (node_is_staircase(node))
        return !stairs_are_flat(unit_of(&node->activation), (Range){lower, upper});
    Pieces pieces = unit_pieces(node, index, lower, upper);
    return pieces.left == pieces.right ? 0 : (size_t)pieces.kinks;
}

static void count_activations(const Node *node, const Bounds *bounds, Census *census) {
    census->activations += node->size;
    for (size_t i = 0; i < node->size; i++) {
        size_t kinks = count_kinks(node, i, bounds);
        census->kinks += kinks;
        census->open += kinks > 0;
    }
}

static void count_maxima(const Node *node, const Bounds *bounds, Census *census) {
    const Max *max = &node->max;
    census->maxima += node->size;
    census->candidates += max->starts[node->size];
    for (size_t i = 0; i < node->size; i++) {
        size_t survivors = 0;
        for (size_t k = max->starts[i]; k < max->starts[i + 1]; k++)
            survivors += !bounds->dominated || !bounds->dominated[max->first_candidate + k];
        census->survivors += survivors;
        census->selectors += survivors > 1 ? survivors : 0;
    }
}

static Census count_nodes(const Node *nodes, size_t count, const Bounds *bounds) {
    Census census = {0};
    for (size_t n = 0; n < count; n++) {
        if (nodes[n].kind == OP_ACTIVATION)
            count_activations(&nodes[n], bounds, &census);
        else if (nodes[n].kind == OP_MAX)
            count_maxima(&nodes[n], bounds, &census);
    }
    return census;
}

Census census_of_node(const Node *node, const Bounds *bounds) {
    return count_nodes(node, 1, bounds);
}

Census census_of_graph(const Graph *graph, const Bounds *bounds) {
    return count_nodes(graph->nodes, graph->node_count, bounds);
}
