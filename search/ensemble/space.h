// The inputs' box, cut into slabs on which every tree that reads an input is constant.
#ifndef MILPC_SEARCH_ENSEMBLE_SPACE_H
#define MILPC_SEARCH_ENSEMBLE_SPACE_H

#include "frontend/ball.h"
#include "ir/box.h"
#include "ir/grid.h"

#define MILP_ADVICE "; for one model, compile it or use --method milp"

// The part of an input's range that takes its feature into one cell. With arithmetic in between,
// executions differ at the ends, so neighbouring slabs overlap.
typedef struct {
    double lower, upper; // hold every value that may reach the cell
    double low, high;    // values that surely do, unless it is doubtful
    uint32_t cell;
    bool doubtful;
} Slab;

typedef struct {
    const Axis *axis; // NULL if no split in reach depends on the input
    FloatType type;
    bool whole;
    Slab *slabs; // in the order of their cells; a cell may have none, or several
    size_t count;
    uint32_t *starts; // per cell, and one more: its first slab
    int pull;         // the sign of the end of a slab that is best for the query, or 0
} Coordinate;

typedef struct {
    const Graph *graph;
    Bounds bounds;
    Grid grid;
    Coordinate *coordinates; // per input
    size_t count;
    uint32_t *input_of;   // per axis; NO_AXIS if it has one cell, or is stacked
    bool stacked;         // some trees read what other trees give
    bool squares;         // distances from the centre count by their squares
    bool is_proven;       // a proof is written, which knows only the features and their own inputs
    bool in_doubles;      // points need not have the inputs' types
    const double *center; // if not NULL, points are placed as near to it as they can be
    const Costs *costs;   // of the distance from it; may be NULL
} Space;

// Takes the graph and its bounds as set, and points from the inner box. Refuses a graph in which an
// input meets more than a scale and a shift before the trees, or a nonlinear node beside them.
bool space_build(Space *space, const Box *inner, Arena *arena, Error *error);
// Gives each value of a whole input its own slab, if it has few enough.
bool space_separate(Space *space, size_t input, Arena *arena, Error *error);
// The end of a slab on one side, 1 or −1, that a bound may count on. A proof has the real numbers
// that round into the slab, and knows nothing of an input whose feature is scaled.
double space_end(const Space *space, size_t input, const Slab *slab, int side);

// A value of the input in that slab.
double space_place(const Space *space, size_t input, size_t slab);

#endif
