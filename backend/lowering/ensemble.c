// Trees: a binary for each cut of a feature, shared by all trees, and a fraction for each leaf.
#include "backend/lowering/lowering.h"

#include "support/rounding.h"

// Of a feature's range. A coefficient below this is far inside any tolerance, and upsets scaling.
static const double LEAST_STEP_SHARE = 1e-12;

// One walk over an ensemble's trees.
typedef struct {
    Lowering *lowering;
    const Node *node;
    CellRange *ranges;       // for one side of a split
    CellRange *hulls;        // per axis: what the path allows
    const TreeNode **leaves; // those in reach, whose columns are in a row from `first_column`
    size_t leaf_count;
    Column first_column;
} EnsembleWalk;

// The rows x ≤ the greatest value of its cell, and x ≥ the least. Where an end of the feature's
// range only rounds into a cell, that end stands for the cell.
static void confine(Lowering *lowering, const Axis *axis, Column first, bool above) {
    double lower = lowering->lower[axis->element];
    double upper = lowering->upper[axis->element];
    double end = above ? upper : lower;
    // Solvers drop coefficients below 1e-9, as the step to a small feature's next float would be.
    double scale = 1 / power_of_two_below(lesser(greater(-lower, upper), 1));
    sum_add_element(lowering, scale, axis->element);
    sum_add_constant(lowering, -scale * end);
    for (size_t step = 1; step < axis->cell_count; step++) {
        size_t cut = above ? axis->cell_count - 1 - step : step - 1;
        Range sides = sides_of_cut(lowering, axis, cut);
        double next = above ? greater(sides.lower, lower) : lesser(sides.upper, upper);
        if (fabs(next - end) <= LEAST_STEP_SHARE * (upper - lower))
            continue;
        if (above)
            sum_add_column(lowering, scale * (end - next), first + (Column)cut);
        else
            sum_add_complement(lowering, scale * (end - next), first + (Column)cut);
        end = next;
    }
    sum_constrain(
        lowering, above ? AT_MOST_ZERO : AT_LEAST_ZERO,
        make_name(lowering, above ? "top" : "bottom", (size_t)(axis - lowering->grid.axes)));
}

static double cell_middle(const Lowering *lowering, const Axis *axis, size_t cell) {
    double middle = format_round(float_format(axis->type),
                                 cell_least(axis, cell) / 2 + cell_greatest(axis, cell) / 2);
    return lesser(greater(middle, lowering->lower[axis->element]), lowering->upper[axis->element]);
}

// A column that no tolerance takes across a split, unless the cell is as narrow as that.
static void add_middle(Lowering *lowering, const Axis *axis, Column first, size_t input) {
    Element element = axis->element;
    Column middle = add_continuous(lowering, element, lowering->lower[element],
                                   lowering->upper[element], make_name(lowering, "mid_X_", input));
    double above = cell_middle(lowering, axis, axis->cell_count - 1);
    sum_add_column(lowering, 1, middle);
    sum_add_constant(lowering, -above);
    for (size_t cut = axis->cell_count - 1; cut-- > 0;) {
        double below = cell_middle(lowering, axis, cut);
        if (above - below <= LEAST_STEP_SHARE * (axis->upper - axis->lower))
            continue;
        sum_add_column(lowering, above - below, first + (Column)cut);
        above = below;
    }
    sum_constrain(lowering, EQUAL_TO_ZERO, make_name(lowering, "def_X_", input));
}

static void list_thresholds(Lowering *lowering, const Axis *axis, Column first, size_t input) {
    Lowered *lowered = lowering->lowered;
    if (!GROW(&lowering->program->arena, lowered->thresholds, lowering->threshold_capacity,
              lowered->threshold_count + axis->cell_count)) {
        lowering->program->state = PROGRAM_OUT_OF_MEMORY;
        return;
    }
    for (size_t k = 0; k + 1 < axis->cell_count; k++)
        lowered->thresholds[lowered->threshold_count++] =
            (Threshold){first + (Column)k, input, axis->cuts[k], cell_least(axis, k + 1)};
}

