// Runs a graph as runtimes do, in each layer's own type.
#ifndef MILPC_IR_EXECUTE_H
#define MILPC_IR_EXECUTE_H

#include "ir/graph.h"

// A layer without a format is computed in double precision.
typedef enum {
    EXECUTION_PLAIN, // rounds each product, and adds them in order, then the parts of the bias
    EXECUTION_WIDE,  // keeps double precision throughout
    EXECUTION_FUSED, // starts from the bias, with fused multiply-adds
    // Stands for all other orders: each sum that may round is moved at random, by a few times its
    // likely error. Each two values from here on are a draw and its mirror image, so that
    // no sum is moved one way only.
    EXECUTION_SHAKEN,
} Execution;

// Added to a shaken execution, this moves exact sums too, which saves finding them.
enum { SHAKE_ALL = 1 << 16 };

// As `graph_evaluate`. An overflow leaves a value that is not finite.
bool graph_execute(const Graph *graph, Execution execution, const double *x, double *values,
                   Error *error);

#endif
