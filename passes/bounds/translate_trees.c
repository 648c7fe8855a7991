// A cut is a step, a set of cells a sum of steps, and a path the conjunction of its splits.
#include "ir/ensemble.h"
#include "passes/bounds/translate_jumps.h"

// A weighted sum, as it is gathered.
typedef struct {
    Wire *wires;
    double *weights;
    size_t count, wire_capacity, weight_capacity;
} TermList;

// A node of a tree, and a wire that is 1 where it is reached and else 0.
typedef struct {
    const TreeNode *at;
    Wire reached;
} Arrival;

typedef struct {
    Translation *translation;
    const Ensemble *ensemble;
    CutWires *cuts;
    Wire one;
    TermList *outputs, failures, side;
    Arrival *queue; // breadth first, so that each depth is one stage
    size_t queued;
} TreeWalk;

static void add_term(TreeWalk *walk, TermList *list, Wire wire, double weight) {
    Arena *arena = walk->cuts->arena;
    list->wires =
        arena_grow(arena, list->wires, &list->wire_capacity, list->count + 1, sizeof(Wire));
    list->weights =
        arena_grow(arena, list->weights, &list->weight_capacity, list->count + 1, sizeof(double));
    list->count = arena->exhausted ? 0 : list->count;
    if (arena->exhausted)
        return;
    list->wires[list->count] = wire;
    list->weights[list->count++] = weight;
}

static Wire add_sum(TreeWalk *walk, const TermList *list, double bias) {
    return circuit_add_sum(&walk->translation->circuit, list->wires, list->weights, list->count,
                           bias);
}

// A value rounds to the next cell from halfway on, give or take the tie.
static void add_steps(TreeWalk *walk, uint32_t index) {
    Circuit *circuit = &walk->translation->circuit;
    const Axis *axis = &walk->cuts->grid.axes[index];
    Wire *steps = walk->cuts->steps[index] = NEW(walk->cuts->arena, Wire, axis->cell_count);
    Wire x = translate_element(walk->translation, axis->element);
    for (size_t k = 0; steps && k + 1 < axis->cell_count; k++) {
        double threshold = axis->cuts[k] / 2 + cell_least(axis, k + 1) / 2;
        Wire pre = circuit_add_sum(circuit, &x, &(double){1}, 1, 0);
        circuit_set_bias(circuit, pre, range_round_out((Range){-threshold, -threshold}));
        steps[k] = circuit_add_stairs(circuit, pre, &STEP_UNIT, 0);
    }
}

static void add_cells(TreeWalk *walk, TermList *list, uint32_t axis, CellRange cells,
                      double weight) {
    const Wire *steps = walk->cuts->steps[axis];
    add_term(walk, list, cells.first ? steps[cells.first - 1] : walk->one, weight);
    if (cells.end < walk->cuts->grid.axes[axis].cell_count)
        add_term(walk, list, steps[cells.end - 1], -weight);
}

static bool reaches(const TreeWalk *walk, const TreeNode *split, unsigned side) {
    const Bounds *bounds = walk->translation->bounds;
    return ensemble_reaches(walk->ensemble, split, side, bounds->lower, bounds->upper);
}

// Splits that the bounds leave only one way are passed at once.
static void arrive(TreeWalk *walk, const TreeNode *at, Wire reached) {
    const Trees *trees = walk->ensemble->trees;
    while (at->kind == TREE_SPLIT && reaches(walk, at, 0) != reaches(walk, at, 1))
        at = split_child(trees, at, reaches(walk, at, 1));
    if (at->kind == TREE_SPLIT)
        walk->queue[walk->queued++] = (Arrival){at, reached};
    if (at->kind == TREE_FAILURE)
        add_term(walk, &walk->failures, reached, 1);
    for (uint32_t k = at->first; at->kind == TREE_LEAF && k < at->first + at->count; k++)
        add_term(walk, &walk->outputs[trees->votes[k].output], reached, trees->votes[k].value);
}

