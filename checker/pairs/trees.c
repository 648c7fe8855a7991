#include "checker/pairs/trees.h"

#include "checker/pairs/copy.h"
#include "checker/statement/spelling.h"
#include "ir/ensemble.h"
#include "support/range.h"

// Like trees merge into little more than their own size. Beyond that, both are better kept apart.
enum { MOST_GROWTH = 16, MOST_VISITS = 1 << 26, MOST_STEP_NODES = 1 << 22 };

// One of the two trees, which counts with its sign.
typedef struct {
    const Trees *trees;
    const uint32_t *features; // among those of the result
    double sign;
    double pinned; // the value of the pinned feature
} SignedTrees;

typedef struct {
    Arena *arena;
    SignedTrees operands[2];
    uint32_t pinned_feature, only_output; // UINT32_MAX for none
    Range *reach;                         // per feature: the values that the path allows
    Inexact *sums;                        // per output, and zero between leaves
    TreeNode *nodes;
    uint32_t *roots;
    double *cuts;
    Vote *votes;
    size_t node_count, tree_count, cut_count, vote_count, capacities[4];
    size_t most_nodes, visits;
    double error, tree_error; // of the votes
    bool any_negative;
} Differences;

// Follows the splits that leave no choice.
static const TreeNode *settle(const Differences *all, const SignedTrees *operand,
                              const TreeNode *at) {
    while (at->kind == TREE_SPLIT) {
        uint32_t feature = operand->features[at->feature];
        Range reach = feature == all->pinned_feature ? (Range){operand->pinned, operand->pinned}
                                                     : all->reach[feature];
        unsigned side = split_side(operand->trees, at, reach.lower);
        if (split_reaches(operand->trees, at, !side, reach.lower, reach.upper))
            break;
        at = split_child(operand->trees, at, side);
    }
    return at;
}

static bool add_node(Differences *all, TreeNode node) {
    TRY(all->node_count < all->most_nodes && all->visits++ < MOST_VISITS &&
        GROW(all->arena, all->nodes, all->capacities[0], all->node_count + 1));
    all->nodes[all->node_count++] = node;
    return true;
}

static bool add_split(Differences *all, uint32_t feature, const double *cuts, uint32_t count) {
    TRY(add_node(all, (TreeNode){TREE_SPLIT, feature, 0, (uint32_t)all->cut_count, count}) &&
        GROW(all->arena, all->cuts, all->capacities[1], all->cut_count + count));
    for (uint32_t k = 0; k < count; k++)
        all->cuts[all->cut_count++] = cuts[k];
    return true;
}

static bool add_vote(Differences *all, uint32_t output) {
    Inexact sum = all->sums[output];
    all->sums[output] = (Inexact){0};
    if (sum.value == 0 || (all->only_output != UINT32_MAX && output != all->only_output))
        return true;
    TRY(isfinite(sum.value) &&
        GROW(all->arena, all->votes, all->capacities[2], all->vote_count + 1));
    all->votes[all->vote_count++] = (Vote){all->only_output == UINT32_MAX ? output : 0, sum.value};
    all->nodes[all->node_count - 1].count++;
    all->tree_error = greater(sum.error, all->tree_error);
    all->any_negative |= sum.value < 0;
    return true;
}

static bool add_leaf(Differences *all, const TreeNode *const at[2]) {
    TRY(add_node(all, (TreeNode){TREE_LEAF, .first = (uint32_t)all->vote_count}));
    for (int k = 0; k < 2; k++)
        for (uint32_t v = at[k]->first; v < at[k]->first + at[k]->count; v++) {
            Vote vote = all->operands[k].trees->votes[v];
            all->sums[vote.output] = inexact_add(all->sums[vote.output],
                                                 (Inexact){all->operands[k].sign * vote.value, 0});
        }
    for (int k = 0; k < 2; k++)
        for (uint32_t v = at[k]->first; v < at[k]->first + at[k]->count; v++)
            TRY(add_vote(all, all->operands[k].trees->votes[v].output));
    return true;
}

static bool split_alike(const Differences *all, const TreeNode *const at[2]) {
    const SignedTrees *of = all->operands;
    TRY(at[0]->kind == at[1]->kind && at[0]->count == at[1]->count &&
        of[0].features[at[0]->feature] == of[1].features[at[1]->feature]);
    for (uint32_t k = 0; k < at[0]->count; k++)
        TRY(of[0].trees->cuts[at[0]->first + k] == of[1].trees->cuts[at[1]->first + k]);
    return true;
}

// A split between two leaves that have no votes is such a leaf itself.
static void close_split(Differences *all, size_t split) {
    const TreeNode *nodes = all->nodes + split;
    if (all->node_count != split + 3 || nodes[1].count || nodes[2].count)
        return;
    all->cut_count = nodes->first;
    all->nodes[split] = nodes[1];
    all->node_count = split + 1;
}

