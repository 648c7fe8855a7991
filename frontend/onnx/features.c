#include "frontend/onnx/features.h"

#include <string.h>

static double apply_steps(const Feature *feature, double value) {
    for (size_t k = feature->step_count; k-- > 0;) {
        const FeatureStep *step = &feature->steps[k];
        value =
            fma(step->weight, value, step->bias + (isfinite(value) ? step->remainder * value : 0));
        value = step->format ? format_round(step->format, value) : value;
    }
    return format_round(float_format(feature->read_as), value);
}

static double table_value(const Trees *trees, size_t tree, size_t output, double x) {
    const TreeNode *at = &trees->nodes[trees->roots[tree]];
    while (at->kind == TREE_SPLIT)
        at = split_child(trees, at, split_side(trees, at, x));
    for (uint32_t k = at->first; k < at->first + at->count; k++)
        if (trees->votes[k].output == output)
            return trees->votes[k].value;
    return 0;
}

// Neighbouring pieces of one value are joined, so a one-hot column has three at most.
static bool read_table(Call *call, const Node *node, Feature *feature) {
    const Trees *trees = node->ensemble.trees;
    size_t output = feature->element - node->first;
    size_t tree = output / trees->table_width;
    const TreeNode *first = trees->nodes + trees->roots[tree];
    const TreeNode *end = trees->nodes + trees->roots[tree + 1];
    size_t count = 1;
    for (const TreeNode *at = first; at < end; at++)
        count += at->kind == TREE_SPLIT ? at->count : 0;
    double *cuts = NEW_SCRATCH(call, double, count);
    double *values = NEW_SCRATCH(call, double, count);
    TRY(cuts && values);
    count = 0;
    for (const TreeNode *at = first; at < end; at++)
        for (uint32_t k = 0; at->kind == TREE_SPLIT && k < at->count; k++)
            cuts[count++] = trees->cuts[at->first + k];
    cuts[count++] = INFINITY;
    count = cuts_sort(cuts, count);
    size_t kept = 0;
    for (size_t k = 0; k < count; k++) {
        double value = apply_steps(feature, table_value(trees, tree, output, cuts[k]));
        kept -= kept && values[kept - 1] == value;
        cuts[kept] = cuts[k];
        values[kept++] = value;
    }
    feature->element = node->ensemble.features[tree];
    feature->type = trees->types[tree];
    feature->table_cuts = cuts;
    feature->table_values = values;
    feature->table_size = kept;
    return true;
}

// Follows a row that copies one element, or does one operation on it.
static bool step_back(const Node *node, Feature *feature) {
    const Affine *affine = &node->affine;
    size_t row = feature->element - node->first;
    TRY(node->kind == OP_AFFINE && affine->starts[row + 1] == affine->starts[row] + 1);
    const Refinement *refinements = node->rounding.stored.refinements;
    FeatureStep step = {affine->weights[affine->starts[row]], affine->bias[row],
                        node->rounding.run.format,
                        refinements && affine->bias[row] == 0 ? refinements[row].weight : 0};
    TRY(step.weight != 0 && (step.bias == 0 || fabs(step.weight) == 1) &&
        !node->rounding.run.bias_additions && feature->step_count < MAX_FEATURE_STEPS);
    if (step.weight != 1 || step.bias != 0 || !rounding_is_none(&node->rounding))
        feature->steps[feature->step_count++] = step;
    feature->element = affine->sources[affine->starts[row]];
    return true;
}

bool feature_trace(Call *call, Element element, FloatType type, Feature *feature) {
    Importer *importer = call->importer;
    Feature traced = *feature = (Feature){.element = element, .type = type, .read_as = type};
    const Node *node = graph_owner(importer->graph, element);
    while (step_back(node, &traced))
        node = graph_owner(importer->graph, traced.element);
    bool is_table = node->kind == OP_ENSEMBLE && node->ensemble.trees->table_width;
    if (node->kind != OP_INPUT && !is_table)
        return true;
    importer->meaning_matters |= traced.step_count > 0;
    if (traced.step_count && importer->as_it_runs)
        return true;
    *feature = traced;
    if (is_table)
        return read_table(call, node, feature);
    feature->type = node->rounding.run.format->type;
    return true;
}

// Doubles in order are integers in order.
static double double_of_rank(int64_t rank) {
    uint64_t bits = rank < 0 ? (uint64_t)-rank : (uint64_t)rank;
    double value = 0;
    memcpy(&value, &bits, sizeof value);
    return rank < 0 ? -value : value;
}

// The greatest value of the element before the steps take it across the cut. Rounding keeps them
// monotone.
static double crossing(const Feature *feature, bool rising, double cut) {
    const FloatFormat *format = float_format(feature->type);
    int64_t high = INT64_C(0x7ff) << 52; // infinity
    int64_t low = -high;
    while (low + 1 < high) {
        int64_t middle = low / 2 + high / 2 + (low % 2 + high % 2) / 2;
        double x = format_round(format, double_of_rank(middle));
        if ((apply_steps(feature, x) <= cut) == rising)
            low = middle;
        else
            high = middle;
    }
    return format_round(format, double_of_rank(low));
}

static size_t table_cuts(const Feature *feature, const double *cuts, size_t count, double *traced,
                         bool *swaps) {
    size_t kept = 0;
    *swaps = cuts_below(cuts, count, feature->table_values[0]) % 2;
    for (size_t k = 1; k < feature->table_size; k++)
        if (cuts_below(cuts, count, feature->table_values[k]) % 2 != (kept + *swaps) % 2)
            traced[kept++] = feature->table_cuts[k - 1];
    return kept;
}

size_t feature_cuts(const Feature *feature, const double *cuts, size_t count, double *traced,
                    bool *swaps) {
    if (feature->table_size)
        return table_cuts(feature, cuts, count, traced, swaps);
    bool rising = true;
    for (size_t k = 0; k < feature->step_count; k++)
        rising ^= feature->steps[k].weight < 0;
    *swaps = !rising && count % 2;
    size_t kept = 0;
    for (size_t k = 0; k < count; k++) {
        double cut = cuts[rising ? k : count - 1 - k];
        cut =
            feature->step_count ? crossing(feature, rising, cut) : float_floor(feature->type, cut);
        if (kept && traced[kept - 1] == cut) // nothing lies between the two
            kept--;
        else
            traced[kept++] = cut;
    }
    return kept;
}
