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
    // Per element, a power of two that divides its every value, or 0. NULL unless the graph has
    // whole numbers.
    double *quanta;
    // Ends that are sums without rounding are kept exact in large layers too, as a strict
    // comparison, a jump or a root needs.
    bool sharp;
    // No input meets those constraints. The arrays are then still finite and ordered, for some box.
    bool empty;
    // The first node that some execution may overflow, or NULL. Until it is NULL, the bounds hold
    // only for an arithmetic whose exponents have no end.
    const Node *overflow;
    const Node *stopped_at; // where intervals last ended, as they do at a node that they refuse
} Bounds;

static inline double quantum_of(const Bounds *bounds, Element element) {
    return bounds->quanta ? bounds->quanta[element] : 0;
}

typedef enum { SENSE_NONE, SENSE_MINIMIZE, SENSE_MAXIMIZE } Sense;

// The objective times this is to be minimized.
static inline double sense_sign(Sense sense) {
    return sense == SENSE_MAXIMIZE ? -1 : 1;
}

typedef enum { NORM_INFINITY, NORM_ONE, NORM_TWO } Norm;

// An L1 or L2 ball that the property keeps the inputs in, by a limit on a hidden variable. Linear
// bounds can use it whole.
typedef struct {
    const double *center; // per input
    Norm norm;
    double radius;
    uint32_t hidden;
} InputBall;

static inline bool ball_is_stated_by(const InputBall *ball, const Formula *formula) {
    const Term *term = formula->expression.terms;
    return ball && formula_is_comparison(formula) && formula->expression.count == 1 &&
           term->role == ROLE_HIDDEN && term->index == ball->hidden;
}

typedef struct Prover Prover;

// Everything here lives in the graph's arena. A pass replaces arrays and never writes to old ones,
// unless they are bounds.
typedef struct Problem {
    Graph graph;
    Formula property;
    Sense sense;
    Expression objective;
    Bounds bounds;
    // The graph before any rewrite, on which counterexamples are run; NULL for `graph` itself.
    const Graph *imported;
    // For an optimum, the same in its own types, where runs must take its side of each jump.
    const Graph *typed;
    // While a proof is written: where its steps go, and the problem before it was spelled out, on
    // which points are replayed. Otherwise NULL.
    Prover *prover;
    const struct Problem *stated;
    const InputBall *ball; // may be NULL
    // Of several networks whose likeness is to be used: how many outputs the first has. Else 0.
    size_t first_outputs;
    bool one_model; // they are copies, so what is stored alike has one true value
} Problem;

static inline const Problem *problem_stated(const Problem *problem) {
    return problem->stated ? problem->stated : problem;
}

static inline const Graph *problem_imported(const Problem *problem) {
    return problem->imported ? problem->imported : &problem->graph;
}

#endif
