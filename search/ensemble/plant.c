// From a graph's trees to the leaves, runs and segments of the first forest.
#include "search/ensemble/additive.h"

#include "ir/ensemble.h"

#include <stdlib.h>
#include <string.h>

// Where the walk of a tree stands with one variable.
typedef struct {
    size_t first, count; // the slabs that the path allows, as ranges on the stack
    uint32_t since;      // the first leaf that has them
    uint32_t tree;       // counted from 1, for which this holds
} PathState;

// A run, whose `first` and `end` are still slabs of its variable.
typedef struct {
    uint32_t variable;
    LeafRun run;
} DraftRun;

typedef struct {
    const Space *space;
    AdditiveRow *rows;
    Forest *forest;
    Arena scratch;
    const Node *node;
    uint32_t tree_number, first_leaf;
    PathState *states; // per variable
    uint32_t *touched; // the variables of the tree
    size_t touched_count;
    CellRange *stack, *side;
    DraftRun *drafts;
    double *ends;        // of a variable's runs
    double *leaf_errors; // per row, the greatest in the tree
    size_t stack_count, draft_count;
    size_t stack_capacity, draft_capacity, end_capacity;
    ForestSize capacity;
    bool has_gap; // a leaf of the tree is left out
} Planter;

#define RESERVE(arena, array, capacity, needed)                                                    \
    (((array) = arena_grow(arena, array, &(capacity), needed, sizeof *(array))) != NULL)

static void note_weight(AdditiveRow *row, double weight) {
    if (weight != 0 && row->quantum != 0)
        row->quantum = lesser(lowest_bit(weight), row->quantum);
}

static bool add_leaf(Planter *planter, const TreeNode *leaf) {
    Forest *forest = planter->forest;
    const Vote *votes = planter->node->ensemble.trees->votes + leaf->first;
    size_t rows = forest->size.rows;
    TRY(RESERVE(&forest->arena, forest->leaf_weights, planter->capacity.leaves,
                (forest->size.leaves + 1) * rows));
    for (size_t r = 0; r < rows; r++) {
        const double *coefficients = planter->rows[r].coefficients + planter->node->first;
        Inexact sum = {0};
        for (const Vote *vote = votes; vote < votes + leaf->count; vote++)
            if (coefficients[vote->output] != 0)
                sum = inexact_add(sum, inexact_multiply((Inexact){coefficients[vote->output], 0},
                                                        (Inexact){vote->value, 0}));
        forest->leaf_weights[forest->size.leaves * rows + r] = sum.value;
        planter->leaf_errors[r] = greater(sum.error, planter->leaf_errors[r]);
        note_weight(&planter->rows[r], sum.value);
    }
    forest->size.leaves++;
    return true;
}

// Gives the leaves since the variable last changed the slabs that they allow.
static bool end_run(Planter *planter, uint32_t variable) {
    PathState *state = &planter->states[variable];
    uint32_t leaves = (uint32_t)planter->forest->size.leaves;
    TRY(RESERVE(&planter->scratch, planter->drafts, planter->draft_capacity,
                planter->draft_count + state->count));
    for (size_t k = state->first; state->since < leaves && k < state->first + state->count; k++)
        planter->drafts[planter->draft_count++] = (DraftRun){
            variable, {state->since, leaves, planter->stack[k].first, planter->stack[k].end, 0}};
    state->since = leaves;
    return true;
}

// Pushes the slabs that both the path and one side of a split allow. The stack starts with every
// variable's whole range.
static bool narrow(Planter *planter, uint32_t variable, const TreeNode *split, unsigned side) {
    const Coordinate *coordinate = &planter->space->coordinates[variable];
    PathState *state = &planter->states[variable];
    size_t count =
        split_cells(coordinate->axis, planter->node->ensemble.trees, split, side, planter->side);
    TRY(RESERVE(&planter->scratch, planter->stack, planter->stack_capacity,
                planter->stack_count + count + state->count));
    size_t first = planter->stack_count;
    for (size_t i = 0, k = state->first; i < count && k < state->first + state->count;) {
        CellRange a = {coordinate->starts[planter->side[i].first],
                       coordinate->starts[planter->side[i].end]};
        CellRange b = planter->stack[k];
        CellRange both = {a.first > b.first ? a.first : b.first, a.end < b.end ? a.end : b.end};
        if (both.first < both.end)
            planter->stack[planter->stack_count++] = both;
        i += a.end == both.end;
        k += b.end == both.end;
    }
    state->first = first;
    state->count = planter->stack_count - first;
    return true;
}

