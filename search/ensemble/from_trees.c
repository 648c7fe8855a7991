// From a graph's trees to the leaves, runs and segments of the first field.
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
    TreeField *field;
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
    TreeFieldSize capacity;
    bool has_gap, has_gaps; // a leaf of the tree, or of any, is left out
} TreeFieldBuilder;

static void note_weight(AdditiveRow *row, double weight) {
    if (weight != 0 && row->quantum != 0)
        row->quantum = lesser(lowest_bit(weight), row->quantum);
}

static bool add_leaf(TreeFieldBuilder *builder, const TreeNode *leaf) {
    TreeField *field = builder->field;
    const Vote *votes = builder->node->ensemble.trees->votes + leaf->first;
    size_t rows = field->size.rows;
    TRY(GROW(&field->arena, field->leaf_weights, builder->capacity.leaves,
             (field->size.leaves + 1) * rows));
    for (size_t r = 0; r < rows; r++) {
        const double *coefficients = builder->rows[r].coefficients + builder->node->first;
        Inexact sum = {0};
        for (const Vote *vote = votes; vote < votes + leaf->count; vote++)
            if (coefficients[vote->output] != 0)
                sum = inexact_add(sum, inexact_multiply((Inexact){coefficients[vote->output], 0},
                                                        (Inexact){vote->value, 0}));
        field->leaf_weights[field->size.leaves * rows + r] = sum.value;
        builder->leaf_errors[r] = greater(sum.error, builder->leaf_errors[r]);
        note_weight(&builder->rows[r], sum.value);
    }
    field->size.leaves++;
    return true;
}

// Gives the leaves since the variable last changed the slabs that they allow.
static bool end_run(TreeFieldBuilder *builder, uint32_t variable) {
    PathState *state = &builder->states[variable];
    uint32_t leaves = (uint32_t)builder->field->size.leaves;
    TRY(GROW(&builder->scratch, builder->drafts, builder->draft_capacity,
             builder->draft_count + state->count));
    for (size_t k = state->first; state->since < leaves && k < state->first + state->count; k++)
        builder->drafts[builder->draft_count++] = (DraftRun){
            variable, {state->since, leaves, builder->stack[k].first, builder->stack[k].end, 0}};
    state->since = leaves;
    return true;
}

// Pushes the slabs that both the path and one side of a split allow. The stack starts with every
// variable's whole range.
static bool narrow(TreeFieldBuilder *builder, uint32_t variable, const TreeNode *split,
                   unsigned side) {
    const Coordinate *coordinate = &builder->space->coordinates[variable];
    PathState *state = &builder->states[variable];
    size_t count =
        split_cells(coordinate->axis, builder->node->ensemble.trees, split, side, builder->side);
    TRY(GROW(&builder->scratch, builder->stack, builder->stack_capacity,
             builder->stack_count + count + state->count));
    size_t first = builder->stack_count;
    for (size_t i = 0, k = state->first; i < count && k < state->first + state->count;) {
        CellRange a = {coordinate->starts[builder->side[i].first],
                       coordinate->starts[builder->side[i].end]};
        CellRange b = builder->stack[k];
        CellRange both = {a.first > b.first ? a.first : b.first, a.end < b.end ? a.end : b.end};
        if (both.first < both.end)
            builder->stack[builder->stack_count++] = both;
        i += a.end == both.end;
        k += b.end == both.end;
    }
    state->first = first;
    state->count = builder->stack_count - first;
    return true;
}

