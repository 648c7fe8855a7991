#include "ir/ensemble.h"

#include "ir/operator.h"

static bool node_is_well_formed(const Trees *trees, size_t index, size_t end, size_t outputs) {
    const TreeNode *node = &trees->nodes[index];
    for (uint32_t k = node->first; k < node->first + node->count; k++)
        TRY(node->kind == TREE_SPLIT
                ? !isnan(trees->cuts[k]) &&
                      (k == node->first || trees->cuts[k - 1] < trees->cuts[k])
                : trees->votes[k].output < outputs && isfinite(trees->votes[k].value));
    return node->kind != TREE_SPLIT ||
           (node->feature < trees->feature_count && index + 1 < node->second && node->second < end);
}

static bool well_formed(const Node *node) {
    const Trees *trees = node->ensemble.trees;
    for (size_t t = 0; t < trees->count; t++) {
        TRY(trees->roots[t] < trees->roots[t + 1]);
        for (size_t n = trees->roots[t]; n < trees->roots[t + 1]; n++)
            TRY(node_is_well_formed(trees, n, trees->roots[t + 1], node->size));
    }
    return true;
}

static Reads reads(const Node *node) {
    return (Reads){.list = node->ensemble.features, .count = node->ensemble.trees->feature_count};
}

static bool redirect(Node *node, const Element *map, Arena *arena) {
    return redirect_list(&node->ensemble.features, reads(node).count, map, arena);
}

static double feature_value(const Ensemble *ensemble, const TreeNode *split, const double *values) {
    return format_round(float_format(ensemble->trees->types[split->feature]),
                        values[ensemble->features[split->feature]]);
}

const TreeNode *ensemble_leaf(const Ensemble *ensemble, size_t tree, const double *values) {
    const Trees *trees = ensemble->trees;
    const TreeNode *at = &trees->nodes[trees->roots[tree]];
    while (at->kind == TREE_SPLIT) {
        double value = feature_value(ensemble, at, values);
        if (isnan(value))
            return NULL;
        at = split_child(trees, at, split_side(trees, at, value));
    }
    return at->kind == TREE_LEAF ? at : NULL;
}

static void evaluate(const Node *node, double *values) {
    const Trees *trees = node->ensemble.trees;
    double *outputs = values + node->first;
    for (size_t i = 0; i < node->size; i++)
        outputs[i] = 0;
    for (size_t t = 0; t < trees->count; t++) {
        const TreeNode *leaf = ensemble_leaf(&node->ensemble, t, values);
        for (size_t i = 0; !leaf && i < node->size; i++)
            outputs[i] = NAN;
        if (!leaf)
            return;
        for (uint32_t k = leaf->first; k < leaf->first + leaf->count; k++)
            outputs[trees->votes[k].output] += trees->votes[k].value;
    }
}

bool ensemble_reaches(const Ensemble *ensemble, const TreeNode *split, unsigned side,
                      const double *lower, const double *upper) {
    return split_reaches(ensemble->trees, split, side, feature_value(ensemble, split, lower),
                         feature_value(ensemble, split, upper));
}

enum { NONE_VOTED = INT32_MAX };

typedef struct {
    const Ensemble *ensemble;
    const double *lower, *upper;
    Tally *tallies;
    uint32_t leaves, first_voted; // the outputs that the tree votes for form a list
} Ballot;

static void count_votes(Ballot *ballot, const TreeNode *at) {
    const Trees *trees = ballot->ensemble->trees;
    if (at->kind == TREE_SPLIT) {
        for (unsigned side = 0; side < 2; side++)
            if (ensemble_reaches(ballot->ensemble, at, side, ballot->lower, ballot->upper))
                count_votes(ballot, split_child(trees, at, side));
        return;
    }
    ballot->leaves++;
    for (const Vote *vote = trees->votes + at->first; vote < trees->votes + at->first + at->count;
         vote++) {
        Tally *tally = &ballot->tallies[vote->output];
        if (tally->leaves++ == 0) {
            tally->least = tally->greatest = vote->value;
            tally->next_voted = ballot->first_voted;
            ballot->first_voted = vote->output;
        }
        tally->least = lesser(vote->value, tally->least);
        tally->greatest = greater(vote->value, tally->greatest);
    }
}

void ensemble_tally(const Node *node, const double *lower, const double *upper, Tally *tallies) {
    const Trees *trees = node->ensemble.trees;
    for (size_t i = 0; i < node->size; i++)
        tallies[i] = (Tally){0};
    for (size_t t = 0; t < trees->count; t++) {
        Ballot ballot = {&node->ensemble, lower, upper, tallies, 0, NONE_VOTED};
        count_votes(&ballot, &trees->nodes[trees->roots[t]]);
        for (uint32_t i = ballot.first_voted; i != NONE_VOTED; i = tallies[i].next_voted) {
            Tally *tally = &tallies[i];
            bool may_abstain = tally->leaves < ballot.leaves;
            row_add_term(&tally->row, 1, may_abstain ? lesser(tally->least, 0) : tally->least,
                         may_abstain ? greater(tally->greatest, 0) : tally->greatest);
            tally->leaves = 0;
        }
    }
}

const Operator ENSEMBLE_OPERATOR = {
    .name = "ensemble",
    .well_formed = well_formed,
    .reads = reads,
    .redirect = redirect,
    .evaluate = evaluate,
};
