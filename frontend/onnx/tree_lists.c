#include "frontend/onnx/tree_lists.h"

#include "frontend/onnx/tensor.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { NAME_CAPACITY = 48 };

bool read_number_list(Call *call, const char *name, Value *list) {
    char longer[NAME_CAPACITY];
    snprintf(longer, sizeof longer, "%s_as_tensor", name);
    const Onnx__AttributeProto *plain = attribute(call, name);
    const Onnx__AttributeProto *tensor = plain && plain->t ? plain : attribute(call, longer);
    if (!tensor || !tensor->t)
        return read_reals(call, name, NO_INPUT, list);
    if (plain && plain->n_floats)
        return FAIL(call->error, "it has both '%s' and '%s'", name, longer);
    TRY(tensor_describe(call->importer, tensor->t, list));
    list->allows_nan = true;
    return tensor_load(call->importer, list);
}

static bool check_length(Call *call, const char *name, size_t length, size_t wanted) {
    return length == wanted ||
           FAIL(call->error, "its list '%s' has %zu entries, not %zu", name, length, wanted);
}

static size_t integer_count(const Call *call, const char *name) {
    const Onnx__AttributeProto *found = attribute(call, name);
    return found ? found->n_ints : 0;
}

static bool integer_list(Call *call, const char *name, size_t count, const int64_t **list) {
    static const int64_t NONE[] = {0};
    TRY(check_length(call, name, integer_count(call, name), count));
    *list = count ? attribute(call, name)->ints : NONE;
    return true;
}

static bool number_list(Call *call, const char *name, size_t count, const double **list) {
    Value value;
    TRY(read_number_list(call, name, &value) && check_length(call, name, value.size, count));
    *list = value.numbers;
    return true;
}

static bool open_branches(Call *call, size_t count, Branches *source) {
    TRY(check_node_count(call, count));
    if (!count)
        return FAIL(call->error, "it has no trees");
    source->count = count;
    source->branches = NEW_SCRATCH(call, Branch, count);
    return source->branches;
}

static bool check_tree_count(Call *call, size_t count) {
    return count <= MAX_TREES || FAIL(call->error, "it passes the limit of %d trees", MAX_TREES);
}

static bool check_vote(Call *call, const Branch *leaf, int64_t output, double value, size_t width) {
    if (output < 0 || (uint64_t)output >= width)
        return FAIL_AT(call, leaf, "it votes for output %" PRId64 ", of %zu", output, width);
    return isfinite(value) || FAIL_AT(call, leaf, "its weight is %g", value);
}

// ---- Nodes that are numbered within their trees
// --------------------------------------------------

typedef struct {
    int64_t tree, id;
    uint32_t index;
} BranchKey;

static int compare_keys(const void *first, const void *second) {
    const BranchKey *a = first;
    const BranchKey *b = second;
    return a->tree != b->tree ? (a->tree > b->tree) - (a->tree < b->tree)
                              : (a->id > b->id) - (a->id < b->id);
}

static const BranchKey *find_key(const BranchKey *keys, size_t count, int64_t tree, int64_t id) {
    return bsearch(&(BranchKey){tree, id, 0}, keys, count, sizeof *keys, compare_keys);
}

static bool read_mode(Call *call, ProtobufCBinaryData text, Branch *branch) {
    static const char *const NAMES[] = {
        "BRANCH_LEQ", "BRANCH_LT",  "BRANCH_GTE",          "BRANCH_GT",
        "BRANCH_EQ",  "BRANCH_NEQ", [BRANCH_LEAF] = "LEAF"};
    for (branch->mode = 0; branch->mode <= BRANCH_LEAF; branch->mode++) {
        const char *name = NAMES[branch->mode];
        if (name && strlen(name) == text.len && !memcmp(name, text.data, text.len))
            return true;
    }
    return FAIL_AT(call, branch, "it has the unknown mode '%.*s'",
                   text.len < 40 ? (int)text.len : 40, text.len ? (const char *)text.data : "");
}

static bool read_nodes(Call *call, Branches *source, BranchKey *keys) {
    const Onnx__AttributeProto *modes = attribute(call, "nodes_modes");
    const int64_t *trees = NULL;
    const int64_t *ids = NULL;
    const int64_t *features = NULL;
    const double *thresholds = NULL;
    size_t count = source->count;
    TRY(integer_list(call, "nodes_treeids", count, &trees) &&
        integer_list(call, "nodes_nodeids", count, &ids) &&
        integer_list(call, "nodes_featureids", count, &features) &&
        number_list(call, "nodes_values", count, &thresholds) &&
        check_length(call, "nodes_modes", modes ? modes->n_strings : 0, count) && modes);
    bool sorted = true;
    for (size_t n = 0; n < count; n++) {
        Branch *branch = &source->branches[n];
        *branch = (Branch){trees[n], ids[n], .feature = features[n], .threshold = thresholds[n]};
        keys[n] = (BranchKey){trees[n], ids[n], (uint32_t)n};
        sorted &= n == 0 || compare_keys(&keys[n - 1], &keys[n]) < 0;
        TRY(read_mode(call, modes->strings[n], branch));
    }
    if (!sorted)
        qsort(keys, count, sizeof *keys, compare_keys);
    for (size_t n = 1; n < count; n++)
        if (!compare_keys(&keys[n - 1], &keys[n]))
            return FAIL_AT(call, &keys[n], "%s", "it is listed twice");
    return true;
}