// The k-th binary is 1 just when the feature is at most its k-th cut.
static Column add_cuts(Lowering *lowering, const Axis *axis) {
    const Graph *graph = &lowering->problem->graph;
    Column first = (Column)lowering->program->column_count;
    double start = format_round(float_format(axis->type), lowering->at_start[axis->element]);
    for (size_t k = 0; k + 1 < axis->cell_count; k++) {
        size_t number = lowering->cut_count++;
        starting_at(lowering, start <= axis->cuts[k],
                    add_binary(lowering, make_name(lowering, "z", number)));
        if (k == 0 || lowering->program->state)
            continue;
        sum_add_column(lowering, 1, first + (Column)k - 1);
        sum_add_column(lowering, -1, first + (Column)k);
        sum_constrain(lowering, AT_MOST_ZERO, make_name(lowering, "order", number));
    }
    if (lowering->program->state)
        return NO_COLUMN;
    confine(lowering, axis, first, true);
    confine(lowering, axis, first, false);
    if (graph_owner(graph, axis->element)->kind != OP_INPUT || lowering->settings->for_worker)
        return first;
    size_t input = graph_input_number(graph, axis->element);
    list_thresholds(lowering, axis, first, input);
    if (!axis->whole && !lowering->settings->is_placed)
        add_middle(lowering, axis, first, input);
    return first;
}

static void add_leaves_since(EnsembleWalk *walk, size_t first) {
    for (size_t leaf = first; leaf < walk->leaf_count; leaf++)
        sum_add_column(walk->lowering, 1, walk->first_column + (Column)leaf);
}

// The leaves under one side of a split weigh no more than the cells that lead there, which
// lie within `hull`.
static void limit_side(EnsembleWalk *walk, uint32_t axis_index, const TreeNode *split,
                       unsigned side, CellRange hull, size_t first_leaf) {
    Lowering *lowering = walk->lowering;
    const Axis *axis = &lowering->grid.axes[axis_index];
    Column cuts = lowering->cut_columns[axis_index];
    size_t count = 1;
    *walk->ranges = hull;
    if (split->count > 1)
        count = split_cells(axis, walk->node->ensemble.trees, split, side, walk->ranges);
    add_leaves_since(walk, first_leaf);
    for (const CellRange *at = walk->ranges; at < walk->ranges + count; at++) {
        uint32_t first = at->first > hull.first ? at->first : hull.first;
        uint32_t end = at->end < hull.end ? at->end : hull.end;
        if (first >= end)
            continue;
        if (end == axis->cell_count)
            sum_add_constant(lowering, -1);
        else
            sum_add_column(lowering, -1, cuts + (Column)end - 1);
        if (first > 0)
            sum_add_column(lowering, 1, cuts + (Column)first - 1);
    }
    size_t index = (size_t)(split - walk->node->ensemble.trees->nodes);
    sum_constrain(lowering, AT_MOST_ZERO, make_name(lowering, side ? "right" : "left", index));
}

// The hull of the cells that both the path and one side of a split allow. It may be empty.
static CellRange narrow_hull(EnsembleWalk *walk, uint32_t axis, const TreeNode *split,
                             unsigned side) {
    CellRange hull = walk->hulls[axis];
    CellRange narrowed = {0, 0};
    size_t count = split_cells(&walk->lowering->grid.axes[axis], walk->node->ensemble.trees, split,
                               side, walk->ranges);
    for (const CellRange *at = walk->ranges; at < walk->ranges + count; at++) {
        if (at->end <= hull.first || at->first >= hull.end)
            continue;
        if (narrowed.end == 0)
            narrowed.first = at->first > hull.first ? at->first : hull.first;
        narrowed.end = at->end < hull.end ? at->end : hull.end;
    }
    return narrowed;
}

static void lower_subtree(EnsembleWalk *walk, const TreeNode *at) {
    Lowering *lowering = walk->lowering;
    const Ensemble *ensemble = &walk->node->ensemble;
    if (at->kind == TREE_LEAF) {
        add_fraction(lowering, make_name(lowering, "leaf", (size_t)(at - ensemble->trees->nodes)));
        walk->leaves[walk->leaf_count++] = at;
    }
    if (at->kind != TREE_SPLIT || lowering->program->state)
        return;
    uint32_t axis = lowering->grid.axis_of[ensemble->features[at->feature]];
    CellRange hull = walk->hulls[axis];
    CellRange sides[] = {narrow_hull(walk, axis, at, 0), narrow_hull(walk, axis, at, 1)};
    for (unsigned side = 0; side < 2; side++) {
        size_t first_leaf = walk->leaf_count;
        walk->hulls[axis] = sides[side];
        if (sides[side].end)
            lower_subtree(walk, split_child(ensemble->trees, at, side));
        walk->hulls[axis] = hull;
        if (sides[0].end && sides[1].end && walk->leaf_count > first_leaf &&
            !lowering->program->state)
            limit_side(walk, axis, at, side, sides[side], first_leaf);
    }
}

