// Proves that one element of Where(p > q, a, b) does not jump, and finds it without a condition.
//
// With d = p − q, that is so if a − b is a multiple k·d: the element is then b + k·relu(d). Where
// a − b holds ReLUs of d itself, as in a nested Where, each counts as its piece just right of
// d = 0, and those that bend further right add what that piece leaves out.
#ifndef MILPC_FRONTEND_ONNX_CONTINUITY_H
#define MILPC_FRONTEND_ONNX_CONTINUITY_H

#include "frontend/onnx/call.h"

enum { MOST_KEPT = 14 };

typedef struct {
    const Value *value;
    size_t index;
} Operand;

// The element is b + multiple·relu(d) + Σ weights[k]·kept[k], unless it is `decided`.
// Where the proof or a runtime rounds, elements are kept with a weight of zero and an error.
typedef struct {
    double multiple;
    Element kept[MOST_KEPT];
    Inexact weights[MOST_KEPT];
    size_t kept_count;
    double constant_doubt;
    bool decided; // d is the constant `test`, and the sum has no terms
    double test;
} Continuity;

// The operands are p, q, a and b. Refuses the call if it finds no proof.
bool prove_continuous(Call *call, const Operand operands[4], Continuity *proof);

#endif
