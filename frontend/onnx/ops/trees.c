// Tree ensembles. Where ONNX leaves a classifier's outputs open, they are onnxruntime's.
#include "frontend/onnx/classes.h"
#include "frontend/onnx/emit.h"
#include "frontend/onnx/operators.h"
#include "frontend/onnx/tree_lists.h"

// Numbered as TreeEnsemble's aggregate_function.
typedef enum { AGGREGATE_AVERAGE, AGGREGATE_SUM, AGGREGATE_MIN, AGGREGATE_MAX } Aggregate;

// A node that no root reaches may be the root that the writer meant.
static bool emit_trees(Call *call, Branches *source, DataType type, Value *result) {
    TRY(emit_branches(call, call->inputs[0], source, type, result));
    for (const Branch *at = source->branches; at < source->branches + source->count; at++)
        if (!at->reached && !source->tree_by_root)
            return FAIL_AT(call, at, "%s", "the tree's first node does not lead to it");
    return true;
}

static const Voters *voters_of(Call *call, const Value *sums) {
    const Node *node = graph_owner(call->importer->graph, sums->first);
    return count_voters(call, node->ensemble.trees, node->size, type_format(sums->type));
}

// `votes` has the outputs of each tree apart. An output that no tree votes for is 0.
static bool emit_extreme_votes(Call *call, const Branches *source, const Value *votes, double sign,
                               Value *result) {
    const Voters *voters = voters_of(call, votes);
    size_t trees = source->tree_count;
    size_t width = source->width;
    Shape shape = {2, {votes->shape.dims[0], (int64_t)width}};
    Rows rows;
    TRY(voters && rows_begin(call, shape_vector(votes->size), 1, &rows));
    for (size_t i = 0; i < shape_size(&shape); i++) {
        size_t first = i / width * trees * width + i % width;
        size_t some = first;
        for (size_t at = first; at < first + trees * width; at += width) {
            if (voters[at].trees && !voters[at].always)
                return REFUSE(call, "it takes the extreme of trees that vote for an output at "
                                    "some of their leaves only");
            some = voters[at].always ? at : some;
        }
        for (size_t at = first; at < first + trees * width; at += width)
            rows_copy(&rows, votes, voters[at].always ? at : some);
    }
    return rows_finish(call, &rows, votes->type, result) &&
           emit_extremum(call, result, sign, shape, result);
}

// Where no tree votes for an output, onnxruntime may leave its base value out.
static bool check_base(Call *call, const Branches *source, const Value *sums, const Value *base) {
    const Voters *voters = voters_of(call, sums);
    TRY(voters);
    for (size_t k = 0; k < base->size; k++) {
        size_t always = 0;
        for (size_t at = k; at < (size_t)sums->shape.dims[1]; at += source->width)
            always += voters[at].always;
        if (base->numbers[k] != 0 && always <= (source->base != NULL))
            return REFUSE(call,
                          "output %zu has a base value, but no tree that votes for it at every "
                          "leaf, on which runtimes disagree",
                          k);
    }
    return true;
}

static bool emit_aggregate(Call *call, Branches *source, Aggregate aggregate, const Value *base,
                           DataType type, Value *result) {
    source->base = aggregate == AGGREGATE_SUM && base->size ? base->numbers : NULL;
    source->apart = aggregate >= AGGREGATE_MIN;
    Value sums;
    TRY(emit_trees(call, source, type, &sums) && check_base(call, source, &sums, base));
    *result = sums;
    if (source->apart)
        TRY(emit_extreme_votes(call, source, &sums, aggregate == AGGREGATE_MAX ? 1 : -1, result));
    if (aggregate == AGGREGATE_AVERAGE) {
        Rows rows;
        TRY(rows_begin(call, sums.shape, 1, &rows));
        for (size_t i = 0; i < sums.size; i++) {
            rows_add_scaled(&rows, number_reciprocal((double)source->tree_count), &sums, i);
            rows_next(&rows, 0);
        }
        TRY(rows_finish(call, &rows, type, result));
    }
    return source->base || !base->size || emit_sum(call, result, 1, base, result);
}

static bool read_width(Call *call, int64_t count, Branches *source) {
    if (count < 1 || count > MAX_TREE_OUTPUTS)
        return FAIL(call->error, "it has %" PRId64 " outputs, not 1 to %d", count,
                    MAX_TREE_OUTPUTS);
    *source = (Branches){.width = (size_t)count};
    return true;
}

static bool read_base(Call *call, size_t width, Value *base) {
    TRY(read_number_list(call, "base_values", base));
    base->shape = shape_vector(base->size);
    return !base->size || base->size == width ||
           REFUSE(call, "it has %zu base values for %zu scores, on which runtimes disagree",
                  base->size, width);
}

static bool finish_regressor(Call *call, Branches *source, Aggregate aggregate, DataType type) {
    Transform transform = TRANSFORM_NONE;
    Value base;
    Value scores;
    TRY(read_transform(call, &transform) && read_base(call, source->width, &base));
    if (transform != TRANSFORM_NONE && source->width == 1)
        return REFUSE(call, "it transforms a lone target, on which runtimes disagree");
    return emit_aggregate(call, source, aggregate, &base, type, &scores) &&
           emit_transform(call, &scores, transform, 0);
}

bool lower_tree_regressor(Call *call) {
    static const char *const NAMES[] = {"SUM", "AVERAGE", "MIN", "MAX", NULL};
    static const Aggregate AGGREGATES[] = {AGGREGATE_SUM, AGGREGATE_AVERAGE, AGGREGATE_MIN,
                                           AGGREGATE_MAX};
    Branches source;
    int choice = 0;
    return attribute_choice(call, "aggregate_function", NAMES, &choice) &&
           read_width(call, attribute_integer(call, "n_targets", 1), &source) &&
           read_numbered_trees(call, "target", &source) &&
           finish_regressor(call, &source, AGGREGATES[choice], TYPE_FLOAT);
}

