// Functions of constants, such as weights are made by.
#include "frontend/onnx/emit.h"
#include "frontend/onnx/operators.h"
#include "ir/curves/arc.h"
#include "ir/product.h"

#include <math.h>

static double modulo(double a, double b, bool truncated) {
    double rest = fmod(a, b);
    return !truncated && rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

static double fold(Fold operation, double a, double b, bool truncated) {
    // clang-format off
    switch (operation) {
    case FOLD_AND: return a != 0 && b != 0;
    case FOLD_CEIL: return ceil(a);
    case FOLD_DIV: return a / b;
    case FOLD_EQUAL: return a == b;
    case FOLD_FLOOR: return floor(a);
    case FOLD_GREATER: return a > b;
    case FOLD_GREATER_OR_EQUAL: return a >= b;
    case FOLD_LESS: return a < b;
    case FOLD_LESS_OR_EQUAL: return a <= b;
    case FOLD_MOD: return modulo(a, b, truncated);
    case FOLD_NOT: return a == 0;
    case FOLD_OR: return a != 0 || b != 0;
    case FOLD_POW: return pow(a, b);
    case FOLD_ROUND: return nearbyint(a);
    case FOLD_SIGN: return (a > 0) - (a < 0);
    case FOLD_XOR: return (a != 0) != (b != 0);
    }
    // clang-format on
    return NAN;
}

// Of our own library functions, as a share of what `curve_error_scale` gives.
#define LIBM_ERROR (8 * DBL_EPSILON)

static Number library_number(double run, double real, double moved, double size) {
    return (Number){run, {real, 2 * moved + 3 * LIBM_ERROR * size + UNDERFLOW_SLACK}, size};
}

// It is monotone in each operand over so small a range, unless that holds its pole.
static Number power(Number a, Number b) {
    double real = pow(a.real.value, b.real.value);
    double error = b.real.value < 0 && a.real.error >= fabs(a.real.value) ? INFINITY : 0;
    for (int corner = 0; corner < 4 && a.real.error + b.real.error > 0; corner++) {
        double moved = pow(a.real.value + (corner % 2 ? 2 : -2) * a.real.error,
                           b.real.value + (corner / 2 ? 2 : -2) * b.real.error);
        error = isnan(moved) ? INFINITY : greater(fabs(moved - real), error);
    }
    return library_number(pow(a.run, b.run), real, error,
                          curve_error_scale(&(Curve){.kind = CURVE_POWER}, a.real.value, real));
}

static Number apply_curve(const Curve *curve, Number x) {
    if (curve->kind == CURVE_SQUARE)
        return number_multiply(x, x);
    if (curve->kind == CURVE_SQRT || curve->kind == CURVE_RECIPROCAL)
        return curve->kind == CURVE_SQRT ? number_sqrt(x) : number_divide(number_exact(1), x);
    double real = curve_at(curve, x.real.value).value;
    double moved = 0;
    if (x.real.error > 0) {
        Range around =
            range_round_out((Range){x.real.value - x.real.error, x.real.value + x.real.error});
        Range values = arc_of(curve, around).values;
        moved = domain_contains(curve_domain(curve), NULL, around)
                    ? greater(real - values.lower, values.upper - real)
                    : INFINITY;
    }
    return library_number(curve_at(curve, x.run).value, real, moved,
                          curve_error_scale(curve, x.real.value, real));
}

bool fold_curve(Call *call, const Value *x, const Curve *curve, unsigned roundings, Value *result) {
    Number *numbers = NEW_SCRATCH(call, Number, x->size);
    TRY(numbers);
    for (size_t i = 0; i < x->size; i++)
        numbers[i] = apply_curve(curve, flushable(call->importer, x->type, value_number(x, i)));
    return emit_folded(call, x->type, x->shape, numbers, roundings, result);
}

// A jump takes the side that the model's types give it, as the indices beside it do.
static Number apply(Fold operation, Number a, Number b, bool truncated) {
    if (operation == FOLD_DIV || operation == FOLD_POW)
        return operation == FOLD_DIV ? number_divide(a, b) : power(a, b);
    return number_exact(fold(operation, a.run, b.run, truncated));
}

static unsigned roundings_of(Fold operation) {
    return operation == FOLD_POW   ? LIBRARY_ROUNDINGS
           : operation == FOLD_DIV ? QUOTIENT_ROUNDINGS
                                   : 0;
}

bool lower_fold(Call *call) {
    Fold operation = (Fold)call->variant;
    const Value *a = call->inputs[0];
    const Value *b = call->inputs[call->input_count - 1];
    Shape shape = a->shape;
    Rows rows;
    TRY(shape_broadcast(&shape, &b->shape, call->error) && rows_begin(call, shape, 0, &rows));
    Walk in_a = walk_broadcast(&a->shape, &shape);
    Walk in_b = walk_broadcast(&b->shape, &shape);
    bool truncated = attribute_integer(call, "fmod", 0);
    rows.rounding.run.products = roundings_of(operation);
    for (size_t i = 0; i < rows.size; i++) {
        Number first = flushable(call->importer, a->type, value_number(a, walk_next(&in_a)));
        Number second = flushable(call->importer, b->type, value_number(b, walk_next(&in_b)));
        rows_add_constant(&rows, apply(operation, first, second, truncated));
        rows_next(&rows, 0);
    }
    bool compares =
        operation == FOLD_EQUAL || (operation >= FOLD_GREATER && operation <= FOLD_LESS_OR_EQUAL);
    return rows_finish(call, &rows, compares ? TYPE_BOOL : a->type, call->outputs);
}

// Moving every operand by e moves a logarithm by at most 2e.
static void soften(const Value *x, size_t first, size_t count, bool logarithm, Number *y) {
    size_t end = first + count;
    double largest = -INFINITY;
    double moved = 0;
    for (size_t k = first; k < end; k++) {
        largest = fmax(largest, value_number(x, k).real.value);
        moved = fmax(moved, value_number(x, k).real.error);
    }
    double total = 0;
    for (size_t k = first; k < end; k++)
        total += exp(value_number(x, k).real.value - largest);
    for (size_t k = first; k < end; k++) {
        double shifted = value_number(x, k).real.value - largest;
        double value = logarithm ? shifted - log(total) : exp(shifted) / total;
        double size = greater(fabs(value), 1);
        double error = expm1(3 * moved) + (3 * LIBM_ERROR + sum_error(count)) * size;
        y[k] = (Number){value, {value, error}, size};
    }
}

bool fold_softmax(Call *call, const Value *x, size_t width, bool logarithm, Value *result) {
    Number *numbers = NEW_SCRATCH(call, Number, x->size);
    TRY(numbers);
    for (size_t first = 0; first < x->size; first += width)
        soften(x, first, width, logarithm, numbers);
    return emit_folded(call, x->type, x->shape, numbers, LIBRARY_ROUNDINGS + width, result);
}