static bool add_subtree(Differences *all, const TreeNode *a, const TreeNode *b) {
    const TreeNode *const at[] = {settle(all, &all->operands[0], a),
                                  settle(all, &all->operands[1], b)};
    int leader = at[0]->kind != TREE_SPLIT;
    if (at[leader]->kind != TREE_SPLIT)
        return add_leaf(all, at);
    const Trees *trees = all->operands[leader].trees;
    const double *cuts = trees->cuts + at[leader]->first;
    uint32_t feature = all->operands[leader].features[at[leader]->feature];
    bool together = split_alike(all, at);
    size_t split = all->node_count;
    Range reach = all->reach[feature];
    TRY(add_split(all, feature, cuts, at[leader]->count));
    for (unsigned side = 0; side < 2; side++) {
        const TreeNode *next[] = {at[0], at[1]};
        for (int k = 0; k < 2; k++)
            next[k] =
                k == leader || together ? split_child(all->operands[k].trees, at[k], side) : at[k];
        if (at[leader]->count == 1)
            all->reach[feature] = side ? (Range){nextafter(*cuts, INFINITY), reach.upper}
                                       : (Range){reach.lower, *cuts};
        all->nodes[split].second = (uint32_t)all->node_count;
        TRY(add_subtree(all, next[0], next[1]));
    }
    all->reach[feature] = reach;
    close_split(all, split);
    return true;
}

// Keeps the nodes since the last tree, unless they have no votes.
static bool end_tree(Differences *all) {
    uint32_t root = all->roots[all->tree_count];
    all->error = add_up(all->error, all->tree_error);
    all->tree_error = 0;
    if (all->node_count == root + 1 && all->nodes[root].count == 0) {
        all->node_count = root;
        return true;
    }
    TRY(GROW(all->arena, all->roots, all->capacities[3], all->tree_count + 2));
    all->roots[++all->tree_count] = (uint32_t)all->node_count;
    return true;
}

static bool begin(Differences *all, size_t features, size_t outputs) {
    all->reach = NEW(all->arena, Range, features);
    all->sums = NEW(all->arena, Inexact, outputs);
    TRY(GROW(all->arena, all->roots, all->capacities[3], 1) && !all->arena->exhausted);
    for (size_t f = 0; f < features; f++)
        all->reach[f] = (Range){-INFINITY, INFINITY};
    return true;
}

static bool add_ensemble(Graph *graph, Node node, const Differences *all, const FloatType *types,
                         size_t features, Error *error) {
    Trees trees = {all->nodes,
                   all->roots,
                   all->cuts,
                   all->votes,
                   types,
                   all->tree_count,
                   .feature_count = features};
    node.ensemble.trees = COPY(&graph->arena, Trees, &trees, 1);
    node.rounding = (Rounding){0};
    return arena_ok(&graph->arena, error) && graph_add(graph, &node, error);
}

// Numbers the node's features among those so far, and returns the new count.
static size_t join_features(const Node *node, Element *elements, FloatType *types, size_t count,
                            uint32_t *places) {
    const Trees *trees = node->ensemble.trees;
    for (size_t f = 0; f < trees->feature_count; f++) {
        // Copies mostly keep their features' order.
        size_t at =
            f < count && elements[f] == node->ensemble.features[f] && types[f] == trees->types[f]
                ? f
                : 0;
        while (at < count &&
               (elements[at] != node->ensemble.features[f] || types[at] != trees->types[f]))
            at++;
        elements[at] = node->ensemble.features[f];
        types[at] = trees->types[f];
        places[f] = (uint32_t)at;
        count += at == count;
    }
    return count;
}

// Adds to each output's noise what any execution of the node may round. False if one may overflow.
static bool add_noise(Graph *graph, const Node *node, double *noise) {
    double *lower = NEW(&graph->arena, double, node->first);
    double *upper = NEW(&graph->arena, double, node->first);
    Tally *tallies = NEW(&graph->arena, Tally, node->size);
    TRY(!graph->arena.exhausted);
    for (Element e = 0; e < node->first; e++)
        lower[e] = -(upper[e] = INFINITY);
    ensemble_tally(node, lower, upper, tallies);
    for (size_t i = 0; i < node->size; i++) {
        TRY(row_stays_finite(&tallies[i].row, &node->rounding));
        noise[i] = add_up(noise[i], row_error(&tallies[i].row, &node->rounding));
    }
    return true;
}

static const TreeNode *root_of(const Trees *trees, size_t tree) {
    static const TreeNode NOTHING = {.kind = TREE_LEAF};
    return tree < trees->count ? &trees->nodes[trees->roots[tree]] : &NOTHING;
}

