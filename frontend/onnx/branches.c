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
} TreesBuilder;

#define MAKE_ROOM(builder, array, capacity, needed)                                                \
    ((builder)->array = arena_grow(&(builder)->call->scratch, (builder)->array,                    \
                                   &(builder)->capacity, needed, sizeof *(builder)->array),        \
     arena_ok(&(builder)->call->scratch, (builder)->call->error))

bool check_node_count(Call *call, size_t count) {
    return count <= MAX_TREE_NODES ||
           FAIL(call->error, "its trees pass the limit of %d nodes", MAX_TREE_NODES);
}

static bool add_node(TreesBuilder *builder, TreeNode node) {
    TRY(check_node_count(builder->call, builder->node_count + 1) &&
        spend(builder->call->importer, 1, sizeof node) &&
        MAKE_ROOM(builder, nodes, node_capacity, builder->node_count + 1));
    builder->nodes[builder->node_count++] = node;
    return true;
}

static bool add_leaf(TreesBuilder *builder, TreeNodeKind kind, const Vote *votes, uint32_t count) {
    TRY(add_node(builder, (TreeNode){kind, .first = (uint32_t)builder->vote_count, count}) &&
        spend(builder->call->importer, count, sizeof *votes) &&
        MAKE_ROOM(builder, votes, vote_capacity, builder->vote_count + count + 1));
    for (uint32_t k = 0; k < count; k++)
        builder->votes[builder->vote_count++] =
            (Vote){votes[k].output + (uint32_t)builder->first_output, votes[k].value};
    builder->can_fail |= kind == TREE_FAILURE;
    return true;
}

static bool find_feature(TreesBuilder *builder, size_t index, uint32_t *feature) {
    if (builder->feature_of[index] == UNREAD) {
        TRY(spend(builder->call->importer, 1, sizeof(Feature)) &&
            MAKE_ROOM(builder, features, feature_capacity, builder->feature_count + 1) &&
            feature_trace(builder->call, value_element(builder->x, index),
                          type_as_port(builder->x->type),
                          &builder->features[builder->feature_count]));
        builder->feature_of[index] = (uint32_t)builder->feature_count++;
    }
    *feature = builder->feature_of[index];
    return true;
}

