#include "ir/operator.h"

static bool well_formed(const Node *node) {
    return node->label.count > 0 && all_finite(node->label.classes, node->label.count);
}

static Reads reads(const Node *node) {
    return (Reads){.first = node->label.source, .count = node->size * node->label.count};
}

static bool redirect(Node *node, const Element *map, Arena *arena) {
    (void)arena;
    node->label.source = map[node->label.source];
    return true;
}

static size_t first_greatest(const double *scores, size_t count) {
    size_t best = 0;
    for (size_t k = 1; k < count; k++)
        best = scores[k] > scores[best] ? k : best;
    return best;
}

static void evaluate(const Node *node, double *values) {
    const Label *label = &node->label;
    for (size_t i = 0; i < node->size; i++) {
        const double *scores = values + label->source + i * label->count;
        values[node->first + i] =
            isnan(*scores) ? NAN : label->classes[first_greatest(scores, label->count)];
    }
}

static bool enclose(const Node *node, double *lower, double *upper) {
    const Label *label = &node->label;
    for (size_t i = 0, e = node->first; i < node->size; i++, e++) {
        const double *lows = lower + label->source + i * label->count;
        const double *highs = upper + label->source + i * label->count;
        size_t leader = first_greatest(lows, label->count);
        double least = INFINITY;
        double greatest = -INFINITY;
        for (size_t k = 0; k < label->count; k++)
            if (highs[k] > lows[leader] || (highs[k] == lows[leader] && k <= leader)) {
                least = lesser(label->classes[k], least);
                greatest = greater(label->classes[k], greatest);
            }
        lower[e] = greater(least, lower[e]);
        upper[e] = lesser(greatest, upper[e]);
    }
    return true;
}

const Operator LABEL_OPERATOR = {
    .name = "label",
    .well_formed = well_formed,
    .reads = reads,
    .redirect = redirect,
    .evaluate = evaluate,
    .enclose = enclose,
};