// Each output is the sum of its votes, weighted by their leaves.
static void define_outputs(EnsembleWalk *walk, Arena *arena) {
    Lowering *lowering = walk->lowering;
    const Node *node = walk->node;
    const Vote *votes = node->ensemble.trees->votes;
    size_t *ends = NEW(arena, size_t, node->size + 1);
    for (size_t leaf = 0; ends && leaf < walk->leaf_count; leaf++)
        for (uint32_t k = 0; k < walk->leaves[leaf]->count; k++)
            ends[votes[walk->leaves[leaf]->first + k].output + 1]++;
    for (size_t i = 0; ends && i < node->size; i++)
        ends[i + 1] += ends[i];
    Vote *terms = ends ? NEW(arena, Vote, ends[node->size]) : NULL; // with leaves for outputs
    for (uint32_t leaf = 0; terms && leaf < walk->leaf_count; leaf++)
        for (uint32_t k = 0; k < walk->leaves[leaf]->count; k++) {
            Vote vote = votes[walk->leaves[leaf]->first + k];
            terms[ends[vote.output]++] = (Vote){leaf, vote.value};
        }
    for (size_t i = 0, k = 0; terms && i < node->size; k = ends[i++]) {
        if (!lowering->uses[node->first + i])
            continue;
        for (; k < ends[i]; k++) {
            Column leaf = walk->first_column + (Column)terms[k].output;
            if (lowering->program->lower[leaf] == 1)
                sum_add_constant(lowering, terms[k].value);
            else
                sum_add_column(lowering, terms[k].value, leaf);
        }
        sum_define(lowering, node, i);
    }
}

static void lower_trees(EnsembleWalk *walk, Arena *arena) {
    Lowering *lowering = walk->lowering;
    Program *program = lowering->program;
    const Trees *trees = walk->node->ensemble.trees;
    walk->first_column = (Column)program->column_count;
    for (size_t t = 0; t < trees->count && !program->state && !job_expired(lowering->job); t++) {
        size_t first_leaf = walk->leaf_count;
        lower_subtree(walk, &trees->nodes[trees->roots[t]]);
        if (program->state)
            return;
        if (walk->leaf_count == first_leaf + 1) {
            program->lower[program->column_count - 1] = 1;
            continue;
        }
        add_leaves_since(walk, first_leaf);
        sum_add_constant(lowering, -1);
        sum_constrain(lowering, EQUAL_TO_ZERO, make_name(lowering, "tree", t));
    }
    define_outputs(walk, arena);
}

void lower_ensemble(Lowering *lowering, const Node *node) {
    const Grid *grid = &lowering->grid;
    const Trees *trees = node->ensemble.trees;
    Arena arena = {0};
    EnsembleWalk walk = {lowering, node, .hulls = NEW(&arena, CellRange, grid->count),
                         .leaves = NEW(&arena, const TreeNode *, trees->roots[trees->count])};
    size_t widest = 0;
    for (size_t a = 0; walk.hulls && a < grid->count; a++) {
        const Axis *axis = &grid->axes[a];
        walk.hulls[a] = (CellRange){0, (uint32_t)axis->cell_count};
        widest = axis->cell_count > widest ? axis->cell_count : widest;
        if (axis->reader == node && axis->cell_count > 1)
            lowering->cut_columns[a] = add_cuts(lowering, axis);
    }
    walk.ranges = NEW(&arena, CellRange, widest / 2 + 1);
    if (walk.hulls && !arena.exhausted && !lowering->program->state)
        lower_trees(&walk, &arena);
    if (arena.exhausted)
        lowering->program->state = PROGRAM_OUT_OF_MEMORY;
    arena_free(&arena);
}

void count_ensemble_uses(Lowering *lowering, const Node *node, int32_t reader) {
    for (const Axis *axis = lowering->grid.axes; axis < lowering->grid.axes + lowering->grid.count;
         axis++)
        if (axis->reader == node && axis->cell_count > 1)
            record_use(lowering, axis->element, 2, reader);
}

void note_trees(Program *program) {
    static const char *const NOTES[] = {"Trees: a split x <= t has one binary z, which all trees "
                                        "share, and which alone picks leaves.",
                                        "z = 1 means x <= t, and z = 0 that x is at least the next "
                                        "value of its type. So a solver's",
                                        "tolerance cannot mix the two sides, but it can leave X_i "
                                        "just across t. To run the model on",
                                        "a solution, take the column that ends in mid_X_i: the "
                                        "middle of the cell that the z pick."};
    program_add_notes(program, NOTES, sizeof NOTES / sizeof *NOTES);
}
