#include "frontend/onnx/branches.h"

#include "frontend/onnx/emit.h"
#include "frontend/onnx/features.h"

#include <string.h>

enum { UNREAD = INT32_MAX };

// The arrays are in the call's scratch.
typedef struct {
    Call *call;
    Branches *source;
    const Value *x;
    size_t columns, first_element, first_output; // the last two of the row and tree in hand
    int64_t tree;
    uint32_t *feature_of; // per element of x
    Feature *features;
    TreeNode *nodes;
    double *cuts, *listed; // `listed` holds one split's cuts before they are traced
    Vote *votes;
    size_t feature_count, node_count, cut_count, vote_count;
    size_t feature_capacity, node_capacity, cut_capacity, listed_capacity, vote_capacity;
    bool can_fail;
} Nursery;

#define GROW(nursery, array, capacity, needed)                                                     \
    ((nursery)->array = arena_grow(&(nursery)->call->scratch, (nursery)->array,                    \
                                   &(nursery)->capacity, needed, sizeof *(nursery)->array),        \
     arena_ok(&(nursery)->call->scratch, (nursery)->call->error))

bool check_node_count(Call *call, size_t count) {
    return count <= MAX_TREE_NODES ||
           FAIL(call->error, "its trees pass the limit of %d nodes", MAX_TREE_NODES);
}

static bool add_node(Nursery *nursery, TreeNode node) {
    TRY(check_node_count(nursery->call, nursery->node_count + 1) &&
        spend(nursery->call->importer, 1, sizeof node) &&
        GROW(nursery, nodes, node_capacity, nursery->node_count + 1));
    nursery->nodes[nursery->node_count++] = node;
    return true;
}

static bool add_leaf(Nursery *nursery, TreeNodeKind kind, const Vote *votes, uint32_t count) {
    TRY(add_node(nursery, (TreeNode){kind, .first = (uint32_t)nursery->vote_count, count}) &&
        spend(nursery->call->importer, count, sizeof *votes) &&
        GROW(nursery, votes, vote_capacity, nursery->vote_count + count + 1));
    for (uint32_t k = 0; k < count; k++)
        nursery->votes[nursery->vote_count++] =
            (Vote){votes[k].output + (uint32_t)nursery->first_output, votes[k].value};
    nursery->can_fail |= kind == TREE_FAILURE;
    return true;
}

static bool find_feature(Nursery *nursery, size_t index, uint32_t *feature) {
    if (nursery->feature_of[index] == UNREAD) {
        TRY(spend(nursery->call->importer, 1, sizeof(Feature)) &&
            GROW(nursery, features, feature_capacity, nursery->feature_count + 1) &&
            feature_trace(nursery->call, value_element(nursery->x, index),
                          type_as_port(nursery->x->type),
                          &nursery->features[nursery->feature_count]));
        nursery->feature_of[index] = (uint32_t)nursery->feature_count++;
    }
    *feature = nursery->feature_of[index];
    return true;
}

static bool enter(Nursery *nursery, Branch *branch) {
    branch->tree = nursery->source->tree_by_root ? nursery->tree : branch->tree;
    if (branch->on_path)
        return FAIL_AT(nursery->call, branch, "%s", "it is its own descendant");
    branch->reached = true;
    if (branch->mode >= BRANCH_LEAF)
        return true;
    if (branch->feature < 0 || (uint64_t)branch->feature >= nursery->columns)
        return FAIL_AT(nursery->call, branch, "it splits on feature %" PRId64 ", of %zu features",
                       branch->feature, nursery->columns);
    if (branch->mode != BRANCH_MEMBER && isnan(branch->threshold))
        return FAIL_AT(nursery->call, branch, "%s", "its threshold is NaN");
    return true;
}

// Exporters spell a set as a chain of equations that share their true branch.
static bool continues_set(const Branch *branch, const Branch *next) {
    return branch->mode == BRANCH_EQ && next->mode == BRANCH_EQ &&
           next->feature == branch->feature && next->if_true == branch->if_true;
}

