// Normalization by a tensor's own statistics.
#include "frontend/onnx/constants.h"
#include "frontend/onnx/emit.h"
#include "frontend/onnx/operators.h"
#include "frontend/onnx/rows.h"
#include "frontend/onnx/shapes.h"
#include "frontend/onnx/smooth.h"

// A runtime may take a variance as mean(x²) − mean(x)². This many times (width + 4) roundings of
// mean(x²) cover that, and its deviations not being ours. It is taken not to go below zero.
enum { VARIANCE_ROUNDINGS = 8 };

// The mean of each run of `width`, plus a constant. Its error is a share of that of `sizes` too, if
// there are any.
static bool emit_means(Call *call, const Value *x, Shape shape, double constant, const Value *sizes,
                       Value *result) {
    size_t width = x->size / shape_size(&shape);
    Rows rows;
    TRY(rows_begin(call, shape, 2 * width, &rows));
    rows_divide_late(&rows);
    double doubt = rounding_growth(type_format(x->type), VARIANCE_ROUNDINGS * ((double)width + 4));
    for (size_t i = 0; i < x->size; i++) {
        rows_add_scaled(&rows, number_reciprocal((double)width), x, i);
        if (sizes)
            rows_add_scaled(&rows, (Number){.real.error = doubt / (double)width}, sizes, i);
        if ((i + 1) % width == 0)
            rows_next(&rows, constant);
    }
    return rows_finish(call, &rows, x->type, result);
}

// A runtime may scale both before it subtracts.
static bool emit_deviations(Call *call, const Value *x, const Value *means, Value *result) {
    Rows rows;
    TRY(rows_begin(call, x->shape, 2, &rows));
    rows.rounding.run.products = 3;
    for (size_t i = 0; i < x->size; i++) {
        rows_add(&rows, 1, x, i);
        rows_add(&rows, -1, means, i / (x->size / means->size));
        rows_next(&rows, 0);
    }
    return rows_finish(call, &rows, x->type, result);
}

// 1 / √(mean(d²) + epsilon). `centered` is what the deviations are of, if its sizes matter.
static bool emit_gains(Call *call, const Value *deviations, const Value *centered, Shape shape,
                       Value *gains) {
    double epsilon = attribute_real(call, "epsilon", 1e-5F);
    Value sizes;
    TRY(emit_curve(call, deviations, CURVE_SQUARE, gains));
    TRY(centered ? emit_curve(call, centered, CURVE_SQUARE, &sizes) &&
                       emit_means(call, gains, shape, 0, &sizes, gains) &&
                       emit_relu(call, gains, gains) && emit_scaled(call, 1, gains, epsilon, gains)
                 : emit_means(call, gains, shape, epsilon, NULL, gains));
    return emit_rounded_curve(call, gains, (Curve){.kind = CURVE_POWER, .a = -0.5},
                              LIBRARY_ROUNDINGS, gains);
}

bool lower_layer_normalization(Call *call) {
    DataType type = call->inputs[0]->type;
    int64_t stash = attribute_integer(call, "stash_type", TYPE_FLOAT);
    Value widened = *call->inputs[0];
    widened.type = type == TYPE_FLOAT16 && stash == TYPE_FLOAT ? TYPE_FLOAT : type;
    const Value *x = &widened;
    const Value *bias = optional_input(call, 2);
    bool centers = call->variant;
    int axis = 0;
    TRY(resolve_axis(call, attribute_integer(call, "axis", -1), x->shape.rank, &axis) &&
        check_broadcasts_to(&call->inputs[1]->shape, &x->shape, call->error) &&
        (!bias || check_broadcasts_to(&bias->shape, &x->shape, call->error)));
    if (!x->size)
        return FAIL(call->error, "its input has no elements");
    expect_shape(call, &x->shape);
    if (x->type == TYPE_DOUBLE && stash != TYPE_DOUBLE && call->importer->as_it_runs)
        return REFUSE(call, "runtimes disagree on whether it computes in float32; set stash_type "
                            "to float64");
    Shape statistics = x->shape;
    for (int reduced = axis; reduced < statistics.rank; reduced++)
        statistics.dims[reduced] = 1;
    Value means = {0};
    Value y = *x;
    Value gains;
    bool cancels = centers && call->importer->as_it_runs;
    call->importer->meaning_matters |= centers || x->type == TYPE_DOUBLE;
    TRY(!centers ||
        (emit_means(call, x, statistics, 0, NULL, &means) && emit_deviations(call, x, &means, &y)));
    TRY(emit_gains(call, &y, cancels ? x : NULL, statistics, &gains) &&
        emit_product(call, &y, &gains, &y) &&
        (y.type == type || emit_rounding(call, &y, type, &y)) &&
        emit_product(call, &y, call->inputs[1], &y) && (!bias || emit_sum(call, &y, 1, bias, &y)));
    const Value results[] = {y, means, gains};
    for (size_t k = 0; k < call->output_count && k < (centers ? 3 : 1); k++)
        call->outputs[k] = results[k];
    return true;
}
