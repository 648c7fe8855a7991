// A subproblem of the search: trees as a random field. A variable's labels are its cells, and a
// tree is a factor that is given by its leaves, which are disjoint. A point's value in each of
// several rows is a constant, plus a weight for each of its cells and each of its leaves.
#ifndef MILPC_SEARCH_ENSEMBLE_TREE_FIELD_H
#define MILPC_SEARCH_ENSEMBLE_TREE_FIELD_H

#include "support/arena.h"

#include <stdint.h>

// Neighbouring cells of a variable that one tree does not tell apart.
typedef struct {
    uint32_t first, end;
    double message; // the tree gains it on these cells, and the variable loses it
} CellSegment;

// Neighbouring leaves that allow a variable the segments from `first` up to `end`. Where they allow
// more, as for a set of categories, the runs that follow have the same leaves.
typedef struct {
    uint32_t first_leaf, end_leaf, first, end;
    double message; // the greatest on any segment that the leaves allow
} LeafRun;

// A tree and a variable that it depends on. The runs cover its leaves, and the segments its cells.
typedef struct {
    uint32_t tree, variable;
    uint32_t first_run, end_run, first_segment, end_segment;
} FactorEdge;

typedef struct {
    uint32_t first_leaf, end_leaf, first_edge, end_edge;
    uint32_t origin; // its place among all the trees of the graph
} TreeFactor;

typedef struct {
    size_t rows, variables, cells, trees, leaves, edges, runs, segments;
} TreeFieldSize;

// Cells, leaves, runs and segments are numbered through the whole field.
typedef struct {
    Arena arena;
    TreeFieldSize size;
    uint32_t *cell_starts; // per variable, and one more
    uint32_t *origins;     // per cell, its number among its variable's at the root
    TreeFactor *trees;
    FactorEdge *edges;
    LeafRun *runs;
    CellSegment *segments;
    uint32_t *edge_starts, *edges_by_variable;
    double *constants, *cell_weights, *leaf_weights; // the rows of each lie together
    double *multipliers, *steps;                     // per row
    bool *dead_cells, *dead_leaves;                  // what the next restriction drops
    // In a proof every tree keeps its messages, and no cell is dropped for a better one.
    bool is_proven;
} TreeField;

// Makes room for at most that much, and leaves only the rows and variables counted.
bool tree_field_reserve(TreeField *field, TreeFieldSize size, Error *error);
size_t tree_field_bytes(const TreeField *field);
// Bounds the rounding of a row at a point, here and in all restrictions, from the size of its sums.
double tree_field_tolerance(const TreeField *field, double size);

// What `tree_field_restrict` works in.
typedef struct {
    uint32_t *cell_ranks, *leaf_ranks, *segment_ranks;
    bool *marks; // per cell or per segment, and one more
} Sieve;

// For a field and all that come from it.
bool sieve_reserve(Sieve *sieve, const TreeField *field, Arena *arena, Error *error);

// Makes `child` what is left of `parent`, to whose dead it adds all that they leave without
// support. A tree with one variable left goes into that variable's weights, and a cell goes if a
// neighbour that no tree tells from it is as good in every row. Sets `empty`, and no child, if no
// point is left.
bool tree_field_restrict(TreeField *parent, Sieve *sieve, TreeField *child, bool *empty,
                         Error *error);

// The rows at a point, which has a cell for each variable. False if some tree has no leaf there.
bool tree_field_evaluate(const TreeField *field, const uint32_t *point, bool *scratch_leaves,
                         double *values);

// The end of the runs from `run` that have its leaves.
static inline const LeafRun *runs_together(const LeafRun *run, const LeafRun *end) {
    uint32_t leaf = run->first_leaf;
    do
        run++;
    while (run < end && run->first_leaf == leaf);
    return run;
}

#endif