static bool walk(Planter *planter, const TreeNode *at) {
    const Space *space = planter->space;
    const Ensemble *ensemble = &planter->node->ensemble;
    planter->has_gap |= at->kind == TREE_FAILURE;
    if (at->kind != TREE_SPLIT)
        return at->kind == TREE_FAILURE || add_leaf(planter, at);
    uint32_t axis = space->grid.axis_of[ensemble->features[at->feature]];
    uint32_t variable = space->input_of[axis];
    if (variable == NO_AXIS) {
        unsigned side = split_side(ensemble->trees, at, space->grid.axes[axis].lower);
        return walk(planter, split_child(ensemble->trees, at, side));
    }
    PathState *state = &planter->states[variable];
    if (state->tree != planter->tree_number) {
        *state = (PathState){variable, 1, planter->first_leaf, planter->tree_number};
        planter->touched[planter->touched_count++] = variable;
    }
    TRY(end_run(planter, variable));
    PathState outer = *state;
    size_t height = planter->stack_count;
    for (unsigned side = 0; side < 2; side++) {
        TRY(narrow(planter, variable, at, side));
        TRY(!state->count ||
            (walk(planter, split_child(ensemble->trees, at, side)) && end_run(planter, variable)));
        state->first = outer.first;
        state->count = outer.count;
        planter->stack_count = height;
    }
    return true;
}

static int compare_drafts(const void *first, const void *second) {
    const DraftRun *a = first;
    const DraftRun *b = second;
    if (a->variable != b->variable)
        return a->variable < b->variable ? -1 : 1;
    if (a->run.first_leaf != b->run.first_leaf)
        return a->run.first_leaf < b->run.first_leaf ? -1 : 1;
    return (a->run.first > b->run.first) - (a->run.first < b->run.first);
}

static bool add_edge(Planter *planter, const DraftRun *drafts, size_t count) {
    Forest *forest = planter->forest;
    ForestSize *size = &forest->size;
    uint32_t variable = drafts->variable;
    TRY(RESERVE(&planter->scratch, planter->ends, planter->end_capacity, 2 * count + 2));
    double *ends = planter->ends;
    for (size_t k = 0; k < count; k++) {
        ends[2 * k] = drafts[k].run.first;
        ends[2 * k + 1] = drafts[k].run.end;
    }
    ends[2 * count] = 0;
    ends[2 * count + 1] = (double)planter->space->coordinates[variable].count;
    size_t segments = cuts_sort(ends, 2 * count + 2) - 1;
    TRY(RESERVE(&forest->arena, forest->edges, planter->capacity.edges, size->edges + 1) &&
        RESERVE(&forest->arena, forest->runs, planter->capacity.runs, size->runs + count) &&
        RESERVE(&forest->arena, forest->segments, planter->capacity.segments,
                size->segments + segments));
    ForestEdge edge = {(uint32_t)size->trees,    variable,
                       (uint32_t)size->runs,     (uint32_t)(size->runs + count),
                       (uint32_t)size->segments, (uint32_t)(size->segments + segments)};
    forest->edges[size->edges++] = edge;
    uint32_t cell = forest->cell_starts[variable];
    for (size_t s = 0; s < segments; s++)
        forest->segments[size->segments++] =
            (CellSegment){cell + (uint32_t)ends[s], cell + (uint32_t)ends[s + 1], 0};
    for (size_t k = 0; k < count; k++) {
        LeafRun run = drafts[k].run;
        run.first = edge.first_segment + (uint32_t)cuts_below(ends, segments + 1, run.first);
        run.end = edge.first_segment + (uint32_t)cuts_below(ends, segments + 1, run.end);
        forest->runs[size->runs++] = run;
    }
    return true;
}

// Measures `count` weights from the first, so that an offset costs the search no digits. Returns
// whether they differ.
static bool center(Planter *planter, double *weights, size_t count) {
    size_t rows = planter->forest->size.rows;
    bool differ = false;
    for (size_t r = 0; count && r < rows; r++) {
        AdditiveRow *row = &planter->rows[r];
        Inexact offset = {weights[r], planter->leaf_errors[r]};
        double largest = 0;
        for (size_t k = 0; k < count; k++) {
            weights[k * rows + r] -= offset.value;
            largest = greater(fabs(weights[k * rows + r]), largest);
        }
        row->constant = inexact_add(row->constant, offset);
        row->size = add_up(row->size, largest);
        planter->leaf_errors[r] = 0;
        differ |= largest > 0;
    }
    return differ;
}