// p and s is relu(2p + 2s − 3), whose input stays clear of zero.
static void split(TreeWalk *walk, Arrival arrival, CellRange *ranges) {
    Circuit *circuit = &walk->translation->circuit;
    const Trees *trees = walk->ensemble->trees;
    uint32_t axis = walk->cuts->grid.axis_of[walk->ensemble->features[arrival.at->feature]];
    bool first = arrival.reached == walk->one;
    for (unsigned side = 0; side < 2; side++) {
        size_t count = split_cells(&walk->cuts->grid.axes[axis], trees, arrival.at, side, ranges);
        walk->side.count = 0;
        for (size_t k = 0; k < count; k++)
            add_cells(walk, &walk->side, axis, ranges[k], first ? 1 : 2);
        if (!first)
            add_term(walk, &walk->side, arrival.reached, 2);
        Wire wire = add_sum(walk, &walk->side, first ? 0 : -3);
        wire = first ? wire : circuit_add_relu(circuit, wire);
        circuit_assume(circuit, wire, (Range){0, 1});
        arrive(walk, split_child(trees, arrival.at, side), wire);
    }
}

// It reads one value, so each of its leaves is a run of cells.
static void walk_table(TreeWalk *walk, size_t tree, uint32_t axis) {
    const Trees *trees = walk->ensemble->trees;
    const Axis *cells = &walk->cuts->grid.axes[axis];
    for (uint32_t cell = 0; cell < cells->cell_count; cell++) {
        const TreeNode *at = &trees->nodes[trees->roots[tree]];
        while (at->kind == TREE_SPLIT)
            at = split_child(trees, at, split_side(trees, at, cell_least(cells, cell)));
        walk->side.count = 0;
        add_cells(walk, &walk->side, axis, (CellRange){cell, cell + 1}, 1);
        Wire wire = add_sum(walk, &walk->side, 0);
        circuit_assume(&walk->translation->circuit, wire, (Range){0, 1});
        arrive(walk, at, wire);
    }
}

static uint32_t axis_of_feature(const TreeWalk *walk, size_t feature) {
    return walk->cuts->grid.axis_of[walk->ensemble->features[feature]];
}

static void walk_trees(TreeWalk *walk) {
    const Trees *trees = walk->ensemble->trees;
    Circuit *circuit = &walk->translation->circuit;
    size_t most_cells = 0;
    for (size_t f = 0; f < trees->feature_count; f++) {
        uint32_t axis = axis_of_feature(walk, f);
        if (axis == NO_AXIS)
            continue;
        if (!walk->cuts->steps[axis])
            add_steps(walk, axis);
        size_t cells = walk->cuts->grid.axes[axis].cell_count;
        most_cells = cells > most_cells ? cells : most_cells;
    }
    circuit_end_stage(circuit);
    CellRange *ranges = NEW(walk->cuts->arena, CellRange, most_cells / 2 + 1);
    for (size_t t = 0; t < trees->count && !walk->cuts->arena->exhausted; t++) {
        const TreeNode *root = &trees->nodes[trees->roots[t]];
        if (trees->table_width && root->kind == TREE_SPLIT)
            walk_table(walk, t, axis_of_feature(walk, root->feature));
        else
            arrive(walk, root, walk->one);
    }
    for (size_t next = 0; next < walk->queued && !walk->cuts->arena->exhausted;
         circuit_end_stage(circuit))
        for (size_t end = walk->queued; next < end; next++)
            split(walk, walk->queue[next], ranges);
}

void translate_ensemble(Translation *translation, const Node *node, CutWires *cuts) {
    Circuit *circuit = &translation->circuit;
    const Trees *trees = node->ensemble.trees;
    TreeWalk walk = {translation,
                     &node->ensemble,
                     cuts,
                     circuit_add_constant(circuit, (Range){1, 1}),
                     NEW(cuts->arena, TermList, node->size),
                     .queue = NEW(cuts->arena, Arrival, trees->roots[trees->count])};
    if (cuts->arena->exhausted)
        return;
    walk_trees(&walk);
    for (Element i = 0; i < node->size; i++) {
        Wire sum = add_sum(&walk, &walk.outputs[i], 0);
        circuit_set_rounding(circuit, sum, &node->rounding, NULL);
        translation_assign(translation, node->first + i, sum);
    }
    if (walk.failures.count == 0)
        return;
    // At least half if either this or an earlier one fails.
    bool first = translation->failure == NO_WIRE;
    add_term(&walk, &walk.failures, translation->failure, 1);
    translation->failure = add_sum(&walk, &walk.failures, first ? -0.5 : 0);
}