static bool enter(TreesBuilder *builder, Branch *branch) {
    branch->tree = builder->source->tree_by_root ? builder->tree : branch->tree;
    if (branch->on_path)
        return FAIL_AT(builder->call, branch, "%s", "it is its own descendant");
    branch->reached = true;
    if (branch->mode >= BRANCH_LEAF)
        return true;
    if (branch->feature < 0 || (uint64_t)branch->feature >= builder->columns)
        return FAIL_AT(builder->call, branch, "it splits on feature %" PRId64 ", of %zu features",
                       branch->feature, builder->columns);
    if (branch->mode != BRANCH_MEMBER && isnan(branch->threshold))
        return FAIL_AT(builder->call, branch, "%s", "its threshold is NaN");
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
static bool list_values(TreesBuilder *builder, Branch *branch, Branch **last, size_t *count) {
    const Branches *source = builder->source;
    *count = 0;
    for (*last = branch;;) {
        size_t added = branch->mode == BRANCH_MEMBER ? branch->count : 1;
        TRY(spend(builder->call->importer, added, sizeof(double)) &&
            MAKE_ROOM(builder, listed, listed_capacity, 2 * (*count + added) + 1));
        for (size_t k = 0; k < added; k++)
            builder->listed[(*count)++] = branch->mode == BRANCH_MEMBER
                                              ? source->members[branch->first + k]
                                              : (*last)->threshold;
        (*last)->on_path = true;
        Branch *next = &source->branches[(*last)->if_false];
        if (!continues_set(*last, next))
            return true;
        TRY(enter(builder, next));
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

static bool grow(TreesBuilder *builder, Branch *branch, int depth) {
    Branches *source = builder->source;
    TRY(enter(builder, branch));
    if (branch->mode >= BRANCH_LEAF)
        return add_leaf(builder, branch->mode == BRANCH_LEAF ? TREE_LEAF : TREE_FAILURE,
                        source->votes + branch->first, branch->count);
    if (depth == MAX_TREE_DEPTH)
        return FAIL_AT(builder->call, branch, "it passes the limit of %d levels", MAX_TREE_DEPTH);
    TreeNode split = {TREE_SPLIT, .first = (uint32_t)builder->cut_count};
    Branch *last = NULL;
    size_t count = 0;
    unsigned true_side = 0;
    bool swaps = false;
    TRY(find_feature(builder, builder->first_element + (size_t)branch->feature, &split.feature) &&
        list_values(builder, branch, &last, &count));
    const Feature *feature = &builder->features[split.feature];
    count = list_cuts(branch->mode, feature->read_as, builder->listed, count, &true_side);
    size_t room = count + feature->table_size + 1;
    TRY(spend(builder->call->importer, room, sizeof(double)) &&
        MAKE_ROOM(builder, cuts, cut_capacity, builder->cut_count + room));
    split.count = (uint32_t)feature_cuts(feature, builder->listed, count,
                                         builder->cuts + builder->cut_count, &swaps);
    builder->cut_count += split.count;
    size_t index = builder->node_count;
    TRY(add_node(builder, split));
    for (unsigned side = 0; side < 2; side++) {
        builder->nodes[index].second = (uint32_t)builder->node_count;
        uint32_t child = (side ^ swaps) == true_side ? last->if_true : last->if_false;
        TRY(grow(builder, &source->branches[child], depth + 1));
    }
    for (; branch != last; branch = &source->branches[branch->if_false])
        branch->on_path = false;
    last->on_path = false;
    return true;
}

// The base values are one more tree, since a runtime may add them at any time.
static bool add_base(TreesBuilder *builder) {
    size_t width = builder->source->width;
    Vote *votes = NEW_SCRATCH(builder->call, Vote, width);
    TRY(votes);
    for (size_t i = 0; i < width; i++)
        votes[i] = (Vote){(uint32_t)i, builder->source->base[i]};
    return add_leaf(builder, TREE_LEAF, votes, (uint32_t)width);
}

static bool grow_rows(TreesBuilder *builder, size_t rows, size_t outputs, uint32_t *roots) {
    Branches *source = builder->source;
    for (size_t row = 0; row < rows; row++) {
        builder->first_element = row * builder->columns;
        builder->first_output = row * outputs;
        if (source->is_table) // so that tree t reads feature t
            TRY(find_feature(builder, row, &(uint32_t){0}));
        for (size_t t = 0; t < source->tree_count; t++) {
            builder->tree = (int64_t)t;
            TRY(grow(builder, &source->branches[source->roots[t]], 0));
            *++roots = (uint32_t)builder->node_count;
            builder->first_output += source->apart ? source->width : 0;
        }
        if (source->base) {
            TRY(add_base(builder));
            *++roots = (uint32_t)builder->node_count;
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

static bool keep_ensemble(const TreesBuilder *builder, Trees trees, Ensemble *ensemble) {
    Arena *arena = &builder->call->importer->graph->arena;
    Element *features = NEW(arena, Element, builder->feature_count);
    FloatType *types = NEW(arena, FloatType, builder->feature_count);
    TRY(arena_ok(arena, builder->call->error));
    for (size_t f = 0; f < builder->feature_count; f++) {
        features[f] = builder->features[f].element;
        types[f] = builder->features[f].type;
    }
    trees.nodes = COPY(arena, TreeNode, builder->nodes, builder->node_count);
    trees.cuts = COPY(arena, double, builder->cuts, builder->cut_count);
    trees.votes = COPY(arena, Vote, builder->votes, builder->vote_count);
    trees.types = types;
    trees.feature_count = builder->feature_count;
    trees.can_fail = builder->can_fail;
    *ensemble = (Ensemble){features, COPY(arena, Trees, &trees, 1)};
    return arena_ok(arena, builder->call->error);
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
    TreesBuilder builder = {call, source, &run, columns,
                            .feature_of = NEW_SCRATCH(call, uint32_t, x->size)};
    TRY(roots && builder.feature_of && MAKE_ROOM(&builder, cuts, cut_capacity, 1) &&
        MAKE_ROOM(&builder, votes, vote_capacity, 1));
    for (size_t i = 0; i < x->size; i++)
        builder.feature_of[i] = UNREAD;
    trees.roots = roots;
    return grow_rows(&builder, rows, outputs, roots) &&
           keep_ensemble(&builder, trees, &node.ensemble) &&
           set_rounding(call, &node, type_format(type)) && emit_node(call, node, type, result);
}