// A tree's root is the first of its nodes, as runtimes have it.
static bool link_nodes(Call *call, Branches *source, const BranchKey *keys) {
    const int64_t *children[2] = {NULL, NULL};
    uint32_t *roots = NEW_SCRATCH(call, uint32_t, source->count);
    TRY(roots && integer_list(call, "nodes_truenodeids", source->count, &children[0]) &&
        integer_list(call, "nodes_falsenodeids", source->count, &children[1]));
    source->roots = roots;
    for (size_t n = 0; n < source->count; n++) {
        Branch *branch = &source->branches[n];
        if (n == 0 || branch->tree != branch[-1].tree)
            roots[source->tree_count++] = (uint32_t)n;
        for (int side = 0; side < 2 && branch->mode != BRANCH_LEAF; side++) {
            const BranchKey *child = find_key(keys, source->count, branch->tree, children[side][n]);
            if (!child)
                return FAIL_AT(call, branch, "its child %" PRId64 " is missing", children[side][n]);
            *(side ? &branch->if_false : &branch->if_true) = child->index;
        }
    }
    size_t distinct = 1;
    for (size_t n = 1; n < source->count; n++)
        distinct += keys[n].tree != keys[n - 1].tree;
    if (distinct != source->tree_count)
        return FAIL(call->error, "the nodes of each tree must be listed together");
    return check_tree_count(call, distinct);
}

static bool check_repeated_votes(Call *call, const Branches *source) {
    size_t *last_leaf = NEW_SCRATCH(call, size_t, source->width);
    TRY(last_leaf);
    for (size_t n = 0; n < source->count; n++) {
        const Branch *leaf = &source->branches[n];
        for (uint32_t k = leaf->first; k < leaf->first + leaf->count; k++) {
            if (last_leaf[source->votes[k].output] == n + 1)
                return FAIL_AT(call, leaf, "it votes for output %" PRIu32 " twice",
                               source->votes[k].output);
            last_leaf[source->votes[k].output] = n + 1;
        }
    }
    return true;
}

static bool read_votes(Call *call, const char *prefix, Branches *source, const BranchKey *keys) {
    static const char *const SUFFIXES[] = {"treeids", "nodeids", "ids", "weights"};
    char names[4][NAME_CAPACITY];
    for (int k = 0; k < 4; k++)
        snprintf(names[k], NAME_CAPACITY, "%s_%s", prefix, SUFFIXES[k]);
    size_t count = integer_count(call, names[0]);
    const int64_t *trees = NULL;
    const int64_t *ids = NULL;
    const int64_t *outputs = NULL;
    const double *weights = NULL;
    Vote *votes = NEW_SCRATCH(call, Vote, count);
    uint32_t *leaves = NEW_SCRATCH(call, uint32_t, count);
    TRY(votes && leaves && integer_list(call, names[0], count, &trees) &&
        integer_list(call, names[1], count, &ids) &&
        integer_list(call, names[2], count, &outputs) &&
        number_list(call, names[3], count, &weights));
    for (size_t k = 0; k < count; k++) {
        const BranchKey *key = find_key(keys, source->count, trees[k], ids[k]);
        if (!key || source->branches[key->index].mode != BRANCH_LEAF)
            return FAIL_AT(call, (&(BranchKey){trees[k], ids[k], 0}), "it has a weight, but is %s",
                           key ? "no leaf" : "missing");
        leaves[k] = key->index;
        TRY(check_vote(call, &source->branches[leaves[k]], outputs[k], weights[k], source->width));
        source->branches[leaves[k]].count++;
    }
    uint32_t first = 0;
    for (Branch *branch = source->branches; branch < source->branches + source->count; branch++) {
        branch->first = first;
        first += branch->count;
        branch->count = 0;
    }
    for (size_t k = 0; k < count; k++) {
        Branch *leaf = &source->branches[leaves[k]];
        votes[leaf->first + leaf->count++] = (Vote){(uint32_t)outputs[k], weights[k]};
    }
    source->votes = votes;
    return check_repeated_votes(call, source);
}

