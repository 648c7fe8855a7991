#include "search/ensemble/forest.h"

#include "support/rounding.h"

#include <string.h>

bool forest_reserve(Forest *forest, ForestSize size, Error *error) {
    *forest = (Forest){.size = {size.rows, size.variables}};
    Arena *arena = &forest->arena;
    forest->cell_starts = NEW(arena, uint32_t, size.variables + 1);
    forest->origins = NEW(arena, uint32_t, size.cells);
    forest->trees = NEW(arena, ForestTree, size.trees);
    forest->edges = NEW(arena, ForestEdge, size.edges);
    forest->runs = NEW(arena, LeafRun, size.runs);
    forest->segments = NEW(arena, CellSegment, size.segments);
    forest->edge_starts = NEW(arena, uint32_t, size.variables + 2);
    forest->edges_by_variable = NEW(arena, uint32_t, size.edges);
    forest->constants = NEW(arena, double, size.rows);
    forest->cell_weights = NEW(arena, double, size.cells *size.rows);
    forest->leaf_weights = NEW(arena, double, size.leaves *size.rows);
    forest->multipliers = NEW(arena, double, size.rows);
    forest->steps = NEW(arena, double, size.rows);
    forest->dead_cells = NEW(arena, bool, size.cells);
    forest->dead_leaves = NEW(arena, bool, size.leaves);
    return arena_ok(arena, error);
}

size_t forest_bytes(const Forest *forest) {
    const ForestSize *size = &forest->size;
    return (size->cells + size->leaves) * (size->rows + 1) * sizeof(double) +
           size->edges * sizeof(ForestEdge) + size->runs * sizeof(LeafRun) +
           size->segments * sizeof(CellSegment);
}

double forest_tolerance(const Forest *forest, double size) {
    const ForestSize *counts = &forest->size;
    return sum_error(2 * (counts->trees + counts->variables) + counts->rows) * size +
           UNDERFLOW_SLACK;
}

static void exclude_leaves(const Forest *forest, const ForestEdge *edge, uint32_t cell,
                           bool *excluded) {
    uint32_t segment = edge->first_segment;
    while (forest->segments[segment].end <= cell)
        segment++;
    const LeafRun *end = forest->runs + edge->end_run;
    for (const LeafRun *run = forest->runs + edge->first_run; run < end;) {
        bool allows = false;
        for (const LeafRun *next = runs_together(run, end); run < next; run++)
            allows |= run->first <= segment && segment < run->end;
        if (!allows)
            memset(excluded + run[-1].first_leaf, true, run[-1].end_leaf - run[-1].first_leaf);
    }
}

bool forest_evaluate(const Forest *forest, const uint32_t *point, bool *scratch_leaves,
                     double *values) {
    size_t rows = forest->size.rows;
    memcpy(values, forest->constants, rows * sizeof *values);
    memset(scratch_leaves, false, forest->size.leaves);
    for (const ForestEdge *edge = forest->edges; edge < forest->edges + forest->size.edges; edge++)
        exclude_leaves(forest, edge, point[edge->variable], scratch_leaves);
    for (size_t v = 0; v < forest->size.variables; v++)
        for (size_t r = 0; r < rows; r++)
            values[r] += forest->cell_weights[point[v] * rows + r];
    for (const ForestTree *tree = forest->trees; tree < forest->trees + forest->size.trees;
         tree++) {
        uint32_t leaf = tree->first_leaf;
        while (leaf < tree->end_leaf && scratch_leaves[leaf])
            leaf++;
        TRY(leaf < tree->end_leaf);
        for (size_t r = 0; r < rows; r++)
            values[r] += forest->leaf_weights[leaf * rows + r];
    }
    return true;
}