static bool add_tree(Planter *planter, const TreeNode *root) {
    Forest *forest = planter->forest;
    ForestSize *size = &forest->size;
    planter->tree_number++;
    planter->first_leaf = (uint32_t)size->leaves;
    planter->touched_count = planter->draft_count = 0;
    planter->has_gap = false;
    TRY(walk(planter, root));
    for (size_t k = 0; k < planter->touched_count; k++)
        TRY(end_run(planter, planter->touched[k]));
    ForestTree tree = {planter->first_leaf, (uint32_t)size->leaves, (uint32_t)size->edges, 0};
    if (!center(planter, forest->leaf_weights + tree.first_leaf * size->rows,
                tree.end_leaf - tree.first_leaf) &&
        !planter->has_gap) {
        size->leaves = tree.first_leaf;
        return true;
    }
    const DraftRun *drafts = planter->drafts;
    if (planter->draft_count)
        qsort(planter->drafts, planter->draft_count, sizeof *drafts, compare_drafts);
    for (size_t first = 0, end = 0; first < planter->draft_count; first = end) {
        while (end < planter->draft_count && drafts[end].variable == drafts[first].variable)
            end++;
        TRY(add_edge(planter, drafts + first, end - first));
    }
    tree.end_edge = (uint32_t)size->edges;
    TRY(RESERVE(&forest->arena, forest->trees, planter->capacity.trees, size->trees + 1));
    forest->trees[size->trees++] = tree;
    return true;
}

static void add_variable(Planter *planter, size_t input) {
    const Space *space = planter->space;
    const Coordinate *coordinate = &space->coordinates[input];
    Forest *forest = planter->forest;
    size_t rows = forest->size.rows;
    double *weights = forest->cell_weights + forest->size.cells * rows;
    for (size_t r = 0; r < rows; r++) {
        AdditiveRow *row = &planter->rows[r];
        double slope = row->coefficients[space->graph->variables[ROLE_INPUT][input]];
        row->quantum = slope == 0 && row->distance == 0 ? row->quantum : 0;
        for (size_t k = 0; k < coordinate->count; k++) {
            const Slab *slab = &coordinate->slabs[k];
            Inexact weight = inexact_multiply((Inexact){slope, 0},
                                              (Inexact){slope > 0 ? slab->upper : slab->lower, 0});
            if (row->distance != 0) {
                double x = space->center[input];
                double distance = greater(greater(slab->lower - x, x - slab->upper), 0);
                weight = inexact_add(weight,
                                     inexact_relative(row->distance * distance, 2 * DBL_EPSILON));
            }
            weights[k * rows + r] = weight.value;
            planter->leaf_errors[r] = greater(weight.error, planter->leaf_errors[r]);
        }
    }
    center(planter, weights, coordinate->count);
    for (uint32_t k = 0; k < coordinate->count; k++)
        forest->origins[forest->size.cells++] = k;
    forest->cell_starts[input + 1] = (uint32_t)forest->size.cells;
}

static bool plant_all(Planter *planter, size_t widest) {
    const Space *space = planter->space;
    const Graph *graph = space->graph;
    Forest *forest = planter->forest;
    Arena *scratch = &planter->scratch;
    planter->states = NEW(scratch, PathState, space->count);
    planter->touched = NEW(scratch, uint32_t, space->count);
    planter->side = NEW(scratch, CellRange, widest / 2 + 1);
    planter->leaf_errors = NEW(scratch, double, forest->size.rows);
    TRY(RESERVE(scratch, planter->stack, planter->stack_capacity, space->count + 1) &&
        RESERVE(scratch, planter->drafts, planter->draft_capacity, 1) && !scratch->exhausted);
    for (size_t i = 0; i < space->count; i++) {
        planter->stack[planter->stack_count++] =
            (CellRange){0, (uint32_t)space->coordinates[i].count};
        add_variable(planter, i);
    }
    for (const Node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        const Trees *trees = node->kind == OP_ENSEMBLE ? node->ensemble.trees : NULL;
        planter->node = node;
        for (size_t t = 0; trees && t < trees->count; t++)
            TRY(add_tree(planter, &trees->nodes[trees->roots[t]]));
    }
    forest->dead_leaves = NEW(&forest->arena, bool, forest->size.leaves);
    return forest->dead_leaves;
}

bool forest_plant(const Space *space, AdditiveRow *rows, size_t row_count, Forest *forest,
                  Error *error) {
    ForestSize size = {.rows = row_count, .variables = space->count};
    size_t widest = 1;
    for (size_t i = 0; i < space->count; i++)
        size.cells += space->coordinates[i].count;
    for (size_t a = 0; a < space->grid.count; a++)
        widest = space->grid.axes[a].cell_count > widest ? space->grid.axes[a].cell_count : widest;
    TRY(forest_reserve(forest, size, error));
    for (size_t r = 0; r < row_count; r++) {
        rows[r].quantum = INFINITY;
        note_weight(&rows[r], rows[r].constant.value);
    }
    Planter planter = {space, rows, .forest = forest};
    bool ok = plant_all(&planter, widest);
    arena_free(&planter.scratch);
    for (size_t r = 0; r < row_count; r++) {
        rows[r].quantum = rows[r].constant.error == 0 ? lesser(rows[r].quantum, 1) : 0;
        if (ok && !(rows[r].size + fabs(rows[r].constant.value) < 1e150))
            return FAIL(error, "the trees' weights, times the query's coefficients, are too large");
    }
    return ok || FAIL_MEMORY(error);
}
