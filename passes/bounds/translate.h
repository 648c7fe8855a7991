// From a graph with bounds to a circuit.
#ifndef MILPC_PASSES_BOUNDS_TRANSLATE_H
#define MILPC_PASSES_BOUNDS_TRANSLATE_H

#include "ir/problem.h"
#include "passes/bounds/circuit.h"
#include "passes/bounds/twins/match.h"

// What only the search makes use of.
typedef struct {
    const Match *matches; // may be NULL
    bool uses_ball;       // the problem's, if it has one
    bool omits_distance;  // and leaves out the wires that say so
} TranslationHints;

typedef struct {
    Circuit circuit;
    const Graph *graph;   // borrowed, with its weights
    const Bounds *bounds; // borrowed
    Wire *wire_of;        // per element; NO_WIRE for one that is constant over the region
    Wire failure;         // positive where a table has no entry; NO_WIRE if none can lack one
    bool closure;         // an optimum may lie on the boundary of a strict comparison
    TranslationHints hints;
    uint32_t *neuron_of; // per element, counted from 1; only with matches
} Translation;

// Inputs that the property equates share a wire. Leaves the circuit open for more wires: call
// `circuit_finish` next.
bool translate_graph(Translation *translation, const Problem *problem, const Bounds *bounds,
                     Error *error);
bool translate_with_hints(Translation *translation, const Problem *problem, const Bounds *bounds,
                          TranslationHints hints, Error *error);
// The X_i at a point that has a value per input wire.
void translation_inputs(const Translation *translation, const double *point, double *x);
// Like `wire_of`, but makes a wire for a constant.
Wire translate_element(Translation *translation, Element element);
Wire translate_expression(Translation *translation, const Expression *expression, double sign);
// Fills `wires`, which are all at most zero where the formula holds, and only in its closure, and
// returns their number: two for an equation, and none if the circuit implies the formula.
size_t translate_conjunct(Translation *translation, const Formula *formula, Wire wires[2]);

#endif
