// The affine forms of a zonotope, and their weighted sums.
//
// An error that is only known as an interval grows by each layer's absolute row sums: by 10^20
// through a ResNet-18, and no less by its spectral norms. So forms keep twice double precision,
// which leaves their rounding near 10^-26.
#ifndef MILPC_PASSES_BOUNDS_AFFINE_FORM_H
#define MILPC_PASSES_BOUNDS_AFFINE_FORM_H

#include "ir/graph.h"
#include "ir/kernels/lanes.h"
#include "passes/bounds/circuit.h"
#include "support/wide.h"

typedef struct {
    Lanes high, low;
} WideLanes;

// The value is the centre, plus each coefficient times its own generator in [−1, 1], to within the
// remainder. Coefficients past the last chunk are zero.
typedef struct {
    Wide center;
    const WideLanes *chunks;
    size_t chunk_count;
    double radius; // at least the sum of the coefficients' sizes
    double remainder;
} AffineForm;

typedef struct {
    const AffineForm *form;
    uint32_t weight; // as in a Tap
} FormTap;

// The operands of some sums, laid out by their weights' places.
typedef struct {
    size_t span; // of those places
    double *highs, *lows, *radii, *remainders;
    FormTap *varying; // those that have generators
    size_t varying_count, chunk_count;
} FormOperands;

// result = bias + Σ (weights[k] + weight_low)·operand k, to within `error`, and within
// `weight_error` of each weight's size.
typedef struct {
    const double *weights;
    double weight_low, weight_error;
    Wide bias;
    double error;
    AffineForm *result;
} FormSum;

// Rounded outwards.
Range form_range(const AffineForm *form);

// Makes room for sums of up to `span` weights; check the arena afterwards.
void form_operands_reserve(FormOperands *operands, size_t span, Arena *arena);
// Starts with every operand zero.
void form_operands_begin(FormOperands *operands, size_t span);
void form_operands_set(FormOperands *operands, uint32_t weight, const AffineForm *form);

// Computes the sums into `arena`. Each result gets at least `least_chunks`. Returns false if there
// is no memory.
bool forms_sum(const FormSum *sums, size_t count, FormOperands *operands, size_t least_chunks,
               Arena *arena);
// Gives a result, which has room for it, a generator of its own.
void form_add_generator(AffineForm *form, size_t generator, double size);

#endif
