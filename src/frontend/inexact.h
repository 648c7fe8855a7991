// Arithmetic in double precision that remembers what it rounded away.
#ifndef MILPC_FRONTEND_INEXACT_H
#define MILPC_FRONTEND_INEXACT_H

#include <math.h>

// The true number lies within `error` of `value`. The error is 0 if nothing was rounded.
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
    return (Inexact){a.value + b.value, add_up(add_up(a.error, b.error), rounded)};
}

Inexact inexact_multiply(Inexact a, Inexact b);
// The least size of `b` must be positive.
Inexact inexact_divide(Inexact a, Inexact b);

#endif
