// The box that a property confines the inputs to.
#ifndef MILPC_IR_BOX_H
#define MILPC_IR_BOX_H

#include "ir/property.h"
#include "support/range.h"

typedef struct {
    double *lower, *upper; // per input; may be infinite
    size_t size;
    bool empty;
    // Bounds on single inputs round inwards and leave out a strict end, so that the box serves to
    // place points. Its sides may then cross, and it is no longer an enclosure.
    bool inner;
} Box;

// Narrows the box, keeping every point of it that can meet the formula.
bool box_narrow(Box *box, const Formula *formula, Error *error);

// All points of `size` inputs, in `arena`.
bool box_unbounded(Box *box, size_t size, Arena *arena, Error *error);
// The box of a formula over `size` inputs, in `arena`.
bool box_of_formula(Box *box, const Formula *formula, size_t size, Arena *arena, Error *error);

bool box_inside_formula(Box *box, const Formula *formula, size_t size, Arena *arena, Error *error);
// One side of the box, with what the graph's executions round its points to.
Range box_as_run(const Graph *graph, const Box *box, size_t index);

#endif
