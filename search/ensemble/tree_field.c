#include "search/ensemble/tree_field.h"

#include "support/rounding.h"

#include <string.h>

bool tree_field_reserve(TreeField *field, TreeFieldSize size, Error *error) {
    *field = (TreeField){.size = {size.rows, size.variables}};
    Arena *arena = &field->arena;
    field->cell_starts = NEW(arena, uint32_t, size.variables + 1);
    field->origins = NEW(arena, uint32_t, size.cells);
    field->trees = NEW(arena, TreeFactor, size.trees);
    field->edges = NEW(arena, FactorEdge, size.edges);
    field->runs = NEW(arena, LeafRun, size.runs);
    field->segments = NEW(arena, CellSegment, size.segments);
    field->edge_starts = NEW(arena, uint32_t, size.variables + 2);
    field->edges_by_variable = NEW(arena, uint32_t, size.edges);
    field->constants = NEW(arena, double, size.rows);
    field->cell_weights = NEW(arena, double, size.cells *size.rows);
    field->leaf_weights = NEW(arena, double, size.leaves *size.rows);
    field->multipliers = NEW(arena, double, size.rows);
    field->steps = NEW(arena, double, size.rows);
    field->dead_cells = NEW(arena, bool, size.cells);
    field->dead_leaves = NEW(arena, bool, size.leaves);
    return arena_ok(arena, error);
}

size_t tree_field_bytes(const TreeField *field) {
    const TreeFieldSize *size = &field->size;
    return (size->cells + size->leaves) * (size->rows + 1) * sizeof(double) +
           size->edges * sizeof(FactorEdge) + size->runs * sizeof(LeafRun) +
           size->segments * sizeof(CellSegment);
}

double tree_field_tolerance(const TreeField *field, double size) {
    const TreeFieldSize *counts = &field->size;
    return sum_error(2 * (counts->trees + counts->variables) + counts->rows) * size +
           UNDERFLOW_SLACK;
}

static void exclude_leaves(const TreeField *field, const FactorEdge *edge, uint32_t cell,
                           bool *excluded) {
    uint32_t segment = edge->first_segment;
    while (field->segments[segment].end <= cell)
        segment++;
    const LeafRun *end = field->runs + edge->end_run;
    for (const LeafRun *run = field->runs + edge->first_run; run < end;) {
        bool allows = false;
        for (const LeafRun *next = runs_together(run, end); run < next; run++)
            allows |= run->first <= segment && segment < run->end;
        if (!allows)
            memset(excluded + run[-1].first_leaf, true, run[-1].end_leaf - run[-1].first_leaf);
    }
}

bool tree_field_evaluate(const TreeField *field, const uint32_t *point, bool *scratch_leaves,
                         double *values) {
    size_t rows = field->size.rows;
    memcpy(values, field->constants, rows * sizeof *values);
    memset(scratch_leaves, false, field->size.leaves);
    for (const FactorEdge *edge = field->edges; edge < field->edges + field->size.edges; edge++)
        exclude_leaves(field, edge, point[edge->variable], scratch_leaves);
    for (size_t v = 0; v < field->size.variables; v++)
        for (size_t r = 0; r < rows; r++)
            values[r] += field->cell_weights[point[v] * rows + r];
    for (const TreeFactor *tree = field->trees; tree < field->trees + field->size.trees; tree++) {
        uint32_t leaf = tree->first_leaf;
        while (leaf < tree->end_leaf && scratch_leaves[leaf])
            leaf++;
        TRY(leaf < tree->end_leaf);
        for (size_t r = 0; r < rows; r++)
            values[r] += field->leaf_weights[leaf * rows + r];
    }
    return true;
}