static bool walk(TreeFieldBuilder *builder, const TreeNode *at) {
    const Space *space = builder->space;
    const Ensemble *ensemble = &builder->node->ensemble;
    builder->has_gap |= at->kind == TREE_FAILURE;
    if (at->kind != TREE_SPLIT)
        return at->kind == TREE_FAILURE || add_leaf(builder, at);
    uint32_t axis = space->grid.axis_of[ensemble->features[at->feature]];
    uint32_t variable = space->input_of[axis];
    if (variable == NO_AXIS) {
        unsigned side = split_side(ensemble->trees, at, space->grid.axes[axis].lower);
        return walk(builder, split_child(ensemble->trees, at, side));
    }
    PathState *state = &builder->states[variable];
    if (state->tree != builder->tree_number) {
        *state = (PathState){variable, 1, builder->first_leaf, builder->tree_number};
        builder->touched[builder->touched_count++] = variable;
    }
    TRY(end_run(builder, variable));
    PathState outer = *state;
    size_t height = builder->stack_count;
    for (unsigned side = 0; side < 2; side++) {
        TRY(narrow(builder, variable, at, side));
        TRY(!state->count ||
            (walk(builder, split_child(ensemble->trees, at, side)) && end_run(builder, variable)));
        state->first = outer.first;
        state->count = outer.count;
        builder->stack_count = height;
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

static bool add_edge(TreeFieldBuilder *builder, const DraftRun *drafts, size_t count) {
    TreeField *field = builder->field;
    TreeFieldSize *size = &field->size;
    uint32_t variable = drafts->variable;
    TRY(GROW(&builder->scratch, builder->ends, builder->end_capacity, 2 * count + 2));
    double *ends = builder->ends;
    for (size_t k = 0; k < count; k++) {
        ends[2 * k] = drafts[k].run.first;
        ends[2 * k + 1] = drafts[k].run.end;
    }
    ends[2 * count] = 0;
    ends[2 * count + 1] = (double)builder->space->coordinates[variable].count;
    size_t segments = cuts_sort(ends, 2 * count + 2) - 1;
    TRY(GROW(&field->arena, field->edges, builder->capacity.edges, size->edges + 1) &&
        GROW(&field->arena, field->runs, builder->capacity.runs, size->runs + count) &&
        GROW(&field->arena, field->segments, builder->capacity.segments,
             size->segments + segments));
    FactorEdge edge = {(uint32_t)size->trees,    variable,
                       (uint32_t)size->runs,     (uint32_t)(size->runs + count),
                       (uint32_t)size->segments, (uint32_t)(size->segments + segments)};
    field->edges[size->edges++] = edge;
    uint32_t cell = field->cell_starts[variable];
    for (size_t s = 0; s < segments; s++)
        field->segments[size->segments++] =
            (CellSegment){cell + (uint32_t)ends[s], cell + (uint32_t)ends[s + 1], 0};
    for (size_t k = 0; k < count; k++) {
        LeafRun run = drafts[k].run;
        run.first = edge.first_segment + (uint32_t)cuts_below(ends, segments + 1, run.first);
        run.end = edge.first_segment + (uint32_t)cuts_below(ends, segments + 1, run.end);
        field->runs[size->runs++] = run;
    }
    return true;
}

// Measures `count` weights from the first, so that an offset costs the search no digits. Returns
// whether they differ.
static bool center(TreeFieldBuilder *builder, double *weights, size_t count) {
    size_t rows = builder->field->size.rows;
    bool differ = false;
    for (size_t r = 0; count && r < rows; r++) {
        AdditiveRow *row = &builder->rows[r];
        Inexact offset = {weights[r], builder->leaf_errors[r]};
        double largest = 0;
        for (size_t k = 0; k < count; k++) {
            weights[k * rows + r] -= offset.value;
            largest = greater(fabs(weights[k * rows + r]), largest);
        }
        row->constant = inexact_add(row->constant, offset);
        row->size = add_up(row->size, largest);
        builder->leaf_errors[r] = 0;
        differ |= largest > 0;
    }
    return differ;
}

static bool add_tree(TreeFieldBuilder *builder, const TreeNode *root) {
    TreeField *field = builder->field;
    TreeFieldSize *size = &field->size;
    builder->tree_number++;
    builder->first_leaf = (uint32_t)size->leaves;
    builder->touched_count = builder->draft_count = 0;
    builder->has_gap = false;
    TRY(walk(builder, root));
    for (size_t k = 0; k < builder->touched_count; k++)
        TRY(end_run(builder, builder->touched[k]));
    TreeFactor tree = {builder->first_leaf, (uint32_t)size->leaves, (uint32_t)size->edges, 0,
                       builder->tree_number - 1};
    builder->has_gaps |= builder->has_gap;
    if (!center(builder, field->leaf_weights + tree.first_leaf * size->rows,
                tree.end_leaf - tree.first_leaf) &&
        !builder->has_gap) {
        size->leaves = tree.first_leaf;
        return true;
    }
    const DraftRun *drafts = builder->drafts;
    if (builder->draft_count)
        qsort(builder->drafts, builder->draft_count, sizeof *drafts, compare_drafts);
    for (size_t first = 0, end = 0; first < builder->draft_count; first = end) {
        while (end < builder->draft_count && drafts[end].variable == drafts[first].variable)
            end++;
        TRY(add_edge(builder, drafts + first, end - first));
    }
    tree.end_edge = (uint32_t)size->edges;
    TRY(GROW(&field->arena, field->trees, builder->capacity.trees, size->trees + 1));
    field->trees[size->trees++] = tree;
    return true;
}

static void add_variable(TreeFieldBuilder *builder, size_t input) {
    const Space *space = builder->space;
    const Coordinate *coordinate = &space->coordinates[input];
    TreeField *field = builder->field;
    size_t rows = field->size.rows;
    double *weights = field->cell_weights + field->size.cells * rows;
    for (size_t r = 0; r < rows; r++) {
        AdditiveRow *row = &builder->rows[r];
        double slope = row->coefficients[space->graph->variables[ROLE_INPUT][input]];
        row->quantum = slope == 0 && row->distance == 0 ? row->quantum : 0;
        for (size_t k = 0; k < coordinate->count; k++) {
            const Slab *slab = &coordinate->slabs[k];
            double end = slope == 0 ? 0 : space_end(space, input, slab, slope > 0 ? 1 : -1);
            Inexact weight = inexact_multiply((Inexact){slope, 0}, (Inexact){end, 0});
            if (row->distance != 0) {
                double x = space->center[input];
                double distance = cost_of(space->costs, input,
                                          greater(greater(slab->lower - x, x - slab->upper), 0));
                distance *= space->squares ? distance : 1;
                weight = inexact_add(weight,
                                     inexact_relative(row->distance * distance, 4 * DBL_EPSILON));
            }
            weights[k * rows + r] = weight.value;
            builder->leaf_errors[r] = greater(weight.error, builder->leaf_errors[r]);
        }
    }
    center(builder, weights, coordinate->count);
    for (uint32_t k = 0; k < coordinate->count; k++)
        field->origins[field->size.cells++] = k;
    field->cell_starts[input + 1] = (uint32_t)field->size.cells;
}

static bool add_all(TreeFieldBuilder *builder, size_t widest) {
    const Space *space = builder->space;
    const Graph *graph = space->graph;
    TreeField *field = builder->field;
    Arena *scratch = &builder->scratch;
    builder->states = NEW(scratch, PathState, space->count);
    builder->touched = NEW(scratch, uint32_t, space->count);
    builder->side = NEW(scratch, CellRange, widest / 2 + 1);
    builder->leaf_errors = NEW(scratch, double, field->size.rows);
    TRY(GROW(scratch, builder->stack, builder->stack_capacity, space->count + 1) &&
        GROW(scratch, builder->drafts, builder->draft_capacity, 1) && !scratch->exhausted);
    for (size_t i = 0; i < space->count; i++) {
        builder->stack[builder->stack_count++] =
            (CellRange){0, (uint32_t)space->coordinates[i].count};
        add_variable(builder, i);
    }
    for (const Node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        const Trees *trees = node->kind == OP_ENSEMBLE ? node->ensemble.trees : NULL;
        builder->node = node;
        for (size_t t = 0; trees && t < trees->count; t++)
            TRY(add_tree(builder, &trees->nodes[trees->roots[t]]));
    }
    field->dead_leaves = NEW(&field->arena, bool, field->size.leaves);
    return field->dead_leaves;
}

bool tree_field_build(const Space *space, AdditiveRow *rows, size_t row_count, TreeField *field,
                      Error *error) {
    TreeFieldSize size = {.rows = row_count, .variables = space->count};
    size_t widest = 1;
    for (size_t i = 0; i < space->count; i++)
        size.cells += space->coordinates[i].count;
    for (size_t a = 0; a < space->grid.count; a++)
        widest = space->grid.axes[a].cell_count > widest ? space->grid.axes[a].cell_count : widest;
    TRY(tree_field_reserve(field, size, error));
    for (size_t r = 0; r < row_count; r++) {
        rows[r].quantum = INFINITY;
        note_weight(&rows[r], rows[r].constant.value);
    }
    TreeFieldBuilder builder = {space, rows, .field = field};
    bool ok = add_all(&builder, widest);
    arena_free(&builder.scratch);
    field->is_proven = space->is_proven;
    if (ok && space->is_proven && builder.has_gaps)
        return FAIL(error, "a proof by messages cannot leave out a category");
    for (size_t r = 0; r < row_count; r++) {
        rows[r].quantum = rows[r].constant.error == 0 ? lesser(rows[r].quantum, 1) : 0;
        if (ok && !(rows[r].size + fabs(rows[r].constant.value) < 1e150))
            return FAIL(error, "the trees' weights, times the query's coefficients, are too large");
    }
    return ok || FAIL_MEMORY(error);
}
