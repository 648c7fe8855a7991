// A constant that the graph computes has two values: the one that its types give, which decides
// shapes, indices and conditions, and the one over the reals, which becomes a coefficient.
#ifndef MILPC_FRONTEND_ONNX_NUMBER_H
#define MILPC_FRONTEND_ONNX_NUMBER_H

#include "support/inexact.h"

typedef struct {
    double run; // rounded to the type at the end of each node
    Inexact real;
    double size; // of its parts together, which is what a runtime's rounding scales with
} Number;

static inline Number number_exact(double value) {
    return (Number){value, {value, 0}, fabs(value)};
}

static inline Number number_negate(Number a) {
    return (Number){-a.run, inexact_negate(a.real), a.size};
}

static inline Number number_add(Number a, Number b) {
    return (Number){a.run + b.run, inexact_add(a.real, b.real), a.size + b.size};
}

static inline Number number_multiply(Number a, Number b) {
    return (Number){a.run * b.run, inexact_multiply(a.real, b.real), a.size * b.size};
}

// The divisor's parts do not cancel.
static inline Number number_divide(Number a, Number b) {
    return (Number){a.run / b.run, inexact_divide(a.real, b.real), a.size / fabs(b.real.value)};
}

static inline Number number_reciprocal(double value) {
    return number_divide(number_exact(1), number_exact(value));
}

// Its parts do not cancel.
static inline Number number_sqrt(Number a) {
    return (Number){sqrt(a.run), inexact_sqrt(a.real), sqrt(a.size)};
}

#endif
