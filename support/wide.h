// Numbers of twice double precision, as unevaluated sums (Dekker).
#ifndef MILPC_SUPPORT_WIDE_H
#define MILPC_SUPPORT_WIDE_H

#include "support/inexact.h"

// Of a few operations together, relative to the size of their operands, short of underflow.
#define WIDE_ERROR 0x1p-96

typedef struct {
    double high, low;
} Wide;

static inline Wide wide_of(double high, double low) {
    return (Wide){high + low, sum_residual(high, low)};
}

static inline Wide wide_add(Wide a, Wide b) {
    return wide_of(a.high + b.high, sum_residual(a.high, b.high) + (a.low + b.low));
}

static inline Wide wide_multiply(Wide a, double b) {
    return wide_of(a.high * b, fma(a.high, b, -(a.high * b)) + a.low * b);
}

static inline Wide wide_divide(double a, Wide b) {
    double quotient = a / b.high;
    return wide_of(quotient, (fma(-quotient, b.high, a) - quotient * b.low) / b.high);
}

static inline Wide wide_sqrt(Wide a) {
    double root = sqrt(a.high);
    return wide_of(root, (fma(-root, root, a.high) + a.low) / (2 * root));
}

#endif