bool trees_add_by_difference(Graph *graph, Node first, Node second, Error *error) {
    const Trees *a = first.ensemble.trees;
    const Trees *b = second.ensemble.trees;
    if (first.size != second.size || a->can_fail || b->can_fail)
        return true;
    Arena *arena = &graph->arena;
    size_t most = a->feature_count + b->feature_count;
    Element *elements = NEW(arena, Element, most);
    FloatType *types = NEW(arena, FloatType, most);
    uint32_t *places = NEW(arena, uint32_t, most);
    double *noise = NEW(arena, double, first.size);
    Differences all = {arena,
                       {{a, places, -1, 0}, {b, places + a->feature_count, 1, 0}},
                       UINT32_MAX,
                       UINT32_MAX,
                       .most_nodes =
                           MOST_GROWTH * ((size_t)a->roots[a->count] + b->roots[b->count])};
    TRY(begin(&all, most, first.size) || FAIL_MEMORY(error));
    size_t features = join_features(&first, elements, types, 0, places);
    features = join_features(&second, elements, types, features, places + a->feature_count);
    bool fits = add_noise(graph, &first, noise) && add_noise(graph, &second, noise);
    for (size_t t = 0; fits && (t < a->count || t < b->count); t++)
        fits = add_subtree(&all, root_of(a, t), root_of(b, t)) && end_tree(&all);
    if (!fits)
        return arena_ok(arena, error);
    Element differences = (Element)graph->element_count;
    second.ensemble.features = elements;
    TRY(all.tree_count == 0 || add_ensemble(graph, second, &all, types, features, error));
    SumList sums = {.graph = graph};
    for (Element i = 0; i < first.size; i++) {
        sums_term(&sums, first.first + i, 1);
        if (all.tree_count)
            sums_term(&sums, differences + i, 1);
        sums_end(&sums, (Inexact){0, add_up(noise[i], all.error)});
    }
    return sums_add(&sums, &second, (Rounding){0}, error);
}

// The feature's cuts in a run of nodes, in order. `cuts` has room for all.
static size_t list_cuts(const Trees *trees, size_t first, size_t end, TreeStep step, double *cuts) {
    const FloatFormat *format = float_format(trees->types[step.feature]);
    size_t count = 0;
    for (const TreeNode *at = trees->nodes + first; at < trees->nodes + end; at++)
        for (uint32_t k = 0; at->kind == TREE_SPLIT && at->feature == step.feature && k < at->count;
             k++) {
            double cut = trees->cuts[at->first + k];
            if (format_round(format, step.lower) <= cut && cut < format_round(format, step.upper))
                cuts[count++] = cut;
        }
    return cuts_sort(cuts, count);
}

// A tree that is the step across a cut in the cell just below it, and 0 elsewhere.
static bool add_step(Differences *all, const TreeNode *root, const double *cuts, size_t index) {
    all->operands[0].pinned = cuts[index];
    all->operands[1].pinned = nextafter(cuts[index], INFINITY);
    size_t split = all->node_count;
    TRY(add_split(all, all->pinned_feature, cuts + index - (index > 0), index ? 2 : 1));
    for (unsigned side = 0; side < 2; side++) {
        all->nodes[split].second = (uint32_t)all->node_count;
        TRY(side == (index > 0) ? add_subtree(all, root, root)
                                : add_node(all, (TreeNode){.kind = TREE_LEAF}));
    }
    close_split(all, split);
    return end_tree(all);
}

bool trees_add_steps(Graph *graph, Node node, TreeStep step, double *rounding, bool *fits,
                     Error *error) {
    const Trees *trees = node.ensemble.trees;
    Arena *arena = &graph->arena;
    size_t most = 0;
    for (const TreeNode *at = trees->nodes; at < trees->nodes + trees->roots[trees->count]; at++)
        most += at->kind == TREE_SPLIT ? at->count : 0;
    double *cuts = NEW(arena, double, most);
    double *own_cuts = NEW(arena, double, most);
    const uint32_t *places = feeds_in_order(trees->feature_count, arena);
    Differences all = {arena,
                       {{trees, places, -step.sign, 0}, {trees, places, step.sign, 0}},
                       step.feature,
                       step.output,
                       .most_nodes = MOST_STEP_NODES};
    TRY(begin(&all, trees->feature_count, node.size) || FAIL_MEMORY(error));
    size_t count = list_cuts(trees, 0, trees->roots[trees->count], step, cuts);
    *fits = !trees->can_fail;
    for (size_t t = 0; *fits && t < trees->count; t++)
        for (size_t k = list_cuts(trees, trees->roots[t], trees->roots[t + 1], step, own_cuts);
             *fits && k-- > 0;)
            *fits = add_step(&all, root_of(trees, t), cuts, cuts_below(cuts, count, own_cuts[k]));
    *rounding = all.error;
    node.shape = shape_vector(1);
    return arena_ok(arena, error) &&
           (!*fits || !all.any_negative ||
            add_ensemble(graph, node, &all, trees->types, trees->feature_count, error));
}