// Shared subtrees can make a small file a huge tree, which this finds out before it is grown. It
// counts too few where the tree is damaged or too deep, and stops just past the limit.
static size_t measure(Branches *source, Branch *branch, int depth) {
    if (branch->mode >= BRANCH_LEAF || branch->size || depth > MAX_TREE_DEPTH)
        return branch->size ? branch->size : 1;
    branch->size = 1;
    Branch *next = &source->branches[branch->if_false];
    size_t size = measure(source, next, depth + 1);
    if (!continues_set(branch, next))
        size += 1 + measure(source, &source->branches[branch->if_true], depth + 1);
    branch->size = size > MAX_TREE_NODES ? MAX_TREE_NODES + 1 : (uint32_t)size;
    return branch->size;
}

// Lists the values that a branch compares with. `last` ends its chain.
static bool list_values(Nursery *nursery, Branch *branch, Branch **last, size_t *count) {
    const Branches *source = nursery->source;
    *count = 0;
    for (*last = branch;;) {
        size_t added = branch->mode == BRANCH_MEMBER ? branch->count : 1;
        TRY(spend(nursery->call->importer, added, sizeof(double)) &&
            GROW(nursery, listed, listed_capacity, 2 * (*count + added) + 1));
        for (size_t k = 0; k < added; k++)
            nursery->listed[(*count)++] = branch->mode == BRANCH_MEMBER
                                              ? source->members[branch->first + k]
                                              : (*last)->threshold;
        (*last)->on_path = true;
        Branch *next = &source->branches[(*last)->if_false];
        if (!continues_set(*last, next))
            return true;
        TRY(enter(nursery, next));
        *last = next;
    }
}

// Turns the listed values into cuts, in place, and says which side is the true one.
static size_t list_cuts(BranchMode mode, FloatType type, double *listed, size_t count,
                        unsigned *true_side) {
    *true_side = mode != BRANCH_LEQ && mode != BRANCH_LT && mode != BRANCH_NEQ;
    if (mode < BRANCH_EQ) {
        bool keeps_threshold = mode == BRANCH_LEQ || mode == BRANCH_GT;
        *listed = keeps_threshold ? float_floor(type, *listed) : float_before(type, *listed);
        return 1;
    }
    count = cuts_sort(listed, count);
    for (size_t k = count; k-- > 0;) {
        listed[2 * k + 1] = float_floor(type, listed[k]);
        listed[2 * k] = float_before(type, listed[k]);
    }
    return 2 * count;
}

static bool grow(Nursery *nursery, Branch *branch, int depth) {
    Branches *source = nursery->source;
    TRY(enter(nursery, branch));
    if (branch->mode >= BRANCH_LEAF)
        return add_leaf(nursery, branch->mode == BRANCH_LEAF ? TREE_LEAF : TREE_FAILURE,
                        source->votes + branch->first, branch->count);
    if (depth == MAX_TREE_DEPTH)
        return FAIL_AT(nursery->call, branch, "it passes the limit of %d levels", MAX_TREE_DEPTH);
    TreeNode split = {TREE_SPLIT, .first = (uint32_t)nursery->cut_count};
    Branch *last = NULL;
    size_t count = 0;
    unsigned true_side = 0;
    bool swaps = false;
    TRY(find_feature(nursery, nursery->first_element + (size_t)branch->feature, &split.feature) &&
        list_values(nursery, branch, &last, &count));
    const Feature *feature = &nursery->features[split.feature];
    count = list_cuts(branch->mode, feature->read_as, nursery->listed, count, &true_side);
    size_t room = count + feature->table_size + 1;
    TRY(spend(nursery->call->importer, room, sizeof(double)) &&
        GROW(nursery, cuts, cut_capacity, nursery->cut_count + room));
    split.count = (uint32_t)feature_cuts(feature, nursery->listed, count,
                                         nursery->cuts + nursery->cut_count, &swaps);
    nursery->cut_count += split.count;
    size_t index = nursery->node_count;
    TRY(add_node(nursery, split));
    for (unsigned side = 0; side < 2; side++) {
        nursery->nodes[index].second = (uint32_t)nursery->node_count;
        uint32_t child = (side ^ swaps) == true_side ? last->if_true : last->if_false;
        TRY(grow(nursery, &source->branches[child], depth + 1));
    }
    for (; branch != last; branch = &source->branches[branch->if_false])
        branch->on_path = false;
    last->on_path = false;
    return true;
}

