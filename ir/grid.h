// The cells into which a graph's trees cut its features, within their bounds. Every tree is
// constant on a cell of each axis together.
#ifndef MILPC_IR_GRID_H
#define MILPC_IR_GRID_H

#include "ir/problem.h"

// Cell k holds the values of the type above cuts[k − 1], up to cuts[k]. None is empty.
typedef struct {
    Element element;
    const Node *reader; // an ensemble that splits on it
    FloatType type;
    bool whole;          // it is an input that takes only whole numbers
    double lower, upper; // its bounds, rounded to the type
    double *cuts;
    size_t cell_count;
} Axis;

enum { NO_AXIS = INT32_MAX };

typedef struct {
    Axis *axes;
    size_t count;
    uint32_t *axis_of; // per element; NO_AXIS if no tree in reach splits on it
} Grid;

// The cells from `first` up to, but without, `end`.
typedef struct {
    uint32_t first, end;
} CellRange;

bool grid_build(Grid *grid, const Graph *graph, const double *lower, const double *upper,
                Arena *arena, Error *error);

// The least and the greatest value in a cell.
double cell_least(const Axis *axis, size_t cell);
double cell_greatest(const Axis *axis, size_t cell);
// The first cell whose values are above a cut of a split in reach.
uint32_t first_cell_past(const Axis *axis, double cut);

// Lists the cells that a split in reach sends to one side, in increasing order. `ranges` has room
// for half the axis's cells and one more.
size_t split_cells(const Axis *axis, const Trees *trees, const TreeNode *split, unsigned side,
                   CellRange *ranges);

#endif
