#include "checker/leaves.h"

double cut_of_feature(const Graph *graph, Element feature, double cut) {
    return graph_is_whole(graph, feature) ? floor(cut) : cut;
}

Limit limit_past_cut(const Graph *graph, Element feature, FloatType type, double cut) {
    if (graph_is_whole(graph, feature))
        return (Limit){cut + 0.5, false, true};
    if (type == FLOAT_64)
        return (Limit){cut, false, true};
    double after = float_after(type, cut);
    double halfway = cut + (isinf(after) ? cut - float_before(type, cut) : after - cut) / 2;
    return (Limit){halfway, false, format_round(float_format(type), halfway) <= cut};
}

void leaves_walk(LeafWalk *walk, const TreeNode *at) {
    if (at->kind != TREE_SPLIT) {
        walk->visit(walk, at);
        return;
    }
    Element feature = walk->path[walk->depth++] = walk->features[at->feature];
    Range whole = walk->cells[feature];
    double below = -INFINITY;
    for (uint32_t k = 0; k <= at->count; k++) {
        double cut = k < at->count
                         ? cut_of_feature(walk->graph, feature, walk->trees->cuts[at->first + k])
                         : INFINITY;
        Range part = walk->cells[feature] =
            (Range){greater(below, whole.lower), lesser(cut, whole.upper)};
        if (part.lower < part.upper)
            leaves_walk(walk, split_child(walk->trees, at, k % 2));
        below = cut;
    }
    walk->cells[feature] = whole;
    walk->depth--;
}