// The base values are one more tree, since a runtime may add them at any time.
static bool add_base(Nursery *nursery) {
    size_t width = nursery->source->width;
    Vote *votes = NEW_SCRATCH(nursery->call, Vote, width);
    TRY(votes);
    for (size_t i = 0; i < width; i++)
        votes[i] = (Vote){(uint32_t)i, nursery->source->base[i]};
    return add_leaf(nursery, TREE_LEAF, votes, (uint32_t)width);
}

static bool grow_rows(Nursery *nursery, size_t rows, size_t outputs, uint32_t *roots) {
    Branches *source = nursery->source;
    for (size_t row = 0; row < rows; row++) {
        nursery->first_element = row * nursery->columns;
        nursery->first_output = row * outputs;
        if (source->is_table) // so that tree t reads feature t
            TRY(find_feature(nursery, row, &(uint32_t){0}));
        for (size_t t = 0; t < source->tree_count; t++) {
            nursery->tree = (int64_t)t;
            TRY(grow(nursery, &source->branches[source->roots[t]], 0));
            *++roots = (uint32_t)nursery->node_count;
            nursery->first_output += source->apart ? source->width : 0;
        }
        if (source->base) {
            TRY(add_base(nursery));
            *++roots = (uint32_t)nursery->node_count;
        }
    }
    return true;
}

static void count_tree(const Trees *trees, size_t tree, const FloatFormat *format, Voters *voters) {
    const TreeNode *first = trees->nodes + trees->roots[tree];
    const TreeNode *end = trees->nodes + trees->roots[tree + 1];
    for (const TreeNode *at = first; at < end; at++)
        for (uint32_t k = 0; at->kind == TREE_LEAF && k < at->count; k++) {
            Vote vote = trees->votes[at->first + k];
            Voters *entry = &voters[vote.output];
            entry->leaves++;
            entry->largest = greater(fabs(vote.value), entry->largest);
            entry->positive_only &= vote.value >= 0;
            entry->typed &= format_round(format, vote.value) == vote.value &&
                            (vote.value == 0 || fabs(vote.value) >= format->smallest);
            if (vote.value != 0 && isfinite(vote.value))
                entry->quantum = lesser(lowest_bit(vote.value), entry->quantum);
        }
    for (const TreeNode *at = first; at < end; at++)
        for (uint32_t k = 0; at->kind == TREE_LEAF && k < at->count; k++) {
            Voters *entry = &voters[trees->votes[at->first + k].output];
            entry->trees += entry->leaves > 0;
            entry->always += entry->leaves == (size_t)(end - first + 1) / 2;
            entry->size = add_up(entry->size, entry->largest);
            entry->leaves = 0;
            entry->largest = 0;
        }
}

Voters *count_voters(Call *call, const Trees *trees, size_t outputs, const FloatFormat *format) {
    Voters *voters = NEW_SCRATCH(call, Voters, outputs);
    for (size_t i = 0; voters && i < outputs; i++)
        voters[i] = (Voters){.positive_only = true, .quantum = INFINITY, .typed = true};
    for (size_t t = 0; voters && t < trees->count; t++)
        count_tree(trees, t, format, voters);
    return voters;
}

