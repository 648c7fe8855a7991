#include "frontend/onnx/constants.h"

#include "frontend/onnx/tensor.h"

// An error beyond a few dozen roundings comes from cancellation, and says nothing of other weights.
#define MOST_RELATIVE_AS_IT_RUNS 0x1p-18
#define MOST_RELATIVE_OVER_REALS 0x1p-46

bool emit_constant(Call *call, DataType type, Shape shape, double *numbers, Value *result) {
    *result = constant_value(type, shape, numbers);
    for (size_t i = 0; i < result->size; i++)
        if (isnan(numbers[i]))
            return FAIL(call->error, "it computes a constant that is NaN");
    return type_round(type, numbers, result->size) ||
           FAIL(call->error, "it computes a constant that does not fit %s", type_name(type));
}

Number flushable(Importer *importer, DataType type, Number operand) {
    if (!type_is_float(type) || operand.real.value == 0 ||
        inexact_least_size(operand.real) >= type_format(type)->smallest)
        return operand;
    importer->meaning_matters = true;
    if (importer->as_it_runs)
        operand.real.error = greater(fabs(operand.real.value), operand.real.error);
    return operand;
}

// One rounding of exact operands is the same in every runtime that makes it, unless a subnormal
// shows in it. Each part of a sum may be flushed, and each partial sum.
static double error_of_executions(const FloatFormat *format, const Number *number,
                                  size_t roundings) {
    bool certain = number->real.error == 0 && number->size * format->unit > 8 * format->smallest;
    if (roundings == 0 || number->size + number->real.error == 0 || (roundings == 1 && certain))
        return 0;
    return rounding_growth(format, (double)roundings) * (number->size + number->real.error) +
           (double)(2 * roundings + 1) * format->smallest;
}

bool emit_folded(Call *call, DataType type, Shape shape, const Number *numbers, size_t roundings,
                 Value *result) {
    size_t size = shape_size(&shape);
    double *run = NEW_FOR_VALUE(call, double, size);
    TRY(run);
    for (size_t i = 0; i < size; i++)
        run[i] = numbers[i].run;
    TRY(emit_constant(call, type, shape, run, result));
    Number *folded = NULL;
    for (size_t i = 0; i < size && type_is_float(type); i++) {
        Inexact real = isfinite(run[i]) ? numbers[i].real : (Inexact){run[i], 0};
        double doubt = error_of_executions(type_format(type), &numbers[i], roundings);
        doubt = isfinite(run[i]) ? doubt + fabs(real.value - run[i]) : 0;
        if (!isfinite(doubt + real.error))
            return REFUSE(call, "a constant that it computes is lost in rounding");
        if (!folded && doubt + real.error > 0) {
            result->folded = folded = NEW_FOR_VALUE(call, Number, size);
            TRY(folded);
            for (size_t before = 0; before < i; before++)
                folded[before] = number_exact(run[before]);
        }
        if (call->importer->as_it_runs)
            real = (Inexact){run[i], error_above(real.error + doubt)};
        if (folded)
            folded[i] = (Number){run[i], real, fabs(real.value)};
    }
    call->importer->meaning_matters |= folded != NULL;
    return true;
}

double coefficient_of(const Importer *importer, Number weight, StoredError *stored) {
    stored_error_cover(stored, weight.real,
                       importer->as_it_runs ? MOST_RELATIVE_AS_IT_RUNS : MOST_RELATIVE_OVER_REALS);
    return weight.real.value;
}

bool keep_coefficients(Call *call, Value *constant, const double **kept, StoredError *stored) {
    if (!constant->folded) {
        TRY(tensor_keep(call->importer, constant));
        *kept = constant->numbers;
        return true;
    }
    double *weights = NEW_FOR_GRAPH(call, double, constant->size);
    TRY(weights);
    for (size_t i = 0; i < constant->size; i++)
        weights[i] = coefficient_of(call->importer, constant->folded[i], stored);
    *kept = weights;
    return true;
}

bool keep_biases(Call *call, const Number *biases, size_t count, const double **kept,
                 Rounding *rounding) {
    Arena *arena = &call->importer->graph->arena;
    bool exact = true;
    for (size_t i = 0; i < count; i++)
        exact &= biases[i].real.error == 0;
    double *values = NEW(arena, double, count);
    double *errors = exact ? NULL : NEW(arena, double, count);
    double *sizes = rounding->run.bias_additions ? NEW(arena, double, count) : NULL;
    TRY(arena_ok(arena, call->error));
    for (size_t i = 0; i < count; i++) {
        values[i] = biases[i].real.value;
        if (errors)
            errors[i] = biases[i].real.error;
        if (sizes)
            sizes[i] = greater(biases[i].size, fabs(values[i]));
    }
    *kept = values;
    rounding->stored.biases = errors;
    rounding->run.bias_sizes = sizes;
    return true;
}
