// Outward rounding without changing the processor's rounding mode.
#ifndef MILPC_SUPPORT_ROUNDING_H
#define MILPC_SUPPORT_ROUNDING_H

#include <float.h>
#include <math.h>
#include <stddef.h>

#if defined(__FAST_MATH__) || defined(__ASSOCIATIVE_MATH__) || defined(__RECIPROCAL_MATH__) ||     \
    __FINITE_MATH_ONLY__ || FLT_EVAL_METHOD != 0
#error "milpc's proofs need IEEE arithmetic: build without -ffast-math, -Ofast or any part of them"
#endif

// Covers products that underflow, and is too large to be a slow subnormal itself.
#define UNDERFLOW_SLACK 1e-290

// Bounds the error of a sum of `terms` products, in any order, relative to the sum of their
// magnitudes. It is twice the textbook n·u, which also pays for computing the bound itself.
static inline double sum_error(size_t terms) {
    return (double)(terms + 2) * DBL_EPSILON;
}

// At most, or at least, the true result of the one or two operations that gave `value`.
static inline double round_down(double value) {
    return isinf(value) ? value : value - (2 * DBL_EPSILON * fabs(value) + UNDERFLOW_SLACK);
}

static inline double round_up(double value) {
    return -round_down(-value);
}

// Scaling by one changes no digit. It is 1 for a value that has none.
static inline double power_of_two_below(double value) {
    return isnormal(value) ? ldexp(1, ilogb(value)) : 1;
}

// Unlike fmin and fmax these compile to one instruction. A NaN in `a` gives `b`.
static inline double lesser(double a, double b) {
    return a < b ? a : b;
}

static inline double greater(double a, double b) {
    return a > b ? a : b;
}

// For qsort.
static inline int compare_doubles(const void *first, const void *second) {
    double a = *(const double *)first;
    double b = *(const double *)second;
    return (a > b) - (a < b);
}

#endif
