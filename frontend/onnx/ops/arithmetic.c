// Elementwise arithmetic.
#include "frontend/onnx/emit.h"
#include "frontend/onnx/operators.h"
#include "frontend/onnx/padded.h"
#include "frontend/onnx/smooth.h"

#include <math.h>

bool lower_add(Call *call) {
    const Value *a = call->inputs[0];
    const Value *b = call->inputs[1];
    if (call->variant > 0 && !(is_constant(a) && is_constant(b)) &&
        (has_padding(a) || has_padding(b)))
        return padded_sum(call, a, b, call->outputs);
    if (a->kind == VALUE_PADDED)
        return REFUSE(call,
                      "it subtracts from -infinity, which only Add, MaxPool and Softmax read");
    return emit_sum(call, a, call->variant, b, call->outputs);
}

bool lower_neg(Call *call) {
    return emit_scaled(call, -1, call->inputs[0], 0, call->outputs);
}

bool lower_mul(Call *call) {
    const Value *a = call->inputs[0];
    const Value *b = call->inputs[1];
    bool both_vary = !is_constant(a) && !is_constant(b);
    if (a->kind == VALUE_COMPARISON || b->kind == VALUE_COMPARISON ||
        (both_vary && (is_mask(a) || is_mask(b))))
        return lower_masking(call);
    return emit_product(call, a, b, call->outputs);
}

static bool broadcast_inputs(Call *call, Shape *shape) {
    *shape = (Shape){0};
    for (size_t k = 0; k < call->input_count; k++)
        TRY(shape_broadcast(shape, &call->inputs[k]->shape, call->error));
    expect_shape(call, shape);
    return true;
}

bool lower_div(Call *call) {
    Shape shape;
    const Value *divisor = call->inputs[1];
    if (!is_constant(divisor))
        return emit_varying_product(call, call->inputs[0], divisor, true, call->outputs);
    TRY(broadcast_inputs(call, &shape));
    if (is_constant(call->inputs[0]))
        return lower_fold(call);
    const Value *x = call->inputs[0];
    Rows rows;
    TRY(rows_begin(call, shape, 1, &rows));
    Walk in_x = walk_broadcast(&x->shape, &shape);
    Walk in_divisor = walk_broadcast(&divisor->shape, &shape);
    for (size_t i = 0; i < rows.size; i++) {
        Number by =
            flushable(call->importer, x->type, value_number(divisor, walk_next(&in_divisor)));
        if (by.run == 0 || isinf(by.run) || by.real.error >= fabs(by.real.value))
            return FAIL(call->error, "it divides by zero or infinity");
        rows_add_scaled(&rows, number_divide(number_exact(1), by), x, walk_next(&in_x));
        if (!divisor->folded)
            rows_refine(call, &rows, wide_divide(1, (Wide){by.run, 0}), 0, 0);
        rows_next(&rows, 0);
    }
    return rows_finish(call, &rows, x->type, call->outputs);
}

bool lower_sum(Call *call) {
    size_t count = call->input_count;
    Shape shape;
    Rows rows;
    Walk *walks = NEW_SCRATCH(call, Walk, count);
    TRY(walks && broadcast_inputs(call, &shape) && rows_begin(call, shape, count, &rows));
    for (size_t k = 0; k < count; k++)
        walks[k] = walk_broadcast(&call->inputs[k]->shape, &shape);
    Number weight = number_reciprocal(call->variant == REDUCE_MEAN ? (double)count : 1);
    if (call->variant == REDUCE_MEAN)
        rows_divide_late(&rows);
    for (size_t i = 0; i < rows.size; i++) {
        for (size_t k = 0; k < count; k++)
            rows_add_scaled(&rows, weight, call->inputs[k], walk_next(&walks[k]));
        rows_next(&rows, 0);
    }
    return rows_finish(call, &rows, call->inputs[0]->type, call->outputs);
}

// A runtime rounds epsilon, its sum with the variance, the root, a reciprocal, the scale, and the
// difference from the mean.
enum { NORMALIZATION_ROUNDINGS = 6 };

static Number statistic(Call *call, size_t input, size_t channel) {
    return flushable(call->importer, call->inputs[0]->type,
                     value_number(call->inputs[input], channel));
}

bool lower_batch_normalization(Call *call) {
    const Value *x = call->inputs[0];
    expect_shape(call, &x->shape);
    if (attribute_integer(call, "training_mode", 0) || call->output_count > 1)
        return REFUSE(call, "in training mode it normalizes by the batch's own statistics; call "
                            "model.eval() before exporting");
    int rank = x->shape.rank;
    int end = attribute_integer(call, "spatial", 1) && rank > 2 ? 2 : rank;
    size_t channels = (size_t)shape_span(&x->shape, 1, end);
    bool as_stored = true;
    for (size_t k = 1; k < call->input_count; k++) {
        as_stored &= !call->inputs[k]->folded;
        TRY(require_constant(call, call->inputs[k], "scale, bias, mean and variance"));
        if (call->inputs[k]->size != channels)
            return FAIL(call->error, "it has %zu statistics for %zu channels",
                        call->inputs[k]->size, channels);
    }
    Number epsilon =
        flushable(call->importer, x->type, number_exact(attribute_real(call, "epsilon", 1e-5F)));
    size_t plane = (size_t)shape_span(&x->shape, end, rank);
    Rows rows;
    TRY(rows_begin(call, x->shape, 1, &rows));
    RunError *run = &rows.rounding.run;
    run->products = NORMALIZATION_ROUNDINGS;
    while (rows.row < rows.size) {
        size_t c = rows.row / plane % channels;
        Number gain = statistic(call, 1, c);
        Number mean = value_number(call->inputs[3], c);
        Number variance = number_add(statistic(call, 4, c), epsilon);
        if (variance.real.error > 0 && inexact_least_size(variance.real) <= 0)
            return FAIL(call->error, "a runtime may round the variance of channel %zu to zero", c);
        Number deviation = number_sqrt(variance);
        Number scale = flushable(call->importer, x->type, number_divide(gain, deviation));
        Wide wide_scale =
            wide_divide(gain.run, wide_sqrt(wide_of(call->inputs[4]->numbers[c], epsilon.run)));
        Number shift = number_negate(number_multiply(scale, mean));
        double first_factor = greater(gain.size, 1 / lesser(deviation.run, 1));
        run->early_gain =
            greater(greater(greater(mean.size, 1) * first_factor, scale.size), run->early_gain);
        run->late_scale = greater(greater(gain.size, scale.size), run->late_scale);
        for (size_t i = 0; i < plane; i++) {
            rows_add_scaled(&rows, scale, x, rows.row);
            rows_add_constant(&rows, shift);
            rows_add(&rows, 1, call->inputs[2], c);
            if (as_stored)
                rows_refine(call, &rows, wide_scale, mean.run, call->inputs[2]->numbers[c]);
            rows_next(&rows, 0);
        }
    }
    return rows_finish(call, &rows, x->type, call->outputs);
}
