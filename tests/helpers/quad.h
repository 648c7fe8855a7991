// Quadruple precision, in which a product of doubles neither rounds nor underflows.
#ifndef MILPC_TESTS_QUAD_H
#define MILPC_TESTS_QUAD_H

#include "support/inexact.h"
#include "support/random.h"

#include <stdbool.h>

#if LDBL_MANT_DIG >= 113
typedef long double Quad;
#else
__extension__ typedef __float128 Quad;
#endif

enum { TRIALS = 4000 };

static inline Quad quad_abs(Quad value) {
    return value < 0 ? -value : value;
}

static inline bool covers(Inexact number, Quad truth) {
    return quad_abs(truth - number.value) <= number.error;
}

static inline double random_sign(Random *random) {
    return random_below(random, 2) ? 1 : -1;
}

// Of either sign, and within a factor of 16 of 2^exponent.
static inline double random_near(Random *random, int exponent) {
    double digits = random_between(random, 1, 2);
    digits *= random_sign(random);
    return ldexp(digits, exponent - 4 + (int)random_below(random, 8));
}

// Zero half of the time, so that no error always hides behind another.
static inline double random_error(Random *random, int exponent) {
    return random_below(random, 2) ? fabs(random_near(random, exponent)) : 0;
}

#endif