bool read_numbered_trees(Call *call, const char *prefix, Branches *source) {
    TRY(open_branches(call, integer_count(call, "nodes_treeids"), source));
    BranchKey *keys = NEW_SCRATCH(call, BranchKey, source->count);
    return keys && read_nodes(call, source, keys) && link_nodes(call, source, keys) &&
           read_votes(call, prefix, source, keys);
}

// ---- Nodes that are indexed across all trees, with the leaves apart
// ------------------------------

#define FAIL_IN_NODE(call, index, format, ...)                                                     \
    FAIL((call)->error, "tree node %zu: " format, index, __VA_ARGS__)

static bool read_children(Call *call, const char *ids_name, const char *kinds_name, size_t splits,
                          bool truth, Branches *source) {
    const int64_t *ids = NULL;
    const int64_t *is_leaf = NULL;
    TRY(integer_list(call, ids_name, splits, &ids) &&
        integer_list(call, kinds_name, splits, &is_leaf));
    for (size_t n = 0; n < splits; n++) {
        if (ids[n] < 0 || (uint64_t)ids[n] >= (is_leaf[n] ? source->count - splits : splits))
            return FAIL_IN_NODE(call, n, "its %s %" PRId64 " is missing",
                                is_leaf[n] ? "leaf" : "child", ids[n]);
        Branch *branch = &source->branches[n];
        *(truth ? &branch->if_true : &branch->if_false) =
            (uint32_t)((size_t)ids[n] + (is_leaf[n] ? splits : 0));
    }
    return true;
}

// The sets follow one another in the order of their nodes, each ended by a NaN.
static bool read_splits(Call *call, size_t splits, Branches *source) {
    const int64_t *features = NULL;
    const double *modes = NULL;
    const double *thresholds = NULL;
    Value members;
    TRY(integer_list(call, "nodes_featureids", splits, &features) &&
        number_list(call, "nodes_modes", splits, &modes) &&
        number_list(call, "nodes_splits", splits, &thresholds) &&
        read_number_list(call, "membership_values", &members));
    source->members = members.numbers;
    for (size_t n = 0, next = 0; n < splits; n++) {
        if (!(modes[n] >= 0 && modes[n] <= BRANCH_MEMBER))
            return FAIL_IN_NODE(call, n, "it has the unknown mode %g", modes[n]);
        Branch *branch = &source->branches[n];
        *branch = (Branch){0,           (int64_t)n,    (BranchMode)modes[n],
                           features[n], thresholds[n], .first = (uint32_t)next};
        if (branch->mode != BRANCH_MEMBER)
            continue;
        if (next >= members.size)
            return FAIL_IN_NODE(call, n, "%s", "its set of members is missing");
        while (next < members.size && !isnan(members.numbers[next++]))
            branch->count++;
    }
    return true;
}

bool read_indexed_trees(Call *call, Branches *source) {
    size_t splits = integer_count(call, "nodes_featureids");
    size_t leaves = integer_count(call, "leaf_targetids");
    source->tree_count = integer_count(call, "tree_roots");
    source->tree_by_root = true;
    TRY(check_tree_count(call, source->tree_count) &&
        open_branches(call, source->tree_count ? splits + leaves : 0, source));
    const int64_t *listed_roots = NULL;
    const int64_t *targets = NULL;
    const double *weights = NULL;
    uint32_t *roots = NEW_SCRATCH(call, uint32_t, source->tree_count);
    Vote *votes = NEW_SCRATCH(call, Vote, leaves);
    TRY(roots && votes && integer_list(call, "tree_roots", source->tree_count, &listed_roots) &&
        integer_list(call, "leaf_targetids", leaves, &targets) &&
        number_list(call, "leaf_weights", leaves, &weights) && read_splits(call, splits, source) &&
        read_children(call, "nodes_truenodeids", "nodes_trueleafs", splits, true, source) &&
        read_children(call, "nodes_falsenodeids", "nodes_falseleafs", splits, false, source));
    for (size_t k = 0; k < leaves; k++) {
        if (targets[k] < 0 || (uint64_t)targets[k] >= source->width || !isfinite(weights[k]))
            return FAIL(call->error, "leaf %zu gives %g to output %" PRId64 ", of %zu", k,
                        weights[k], targets[k], source->width);
        votes[k] = (Vote){(uint32_t)targets[k], weights[k]};
        source->branches[splits + k] =
            (Branch){.mode = BRANCH_LEAF, .first = (uint32_t)k, .count = 1};
    }
    for (size_t t = 0; t < source->tree_count; t++) {
        if (listed_roots[t] < 0 || (uint64_t)listed_roots[t] >= splits)
            return FAIL_AT(call, (&(BranchKey){(int64_t)t, listed_roots[t], 0}), "%s",
                           "it is the root, but is missing");
        roots[t] = (uint32_t)listed_roots[t];
    }
    source->roots = roots;
    source->votes = votes;
    return true;
}
