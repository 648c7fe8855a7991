// Curved functions, which are computed where their operands are constant, as weights are.
#include "frontend/onnx/emit.h"
#include "frontend/onnx/operators.h"

#include <math.h>

static double modulo(double a, double b, bool truncated) {
    double rest = fmod(a, b);
    return !truncated && rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

static double fold(Fold operation, double a, double b, bool truncated, double alpha) {
    // clang-format off
    switch (operation) {
    case FOLD_AND: return a != 0 && b != 0;
    case FOLD_CEIL: return ceil(a);
    case FOLD_COS: return cos(a);
    case FOLD_DIV: return a / b;
    case FOLD_ELU: return a < 0 ? alpha * expm1(a) : a;
    case FOLD_EQUAL: return a == b;
    case FOLD_ERF: return erf(a);
    case FOLD_EXP: return exp(a);
    case FOLD_FLOOR: return floor(a);
    case FOLD_GREATER: return a > b;
    case FOLD_GREATER_OR_EQUAL: return a >= b;
    case FOLD_LESS: return a < b;
    case FOLD_LESS_OR_EQUAL: return a <= b;
    case FOLD_LOG: return log(a);
    case FOLD_MOD: return modulo(a, b, truncated);
    case FOLD_NOT: return a == 0;
    case FOLD_OR: return a != 0 || b != 0;
    case FOLD_POW: return pow(a, b);
    case FOLD_RECIPROCAL: return 1 / a;
    case FOLD_ROUND: return nearbyint(a);
    case FOLD_SIGMOID: return 1 / (1 + exp(-a));
    case FOLD_SIGN: return (a > 0) - (a < 0);
    case FOLD_SIN: return sin(a);
    case FOLD_SOFTPLUS: return fmax(a, 0) + log1p(exp(-fabs(a)));
    case FOLD_SQRT: return sqrt(a);
    case FOLD_TANH: return tanh(a);
    case FOLD_XOR: return (a != 0) != (b != 0);
    }
    // clang-format on
    return NAN;
}

// What docs/search.md assumes of a runtime's library functions, in roundings, and of our own.
enum { LIBRARY_ROUNDINGS = 32 };
#define LIBM_ERROR (8 * DBL_EPSILON)

static bool jumps(Fold operation) {
    static const bool SMOOTH[FOLD_XOR + 1] = {
        [FOLD_COS] = true,        [FOLD_DIV] = true,     [FOLD_ELU] = true,  [FOLD_ERF] = true,
        [FOLD_EXP] = true,        [FOLD_LOG] = true,     [FOLD_POW] = true,  [FOLD_SIN] = true,
        [FOLD_RECIPROCAL] = true, [FOLD_SIGMOID] = true, [FOLD_SQRT] = true, [FOLD_TANH] = true,
        [FOLD_SOFTPLUS] = true};
    return !SMOOTH[operation];
}

// Each is monotone in each operand over so small a range, or has a slope of at most 1, unless the
// range holds the pole of a power.
static Number apply_library(Fold operation, Number a, Number b, double alpha) {
    double real = fold(operation, a.real.value, b.real.value, false, alpha);
    double error = operation == FOLD_SIN || operation == FOLD_COS ? a.real.error : 0;
    for (int corner = 0; corner < 4 && a.real.error + b.real.error > 0; corner++) {
        double moved = fold(operation, a.real.value + (corner % 2 ? 2 : -2) * a.real.error,
                            b.real.value + (corner / 2 ? 2 : -2) * b.real.error, false, alpha);
        error = isnan(moved) ? INFINITY : greater(fabs(moved - real), error);
    }
    if (operation == FOLD_POW && b.real.value < 0 && a.real.error >= fabs(a.real.value))
        error = INFINITY;
    // Runtimes approximate the others to an absolute error.
    bool relative = operation == FOLD_EXP || operation == FOLD_POW;
    double size = relative ? fabs(real) * (1 + fabs(log(fabs(real) + DBL_MIN)))
                           : greater(fabs(real), greater(fabs(alpha), 1));
    return (Number){fold(operation, a.run, b.run, false, alpha),
                    {real, 2 * error + 3 * LIBM_ERROR * size + UNDERFLOW_SLACK},
                    size};
}

// A jump takes the side that the model's types give it, as the indices beside it do.
static Number apply(Fold operation, Number a, Number b, bool truncated, double alpha) {
    if (jumps(operation))
        return number_exact(fold(operation, a.run, b.run, truncated, alpha));
    if (operation == FOLD_DIV || operation == FOLD_RECIPROCAL)
        return number_divide(operation == FOLD_DIV ? a : number_exact(1), b);
    return operation == FOLD_SQRT ? number_sqrt(a) : apply_library(operation, a, b, alpha);
}

static unsigned roundings(Fold operation) {
    bool arithmetic =
        operation == FOLD_DIV || operation == FOLD_RECIPROCAL || operation == FOLD_SQRT;
    return jumps(operation) ? 0 : arithmetic ? 2 : LIBRARY_ROUNDINGS;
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
    double alpha = attribute_real(call, "alpha", 1);
    rows.rounding.run.products = roundings(operation);
    for (size_t i = 0; i < rows.size; i++) {
        Number first = flushable(call->importer, a->type, value_number(a, walk_next(&in_a)));
        Number second = flushable(call->importer, b->type, value_number(b, walk_next(&in_b)));
        rows_add_constant(&rows, apply(operation, first, second, truncated, alpha));
        rows_next(&rows, 0);
    }
    bool compares =
        operation == FOLD_EQUAL || (operation >= FOLD_GREATER && operation <= FOLD_LESS_OR_EQUAL);
    return rows_finish(call, &rows, compares ? TYPE_BOOL : a->type, call->outputs);
}

// Moving every operand by e moves a logarithm by at most 2e.
static void soften(const Value *x, size_t first, size_t count, size_t stride, bool logarithm,
                   Number *y) {
    size_t end = first + count * stride;
    double largest = -INFINITY;
    double moved = 0;
    for (size_t k = first; k < end; k += stride) {
        largest = fmax(largest, value_number(x, k).real.value);
        moved = fmax(moved, value_number(x, k).real.error);
    }
    double total = 0;
    for (size_t k = first; k < end; k += stride)
        total += exp(value_number(x, k).real.value - largest);
    for (size_t k = first; k < end; k += stride) {
        double shifted = value_number(x, k).real.value - largest;
        double value = logarithm ? shifted - log(total) : exp(shifted) / total;
        double size = greater(fabs(value), 1);
        double error = expm1(3 * moved) + (3 * LIBM_ERROR + sum_error(count)) * size;
        y[k] = (Number){value, {value, error}, size};
    }
}

// Before opset 13, it works on all the axes from `axis` on.
bool lower_softmax(Call *call) {
    const Value *x = call->inputs[0];
    bool old = call->opset < 13;
    int axis = 0;
    Number *numbers = NEW_SCRATCH(call, Number, x->size);
    TRY(numbers &&
        resolve_axis(call, attribute_integer(call, "axis", old ? 1 : -1), x->shape.rank, &axis));
    size_t span = (size_t)shape_span(&x->shape, axis, x->shape.rank);
    size_t stride = old ? 1 : (size_t)shape_stride(&x->shape, axis);
    for (size_t first = 0; first < x->size; first += span)
        for (size_t at = first; at < first + stride; at++)
            soften(x, at, span / stride, stride, call->variant, numbers);
    return emit_folded(call, x->type, x->shape, numbers, LIBRARY_ROUNDINGS + span, call->outputs);
}