bool lower_tree_ensemble(Call *call) {
    int64_t aggregate = attribute_integer(call, "aggregate_function", AGGREGATE_SUM);
    if (aggregate < 0 || aggregate > AGGREGATE_MAX)
        return FAIL(call->error, "it has the unknown aggregate %" PRId64, aggregate);
    DataType type = call->inputs[0]->type;
    if (type != TYPE_FLOAT && type != TYPE_DOUBLE)
        return REFUSE(call, "its input holds %s, and not float32 or float64", type_name(type));
    Branches source;
    return read_width(call, attribute_integer(call, "n_targets", 1), &source) &&
           read_indexed_trees(call, &source) &&
           finish_regressor(call, &source, (Aggregate)aggregate, type);
}

// Puts weight·v + bias before v, the last of each row.
static bool emit_pairs(Call *call, const Value *x, double weight, double bias, Value *result) {
    size_t width = (size_t)x->shape.dims[1];
    Rows rows;
    TRY(rows_begin(call, (Shape){2, {x->shape.dims[0], 2}}, 1, &rows));
    for (size_t last = width - 1; last < x->size; last += width) {
        rows_add(&rows, weight, x, last);
        rows_next(&rows, bias);
        rows_copy(&rows, x, last);
    }
    return rows_finish(call, &rows, x->type, result);
}

// The second class wins where the last score passes the threshold.
static bool emit_binary_label(Call *call, const Value *scores, double threshold,
                              const double *classes, Transform transform) {
    Value pairs;
    return emit_pairs(call, scores, 0, threshold, &pairs) &&
           emit_label(call, &pairs, classes, name_raw_scores(call, 1, transform), call->outputs);
}

// One score serves two classes. Without a negative weight, it is taken for a probability.
static bool lower_lone_score(Call *call, Branches *source, const double *classes,
                             Transform transform) {
    bool is_probability = true;
    for (const Branch *at = source->branches; at < source->branches + source->count; at++)
        is_probability &= !at->count || source->votes[at->first].value >= 0;
    if (transform == TRANSFORM_SOFTMAX)
        return REFUSE(call, "it takes the softmax of one score, on which runtimes disagree");
    source->width = 1;
    Value base;
    Value score;
    Value *raw = NEW_FOR_VALUE(call, Value, 1);
    TRY(raw && read_base(call, 1, &base) &&
        emit_aggregate(call, source, AGGREGATE_SUM, &base, TYPE_FLOAT, &score) &&
        emit_binary_label(call, &score, is_probability ? 0.5 : 0, classes, transform) &&
        emit_pairs(call, &score, -1, is_probability && transform == TRANSFORM_NONE, raw));
    Value *result = &call->outputs[1];
    *result = *raw;
    if (transform == TRANSFORM_LOGISTIC)
        TRY(emit_link(call, &score, LINK_LOGISTIC, name_raw_scores(call, 1, transform), &score) &&
            emit_pairs(call, &score, -1, 1, result));
    result->raw = raw;
    return true;
}

// onnxruntime passes over a class that no tree has voted for, which matters unless that has lost.
static bool every_class_competes(const Branches *source, const Voters *voters) {
    bool always = true;
    for (size_t k = 0; k < source->width; k++)
        always &= voters[k].always > 0;
    bool positive = true;
    for (const Branch *at = source->branches; at < source->branches + source->count; at++) {
        double greatest = at->mode == BRANCH_LEAF ? 0 : 1;
        for (uint32_t k = at->first; k < at->first + at->count; k++)
            greatest = greater(source->votes[k].value, greatest);
        positive &= greatest > 0;
    }
    for (size_t k = 0; k < source->width; k++)
        positive &= voters[k].positive_only;
    return always || positive;
}

static bool votes_for_first_only(const Branches *source) {
    for (const Branch *at = source->branches; at < source->branches + source->count; at++)
        for (uint32_t k = at->first; k < at->first + at->count; k++)
            TRY(source->votes[k].output == 0);
    return true;
}

bool lower_tree_classifier(Call *call) {
    static const double INDICES[] = {0, 1};
    const double *classes = NULL;
    size_t count = 0;
    Transform transform = TRANSFORM_NONE;
    Branches source;
    if (call->output_count != 2)
        return FAIL(call->error, "it must have two outputs, the label and the scores");
    TRY(read_transform(call, &transform) &&
        read_classes(call, "classlabels_int64s", &classes, &count) &&
        read_width(call, (int64_t)count, &source) && read_numbered_trees(call, "class", &source));
    if (count == 1)
        return REFUSE(call, "it has only one class, on which runtimes disagree");
    if (count == 2 && votes_for_first_only(&source))
        return lower_lone_score(call, &source, classes, transform);
    Value base;
    Value scores;
    TRY(read_base(call, count, &base) &&
        emit_aggregate(call, &source, AGGREGATE_SUM, &base, TYPE_FLOAT, &scores));
    const Voters *voters = voters_of(call, &scores);
    TRY(voters);
    if (count == 2 && (base.size || !voters[0].always || !voters[1].always))
        return REFUSE(call, "it has two scores for two classes, with base values or with leaves "
                            "that leave one out, on which runtimes disagree");
    if (count == 2)
        TRY(emit_binary_label(call, &scores, 0, INDICES, transform));
    else if (every_class_competes(&source, voters))
        TRY(emit_label(call, &scores, classes, name_raw_scores(call, 1, transform), call->outputs));
    return emit_transform(call, &scores, transform, 1);
}
