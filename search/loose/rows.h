// A goal on a loosely coupled circuit, as sparse rows. The variables are the inputs, and then the
// operands of the unstable ReLUs that it depends on.
#ifndef MILPC_SEARCH_LOOSE_ROWS_H
#define MILPC_SEARCH_LOOSE_ROWS_H

#include "search/branch/brancher.h"

// A weight on an input, or on the output of a variable's ReLU.
typedef struct {
    uint32_t variable;
    double weight;
} RowTerm;

// Its value lies within `error` of the constant plus the terms, even as a short loop rounds them.
typedef struct {
    const RowTerm *terms;
    size_t count;
    double constant, error;
    double size; // of all its parts
} SparseRow;

typedef struct {
    Arena arena;
    const CircuitBounds *bounds;
    size_t inputs, count; // of variables
    uint32_t *neurons;    // per variable that is no input
    Range *ranges;        // per variable
    SparseRow *rows;      // per variable, and unused for an input
    Wire *wires;          // the goal's
    SparseRow *goals;     // beside them
    size_t goal_count;
} SparseGoal;

// Leaves `count` 0 unless each neuron reads only a few values. Free its arena in any case.
bool sparse_goal_build(SparseGoal *sparse, Brancher *brancher, const Goal *goal);

// The name of a variable in a proof.
WireName variable_name(const SparseGoal *sparse, uint32_t variable);
// Lines that hand nothing over, so that a sum in a proof stops where a row does.
void trace_row_lines(Trace *trace, const SparseGoal *sparse);

// Of what a term multiplies.
static inline Range term_range(const SparseGoal *sparse, uint32_t variable, Range range) {
    return variable < sparse->inputs ? range
                                     : (Range){greater(range.lower, 0), greater(range.upper, 0)};
}

#endif
