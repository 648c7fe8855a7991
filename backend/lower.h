// From a problem with bounds to a MILP, which is exact but for smooth units. docs/formulations.md
// has the mathematics.
#ifndef MILPC_BACKEND_LOWER_H
#define MILPC_BACKEND_LOWER_H

#include "backend/program.h"
#include "ir/polyline.h"
#include "ir/problem.h"
#include "support/job.h"

// Zeroed settings give the reduced forms, with no names, for any solver.
typedef struct {
    bool full_relu;       // a binary for every kink of every activation
    bool full_max;        // a binary for every candidate of every maximum
    bool named;           // name the columns and rows
    const char *prefix;   // starts every name, as in net1_X_0; may be NULL
    bool for_worker;      // set every column's magnitude, and leave the scaling to our own solvers
    bool scaled;          // X_i, Y_j and the objective may leave the user's units
    double tolerance;     // of the outputs, for smooth units
    bool is_placed;       // it will be part of another program, and needs no cells' middles
    const int *pushes;    // per output, the direction in which it is pushed, or 0; may be NULL
    const double *start;  // a value per input; may be NULL
    const double *steps;  // per input, that of a lattice from its lower bound, or 0; may be NULL
    InputSegment segment; // on which all inputs are known to lie, if it is not zeroed
} LowerSettings;

// A binary that is 1 where `output`, an element of a maximum, takes the value of `input`. For a
// MaxPool, `shape_coordinates` turns output − node->first and input − pool->source into (c, i, j)
// and (c, h, w).
typedef struct {
    Column column;
    Element output, input;
} Selector;

// A binary that is 1 where an input is at most `below`, and 0 where it is at least `above`.
typedef struct {
    Column column;
    size_t input;
    double below, above;
} Threshold;

// What became of a node. `choices` are an activation's elements or a maximum's candidates, and
// `open` those that still need a binary.
typedef struct {
    size_t choices, open;
    size_t binaries;
} NodeReport;

// X_i is column i, and Y_j is column (number of inputs) + j.
typedef struct {
    Program program;
    Selector *selectors; // of all maxima, in the order of their nodes
    size_t selector_count;
    size_t maxpool_binaries;   // the selectors that belong to a MaxPool
    size_t first_property_row; // from here on, the rows with only an upper side are comparisons
    NodeReport *nodes;         // per node of the graph
    // What each X_i and Y_j, by column, and the objective were divided by. Not set for the worker.
    double *port_scales, objective_scale;
    double error; // bounds how far an output may lie from the network's
    Threshold *thresholds;
    size_t threshold_count;
    double *start; // per column, for the first `start_count`; NaN where it is not known
    size_t start_count;
} Lowered;

// `pass_intervals` has run. Fails, with nothing to free, if the job expires.
bool lower_problem(const Problem *problem, const LowerSettings *settings, const Job *job,
                   Lowered *lowered, Error *error);
void lowered_free(Lowered *lowered);

#endif
