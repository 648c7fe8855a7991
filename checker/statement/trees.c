// An ensemble in sums and units: a step for each cut, a conjunction for each box that reaches a
// leaf, and the sum of their votes.
#include "checker/leaves.h"
#include "checker/statement/spelling.h"

#include <stdlib.h>

// A value is past the cut where its step is 1, or where it is 0 if that is `flipped`.
typedef struct {
    Element feature;
    double cut;
    FloatType type;
    bool flipped;
} CutStep;

// A failure votes for the output after the last.
typedef struct {
    uint32_t output, box;
    double value;
} BoxVote;

typedef struct {
    Arena scratch;
    const Node *node;
    CutStep *steps;
    BoxVote *votes;
    size_t step_count, step_capacity, vote_count, vote_capacity;
    Element first_step;
    SumList sums;
} TreeSpeller;

static int compare_steps(const void *first, const void *second) {
    const CutStep *a = first;
    const CutStep *b = second;
    if (a->feature != b->feature)
        return a->feature < b->feature ? -1 : 1;
    return (a->cut > b->cut) - (a->cut < b->cut);
}

static bool list_steps(TreeSpeller *speller, Error *error) {
    const Ensemble *ensemble = &speller->node->ensemble;
    const Trees *trees = ensemble->trees;
    for (const TreeNode *at = trees->nodes; at < trees->nodes + trees->roots[trees->count]; at++)
        for (uint32_t k = 0; at->kind == TREE_SPLIT && k < at->count; k++) {
            Element feature = ensemble->features[at->feature];
            double cut = cut_of_feature(speller->sums.graph, feature, trees->cuts[at->first + k]);
            if (!GROW(&speller->scratch, speller->steps, speller->step_capacity,
                      speller->step_count + 1))
                return FAIL_MEMORY(error);
            speller->steps[speller->step_count] =
                (CutStep){feature, cut, trees->types[at->feature], false};
            speller->step_count += isfinite(cut) != 0;
        }
    if (speller->step_count)
        qsort(speller->steps, speller->step_count, sizeof(CutStep), compare_steps);
    return true;
}

static bool add_steps(TreeSpeller *speller, Error *error) {
    size_t kept = 0;
    for (size_t k = 0; k < speller->step_count; k++) {
        CutStep step = speller->steps[k];
        const CutStep *last = kept ? &speller->steps[kept - 1] : NULL;
        if (last && last->feature == step.feature && last->type != step.type)
            return FAIL(error, "node '%.200s' splits on one value in two types",
                        speller->node->name);
        if (last && compare_steps(&step, last) == 0)
            continue;
        Limit past = limit_past_cut(speller->sums.graph, step.feature, step.type, step.cut);
        step.flipped = !past.strict;
        sums_term(&speller->sums, step.feature, step.flipped ? -1 : 1);
        sums_end(&speller->sums, (Inexact){step.flipped ? past.at : -past.at, 0});
        speller->steps[kept++] = step;
    }
    speller->step_count = kept;
    return sums_add_units(&speller->sums, speller->node, ACTIVATION_ABOVE, &speller->first_step,
                          error);
}

// Adds `weight` where the feature is past the cut, and returns the constant that goes with that.
static double add_past(TreeSpeller *speller, Element feature, double cut, double weight) {
    if (isinf(cut))
        return cut < 0 ? weight : 0;
    const CutStep *step = bsearch(&(CutStep){.feature = feature, .cut = cut}, speller->steps,
                                  speller->step_count, sizeof *step, compare_steps);
    sums_term(&speller->sums, speller->first_step + (Element)(step - speller->steps),
              step->flipped ? -weight : weight);
    return step->flipped ? weight : 0;
}

// A table's box is one condition. Any other is a ReLU of 1, less 2 for each condition that fails.
static void add_box(const LeafWalk *walk, const TreeNode *leaf) {
    TreeSpeller *speller = walk->context;
    double weight = walk->trees->table_width ? 1 : 2;
    double bias = 1;
    for (size_t d = 0; d < walk->depth; d++) {
        Element feature = walk->path[d];
        size_t first = 0;
        while (walk->path[first] != feature)
            first++;
        if (first < d)
            continue;
        bias += add_past(speller, feature, walk->cells[feature].lower, weight) - weight;
        bias += add_past(speller, feature, walk->cells[feature].upper, -weight);
    }
    bool fails = leaf->kind == TREE_FAILURE;
    for (uint32_t k = 0; k < (fails ? 1 : leaf->count) && !speller->scratch.exhausted; k++) {
        Vote vote =
            fails ? (Vote){(uint32_t)speller->node->size, 1} : walk->trees->votes[leaf->first + k];
        if (GROW(&speller->scratch, speller->votes, speller->vote_capacity,
                 speller->vote_count + 1))
            speller->votes[speller->vote_count++] =
                (BoxVote){vote.output, (uint32_t)speller->sums.count, vote.value};
    }
    sums_end(&speller->sums, (Inexact){bias, 0});
}

static bool add_boxes(TreeSpeller *speller, Element *first, Error *error) {
    const Node *node = speller->node;
    const Graph *graph = speller->sums.graph;
    const Trees *trees = node->ensemble.trees;
    LeafWalk walk = {graph,
                     trees,
                     node->ensemble.features,
                     NEW(&speller->scratch, Range, graph->element_count),
                     .visit = add_box,
                     .context = speller};
    TRY(arena_ok(&speller->scratch, error));
    for (size_t f = 0; f < trees->feature_count; f++)
        walk.cells[walk.features[f]] = (Range){-INFINITY, INFINITY};
    for (size_t t = 0; t < trees->count; t++)
        leaves_walk(&walk, &trees->nodes[trees->roots[t]]);
    *first = (Element)graph->element_count;
    return arena_ok(&speller->scratch, error) &&
           (trees->table_width
                ? sums_add(&speller->sums, node, (Rounding){0}, error)
                : sums_add_units(&speller->sums, node, ACTIVATION_RELU, first, error));
}

static int compare_votes(const void *first, const void *second) {
    const BoxVote *a = first;
    const BoxVote *b = second;
    if (a->output != b->output)
        return a->output < b->output ? -1 : 1;
    return (a->box > b->box) - (a->box < b->box);
}

static bool add_votes(TreeSpeller *speller, Element first_box, Element *failure, Error *error) {
    const Node *node = speller->node;
    const BoxVote *votes = speller->votes;
    if (speller->vote_count)
        qsort(speller->votes, speller->vote_count, sizeof *votes, compare_votes);
    size_t end = speller->vote_count;
    for (; end && votes[end - 1].output == node->size; end--)
        sums_term(&speller->sums, first_box + votes[end - 1].box, 1);
    if (node->ensemble.trees->can_fail)
        *failure = sums_end(&speller->sums, (Inexact){-0.5, 0});
    TRY(sums_add(&speller->sums, node, (Rounding){0}, error));
    for (size_t output = 0, k = 0; output < node->size; output++) {
        for (; k < end && votes[k].output == output; k++)
            sums_term(&speller->sums, first_box + votes[k].box, votes[k].value);
        sums_end(&speller->sums, (Inexact){0});
    }
    return sums_add(&speller->sums, node, node->rounding, error);
}

bool spell_trees(Graph *graph, const Node *node, Element *failure, Error *error) {
    TreeSpeller speller = {.node = node, .sums.graph = graph};
    Element first_box = 0;
    bool ok = list_steps(&speller, error) && add_steps(&speller, error) &&
              add_boxes(&speller, &first_box, error) &&
              add_votes(&speller, first_box, failure, error);
    arena_free(&speller.scratch);
    return ok;
}
