// How far a layer's values may lie from what its stored coefficients give over the reals. Each
// layer says so itself, in terms of its operands' sizes, so that the error shrinks with their
// bounds.
#ifndef MILPC_IR_ROUNDING_H
#define MILPC_IR_ROUNDING_H

#include "ir/floats.h"
#include "support/inexact.h"

// What a scaling row's weight and bias lack, to twice double precision.
typedef struct {
    double weight, bias, bias_error;
} Refinement;

// What folding and merging have rounded away: the file's true coefficients against the stored ones.
typedef struct {
    double relative, absolute;     // a weight w is within relative·|w| + absolute
    const double *biases;          // an error beside each bias; NULL if all are exact
    const Refinement *refinements; // per element of a normalization; else NULL
} StoredError;

// What a runtime may round. It adds the terms in any order.
typedef struct {
    const FloatFormat *format; // NULL if it rounds nothing, or if only the reals count
    unsigned products;         // roundings that a term meets before it is added
    size_t bias_additions;     // among the parts of a bias
    size_t fused_additions;    // that its terms may meet in the layer before, if the two are fused
    bool absorbs;              // a neighbouring scale or sum may be fused into it
    const double *bias_sizes;  // beside each bias, the sum of its parts' sizes; NULL for its own
    // Some runtimes scale late. What underflowed is then magnified by up to `late_scale`, and
    // before that a value may reach `early_gain` times (1 + the sum of the operands' sizes).
    double late_scale, early_gain;
} RunError;

// Zero for an exact layer over the reals.
typedef struct {
    StoredError stored;
    RunError run;
} Rounding;

static inline bool stored_is_exact(const StoredError *stored) {
    return stored->relative == 0 && stored->absolute == 0 && !stored->biases;
}

static inline bool rounding_is_none(const Rounding *rounding) {
    return !rounding->run.format && stored_is_exact(&rounding->stored);
}

// Whether the layer is just the products and sums that it shows, so exact wherever those are.
static inline bool rounding_is_plain(const Rounding *rounding) {
    return rounding->stored.relative == 0 && rounding->stored.absolute == 0 &&
           rounding->run.products <= 1 && rounding->run.bias_additions == 0 &&
           rounding->run.fused_additions == 0;
}

static inline Inexact stored_weight(const StoredError *stored, double weight) {
    return (Inexact){weight, add_up(multiply_up(stored->relative, fabs(weight)), stored->absolute)};
}

// At least the relative error of so many roundings in a row.
double rounding_growth(const FloatFormat *format, double roundings);
// Makes the error cover a weight: as a relative one, if that is at most `most_relative`.
void stored_error_cover(StoredError *stored, Inexact weight, double most_relative);

// The terms of one weighted sum, over bounds on its operands. Nothing in it is rounded outwards.
typedef struct {
    double lower, upper;
    double positive, negative; // how far up, and down, a partial sum can get
    double operands, weights;  // the sums of their sizes, where the operand may be nonzero
    double bias_error;
    size_t count; // of the terms that may be nonzero, with the bias
} RowSum;

// `size` is that of the bias's parts together.
RowSum row_of_bias(double bias, double size, double error);

static inline RowSum row_join(const RowSum *a, const RowSum *b) {
    return (RowSum){a->lower + b->lower,           a->upper + b->upper,
                    a->positive + b->positive,     a->negative + b->negative,
                    a->operands + b->operands,     a->weights + b->weights,
                    a->bias_error + b->bias_error, a->count + b->count};
}

static inline void row_add_term(RowSum *row, double weight, double lower, double upper) {
    double low = lesser(weight * lower, weight * upper);
    double high = greater(weight * lower, weight * upper);
    double size = greater(-lower, upper);
    row->lower += low;
    row->upper += high;
    row->positive += greater(high, 0);
    row->negative -= lesser(low, 0);
    row->operands += size;
    row->weights += size != 0 ? fabs(weight) : 0;
    row->count += (weight != 0) & (size != 0);
}

// Bounds the distance of the layer's true value, in any execution, from the sum.
double row_error(const RowSum *row, const Rounding *rounding);
// Whether no execution leaves the range of its type on the way.
bool row_stays_finite(const RowSum *row, const Rounding *rounding);
// Encloses what lies within `error` of the sum, our own rounding included.
void row_enclose(const RowSum *row, double error, double *lower, double *upper);

#endif
