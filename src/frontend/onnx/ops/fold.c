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
    for (size_t i = 0; i < rows.size; i++)
        rows_next(&rows, fold(operation, a->numbers[walk_next(&in_a)], b->numbers[walk_next(&in_b)],
                              truncated, alpha));
    bool compares =
        operation == FOLD_EQUAL || (operation >= FOLD_GREATER && operation <= FOLD_LESS_OR_EQUAL);
    return rows_finish(call, &rows, compares ? TYPE_BOOL : a->type, call->outputs);
}

static void soften(const double *x, size_t count, size_t stride, bool logarithm, double *y) {
    double largest = -INFINITY;
    for (size_t k = 0; k < count; k++)
        largest = fmax(largest, x[k * stride]);
    double total = 0;
    for (size_t k = 0; k < count; k++)
        total += exp(x[k * stride] - largest);
    for (size_t k = 0; k < count; k++) {
        double shifted = x[k * stride] - largest;
        y[k * stride] = logarithm ? shifted - log(total) : exp(shifted) / total;
    }
}

// Before opset 13, it works on all the axes from `axis` on.
bool lower_softmax(Call *call) {
    const Value *x = call->inputs[0];
    bool old = call->opset < 13;
    int axis = 0;
    double *numbers = NEW_FOR_VALUE(call, double, x->size);
    TRY(numbers &&
        resolve_axis(call, attribute_integer(call, "axis", old ? 1 : -1), x->shape.rank, &axis));
    size_t span = (size_t)shape_span(&x->shape, axis, x->shape.rank);
    size_t stride = old ? 1 : (size_t)shape_stride(&x->shape, axis);
    for (size_t first = 0; first < x->size; first += span)
        for (size_t at = first; at < first + stride; at++)
            soften(x->numbers + at, span / stride, stride, call->variant, numbers + at);
    return emit_constant(call, x->type, x->shape, numbers, call->outputs);
}