// Sums that are exact in any order, such as a lone tree's, need no allowance.
static bool set_rounding(Call *call, Node *node, const FloatFormat *format) {
    size_t outputs = shape_size(&node->shape);
    const Voters *voters = count_voters(call, node->ensemble.trees, outputs, format);
    TRY(voters);
    for (const Voters *entry = voters; entry < voters + outputs; entry++) {
        bool exact = entry->trees < 2 ||
                     (entry->quantum >= format->smallest && entry->size <= format->largest &&
                      entry->size * format->unit <= entry->quantum);
        if (!exact || !entry->typed)
            node->rounding.run.format = format;
        if (!entry->typed)
            node->rounding.run.products = 2; // since a lone term with one is taken to be exact
    }
    return true;
}

static bool keep_ensemble(const Nursery *nursery, Trees trees, Ensemble *ensemble) {
    Arena *arena = &nursery->call->importer->graph->arena;
    Element *features = NEW(arena, Element, nursery->feature_count);
    FloatType *types = NEW(arena, FloatType, nursery->feature_count);
    TRY(arena_ok(arena, nursery->call->error));
    for (size_t f = 0; f < nursery->feature_count; f++) {
        features[f] = nursery->features[f].element;
        types[f] = nursery->features[f].type;
    }
    trees.nodes = COPY(arena, TreeNode, nursery->nodes, nursery->node_count);
    trees.cuts = COPY(arena, double, nursery->cuts, nursery->cut_count);
    trees.votes = COPY(arena, Vote, nursery->votes, nursery->vote_count);
    trees.types = types;
    trees.feature_count = nursery->feature_count;
    trees.can_fail = nursery->can_fail;
    *ensemble = (Ensemble){features, COPY(arena, Trees, &trees, 1)};
    return arena_ok(arena, nursery->call->error);
}

bool emit_branches(Call *call, Value *x, Branches *source, DataType type, Value *result) {
    if (!x->size || (!source->is_table && (x->shape.rank < 1 || x->shape.rank > 2)))
        return FAIL(call->error, "its input has the shape %s, and is no matrix of features",
                    shape_text(&x->shape).text);
    Value run = *x;
    if (is_constant(x)) {
        run = (Value){.kind = VALUE_VARIABLE, .type = x->type, .size = x->size};
        TRY(emit_run(call, x, &run.first));
    }
    size_t columns = source->is_table ? 1 : (size_t)x->shape.dims[x->shape.rank - 1];
    size_t rows = x->size / columns;
    size_t outputs = source->width * (source->apart ? source->tree_count : 1);
    Node node = {.kind = OP_ENSEMBLE, .shape = {2, {(int64_t)rows, (int64_t)outputs}}};
    Trees trees = {.count = rows * (source->tree_count + (source->base != NULL)),
                   .table_width = source->is_table ? outputs : 0};
    TRY(check_shape(&node.shape, call->error));
    size_t nodes = 0;
    for (size_t t = 0; t < source->tree_count && nodes <= MAX_TREE_NODES; t++)
        nodes += rows * measure(source, &source->branches[source->roots[t]], 0);
    TRY(check_node_count(call, nodes));
    uint32_t *roots = NEW_FOR_GRAPH(call, uint32_t, trees.count + 1);
    Nursery nursery = {call, source, &run, columns,
                       .feature_of = NEW_SCRATCH(call, uint32_t, x->size)};
    TRY(roots && nursery.feature_of && GROW(&nursery, cuts, cut_capacity, 1) &&
        GROW(&nursery, votes, vote_capacity, 1));
    for (size_t i = 0; i < x->size; i++)
        nursery.feature_of[i] = UNREAD;
    trees.roots = roots;
    return grow_rows(&nursery, rows, outputs, roots) &&
           keep_ensemble(&nursery, trees, &node.ensemble) &&
           set_rounding(call, &node, type_format(type)) && emit_node(call, node, type, result);
}
