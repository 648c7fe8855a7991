#include "ir/grid.h"

#include "ir/ensemble.h"

typedef struct {
    Grid *grid;
    const Graph *graph;
    const double *lower, *upper;
    size_t *capacities; // of each axis's cuts
    Arena *arena;
    Error *error;
} GridBuilder;

static Axis *find_axis(GridBuilder *builder, const Node *node, uint32_t feature) {
    Grid *grid = builder->grid;
    Element element = node->ensemble.features[feature];
    if (grid->axis_of[element] != NO_AXIS)
        return &grid->axes[grid->axis_of[element]];
    grid->axis_of[element] = (uint32_t)grid->count;
    Axis *axis = &grid->axes[grid->count++];
    *axis = (Axis){element, node, node->ensemble.trees->types[feature],
                   graph_is_whole(builder->graph, element), .cell_count = 1};
    axis->lower = format_round(float_format(axis->type), builder->lower[element]);
    axis->upper = format_round(float_format(axis->type), builder->upper[element]);
    return axis;
}

static bool gather_cuts(GridBuilder *builder, const Node *node, const TreeNode *at) {
    const Trees *trees = node->ensemble.trees;
    if (at->kind != TREE_SPLIT)
        return true;
    Axis *axis = find_axis(builder, node, at->feature);
    if (axis->type != trees->types[at->feature])
        return FAIL(builder->error, "nodes '%.200s' and '%.200s' split on one value in two types",
                    axis->reader->name, node->name);
    for (const double *cut = trees->cuts + at->first; cut < trees->cuts + at->first + at->count;
         cut++) {
        if (*cut < axis->lower || *cut >= axis->upper)
            continue;
        axis->cuts =
            arena_grow(builder->arena, axis->cuts, &builder->capacities[axis - builder->grid->axes],
                       axis->cell_count, sizeof *axis->cuts);
        TRY(arena_ok(builder->arena, builder->error));
        axis->cuts[axis->cell_count++ - 1] = axis->whole ? floor(*cut) : *cut;
    }
    for (unsigned side = 0; side < 2; side++)
        if (ensemble_reaches(&node->ensemble, at, side, builder->lower, builder->upper))
            TRY(gather_cuts(builder, node, split_child(trees, at, side)));
    return true;
}

bool grid_build(Grid *grid, const Graph *graph, const double *lower, const double *upper,
                Arena *arena, Error *error) {
    const Node *end = graph->nodes + graph->node_count;
    size_t most = 0;
    for (const Node *node = graph->nodes; node < end; node++)
        most += node->kind == OP_ENSEMBLE ? node->ensemble.trees->feature_count : 0;
    *grid = (Grid){NEW(arena, Axis, most), 0, NEW(arena, uint32_t, graph->element_count)};
    GridBuilder builder = {grid, graph, lower, upper, NEW(arena, size_t, most), arena, error};
    TRY(arena_ok(arena, error));
    for (size_t e = 0; e < graph->element_count; e++)
        grid->axis_of[e] = NO_AXIS;
    for (const Node *node = graph->nodes; node < end; node++)
        for (size_t t = 0; node->kind == OP_ENSEMBLE && t < node->ensemble.trees->count; t++) {
            const Trees *trees = node->ensemble.trees;
            TRY(gather_cuts(&builder, node, &trees->nodes[trees->roots[t]]));
        }
    for (Axis *axis = grid->axes; axis < grid->axes + grid->count; axis++)
        axis->cell_count = cuts_sort(axis->cuts, axis->cell_count - 1) + 1;
    return true;
}

double cell_least(const Axis *axis, size_t cell) {
    if (cell == 0)
        return axis->lower;
    return axis->whole ? axis->cuts[cell - 1] + 1 : float_after(axis->type, axis->cuts[cell - 1]);
}

double cell_greatest(const Axis *axis, size_t cell) {
    return cell + 1 < axis->cell_count ? axis->cuts[cell] : axis->upper;
}

uint32_t first_cell_past(const Axis *axis, double cut) {
    if (cut < axis->lower || cut >= axis->upper)
        return cut < axis->lower ? 0 : (uint32_t)axis->cell_count;
    return 1 +
           (uint32_t)cuts_below(axis->cuts, axis->cell_count - 1, axis->whole ? floor(cut) : cut);
}

size_t split_cells(const Axis *axis, const Trees *trees, const TreeNode *split, unsigned side,
                   CellRange *ranges) {
    const double *cuts = trees->cuts + split->first;
    size_t count = 0;
    for (size_t k = side; k <= split->count; k += 2) {
        CellRange range = {k ? first_cell_past(axis, cuts[k - 1]) : 0,
                           k < split->count ? first_cell_past(axis, cuts[k])
                                            : (uint32_t)axis->cell_count};
        if (range.first < range.end && count && ranges[count - 1].end == range.first)
            ranges[count - 1].end = range.end;
        else if (range.first < range.end)
            ranges[count++] = range;
    }
    return count;
}
