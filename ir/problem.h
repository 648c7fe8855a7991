// A question about a network, and what is known so far of the values that it can take.
#ifndef MILPC_IR_PROBLEM_H
#define MILPC_IR_PROBLEM_H

#include "ir/property.h"

// Finite enclosures that hold at every input that meets the property's constraints on inputs.
typedef struct {
    double *lower, *upper; // per element; NULL until the interval pass has run
    // Per candidate of a maximum (see Max.first_candidate): it never exceeds the candidates that
    // remain. Every group keeps at least one.
    bool *dominated;
    // No input meets those constraints. The arrays are then still finite and ordered, for some box.
    bool empty;
    // The first node that some execution may overflow, or NULL. Until it is NULL, the bounds hold
    // only for an arithmetic whose exponents have no end.
    const Node *overflow;
} Bounds;

typedef enum { SENSE_NONE, SENSE_MINIMIZE, SENSE_MAXIMIZE } Sense;

// The objective times this is to be minimized.
static inline double sense_sign(Sense sense) {
    return sense == SENSE_MAXIMIZE ? -1 : 1;
}

// Everything here lives in the graph's arena. A pass replaces arrays and never writes to old ones,
// unless they are bounds.
typedef struct {
    Graph graph;
    Formula property;
    Sense sense;
    Expression objective;
    Bounds bounds;
    // The graph before any rewrite, on which counterexamples are run; NULL for `graph` itself.
    const Graph *imported;
} Problem;

static inline const Graph *problem_imported(const Problem *problem) {
    return problem->imported ? problem->imported : &problem->graph;
}

#endif
