// Arithmetic in double precision that remembers what it rounded away.
#ifndef MILPC_SUPPORT_INEXACT_H
#define MILPC_SUPPORT_INEXACT_H

#include "support/rounding.h"

// The true number lies within `error` of `value`. The error is 0 if nothing was rounded, and
// beside a value that is not finite.
typedef struct {
    double value, error;
} Inexact;

// What the rounded, finite a + b lacks, exactly (Dekker).
static inline double sum_residual(double a, double b) {
    return fabs(a) >= fabs(b) ? b - ((a + b) - a) : a - ((a + b) - b);
}

// For sizes and errors, which are not negative: at least the true result, and 0 only if that is.
static inline double add_up(double a, double b) {
    return a == 0 || b == 0 ? a + b : nextafter(a + b, INFINITY);
}

static inline double multiply_up(double a, double b) {
    return a == 0 || b == 0 ? 0 : nextafter(a * b, INFINITY);
}

static inline double divide_up(double a, double b) {
    return a == 0 ? 0 : nextafter(a / b, INFINITY);
}

// An error that a few more operations have computed, rounded up.
static inline double error_above(double error) {
    return error * (1 + 4 * DBL_EPSILON);
}

static inline Inexact inexact_of(double value, double error) {
    return (Inexact){value, isfinite(value) ? error : 0};
}

// `value`, with an error that is a share of it.
static inline Inexact inexact_relative(double value, double relative_error) {
    return (Inexact){value, multiply_up(fabs(value), relative_error)};
}

// Bounds on the size of the true number. The least is not positive if that may be zero.
static inline double inexact_greatest_size(Inexact a) {
    return add_up(fabs(a.value), a.error);
}

static inline double inexact_least_size(Inexact a) {
    return a.error == 0 ? fabs(a.value) : nextafter(fabs(a.value) - a.error, -INFINITY);
}

static inline Inexact inexact_negate(Inexact a) {
    return (Inexact){-a.value, a.error};
}

static inline Inexact inexact_add(Inexact a, Inexact b) {
    double rounded = fabs(sum_residual(a.value, b.value));
    return inexact_of(a.value + b.value, add_up(add_up(a.error, b.error), rounded));
}

Inexact inexact_multiply(Inexact a, Inexact b);
// The error is infinite if `b` may be zero.
Inexact inexact_divide(Inexact a, Inexact b);
Inexact inexact_sqrt(Inexact a);

#endif
