// Quantized tensors are whole numbers, with a scale and a zero point.
#include "frontend/onnx/jumps.h"
#include "frontend/onnx/operators.h"

// A runtime's integer kernels add zero points and scaled operands of up to this size, which round
// even where they cancel.
#define KERNEL_TERMS 512

// A tensor is [outer][length][inner]. Scales are one for all, [length], or [outer][blocks][inner].
typedef struct {
    const Value *scale, *zero;
    int64_t length, inner, block;
} Quantization;

static bool read_quantization(Call *call, const Shape *shape, const Value *scale, const Value *zero,
                              int64_t given_axis, Quantization *quantization) {
    int64_t block = scale->size == 1 ? 0 : attribute_integer(call, "block_size", 0);
    *quantization = (Quantization){scale, zero, 1, 1, block};
    int64_t needed = 1;
    expect_shape(call, shape);
    TRY(require_constant(call, scale, "scale") &&
        (!zero || require_constant(call, zero, "zero point")));
    if (scale->size != 1) {
        int axis = 0;
        TRY(resolve_axis(call, given_axis, shape->rank, &axis));
        int64_t length = quantization->length = shape->dims[axis];
        int64_t inner = quantization->inner = shape_stride(shape, axis);
        needed = block > 0 ? shape_span(shape, 0, axis) * ((length + block - 1) / block) * inner
                           : length;
    }
    return (scale->size == (size_t)needed &&
            (!zero || zero->size == scale->size || zero->size == 1)) ||
           FAIL(call->error, "its scales and zero points do not fit the shape %s",
                shape_text(shape).text);
}

static size_t scale_index(const Quantization *q, size_t index) {
    int64_t i = (int64_t)index;
    int64_t k = i / q->inner % q->length;
    if (q->block > 0)
        k = (i / q->inner / q->length * ((q->length + q->block - 1) / q->block) + k / q->block) *
                q->inner +
            i % q->inner;
    return (size_t)k;
}

static double zero_point(const Quantization *q, size_t index) {
    return q->zero ? q->zero->numbers[q->zero->size > 1 ? scale_index(q, index) : 0] : 0;
}

static bool add_zero_points(Call *call, const Quantization *q, double sign, Value *x) {
    Rows rows;
    TRY(rows_begin(call, x->shape, 1, &rows));
    rows.selects = true;
    for (size_t i = 0; i < rows.size; i++) {
        rows_add(&rows, 1, x, i);
        rows_next(&rows, sign * zero_point(q, i));
    }
    return rows_finish(call, &rows, TYPE_DOUBLE, x);
}

static bool dequantize(Call *call, const Quantization *q, const Value *x, DataType type,
                       Value *result) {
    Value whole = *x;
    Rows rows;
    TRY((is_constant(x) || add_zero_points(call, q, -1, &whole)) &&
        rows_begin(call, x->shape, !is_constant(x), &rows));
    rows.rounding.run.products =
        type_width(x->type) >= type_width(q->scale->type); // the conversion
    for (size_t i = 0; i < rows.size; i++) {
        if (is_constant(x))
            rows_add(&rows, x->numbers[i] - zero_point(q, i), q->scale, scale_index(q, i));
        else
            rows_add_scaled(&rows, value_number(q->scale, scale_index(q, i)), &whole, i);
        rows_next(&rows, 0);
    }
    return rows_finish(call, &rows, type, result);
}

static bool quantize(Call *call, const Quantization *q, const Value *x, DataType type,
                     Value *result) {
    if (type == TYPE_UNSUPPORTED || type_is_float(type) || type_width(type) > 2 ||
        !type_is_float(x->type))
        return REFUSE(call, "only floats are quantized, to integers of 8 or 16 bits");
    bool by_kernel = !is_constant(x) && x->size &&
                     graph_owner(call->importer->graph, value_element(x, 0))->kind != OP_INPUT;
    Rows rows;
    TRY(rows_begin(call, x->shape, 1, &rows));
    for (size_t i = 0; i < rows.size; i++) {
        Number scale =
            flushable(call->importer, x->type, value_number(q->scale, scale_index(q, i)));
        if (scale.run == 0 || isinf(scale.run) || scale.real.error >= fabs(scale.real.value))
            return FAIL(call->error, "it has a scale that is zero or infinite");
        if (is_constant(x))
            rows_add_constant(&rows, number_divide(value_number(x, i), scale));
        else
            rows_add_scaled(&rows, number_divide(number_exact(1), scale), x, i);
        if (by_kernel)
            rows_add_constant(&rows, number_exact(KERNEL_TERMS));
        rows_next(&rows, by_kernel ? -KERNEL_TERMS : 0);
    }
    TRY(rows_finish(call, &rows, x->type, result));
    // Saturating first leaves a solver smaller integers, but takes one pair of limits for all.
    bool first = !q->zero || q->zero->size == 1;
    Range range = type_range(type);
    double shift = first ? zero_point(q, 0) : 0;
    Activation saturation = {
        .kind = ACTIVATION_CLAMP, .low = range.lower - shift, .high = range.upper - shift};
    TRY((!first || emit_activation(call, result, saturation, result)) &&
        emit_stairs(call, result, ACTIVATION_ROUND, result) &&
        add_zero_points(call, q, 1, result) &&
        (first || emit_activation(call, result, saturation, result)));
    result->type = type;
    return true;
}

bool lower_dequantize(Call *call) {
    const Value *x = call->inputs[0];
    int64_t code = attribute_integer(call, "output_dtype", 0);
    Quantization q;
    return read_quantization(call, &x->shape, call->inputs[1], optional_input(call, 2),
                             attribute_integer(call, "axis", 1), &q) &&
           dequantize(call, &q, x, code ? type_from_code(code) : q.scale->type, call->outputs);
}

bool lower_quantize(Call *call) {
    const Value *x = call->inputs[0];
    const Value *zero = optional_input(call, 2);
    int64_t code = attribute_integer(call, "output_dtype", 0);
    Quantization q;
    return read_quantization(call, &x->shape, call->inputs[1], zero,
                             attribute_integer(call, "axis", 1), &q) &&
           quantize(call, &q, x,
                    zero   ? zero->type
                    : code ? type_from_code(code)
                           : TYPE_UINT8,
                    call->outputs);
}

// Its scale and zero point follow it among the inputs.
static bool dequantize_input(Call *call, size_t index, int64_t axis, Value *result) {
    const Value *x = call->inputs[index];
    Quantization q;
    if (!x || !call->inputs[index + 1])
        return FAIL(call->error, "an operand or its scale is missing");
    return read_quantization(call, &x->shape, call->inputs[index + 1], call->inputs[index + 2],
                             axis, &q) &&
           dequantize(call, &q, x, TYPE_FLOAT, result);
}

// In units of the operands' scales together, and in a Gemm its alpha too.
static bool dequantize_bias(Call *call, const Value *bias, Value *result) {
    const Value *scales = call->inputs[4];
    if (call->inputs[1]->size != 1)
        return REFUSE(call, "with a bias, its first operand must have one scale");
    Value flat = *scales;
    flat.shape = shape_vector(scales->size);
    Value whole = *bias;
    whole.type = TYPE_FLOAT;
    return require_constant(call, bias, "bias") &&
           emit_product(call, &flat, call->inputs[1], &flat) &&
           emit_scaled(call, attribute_real(call, "alpha", 1), &flat, 0, &flat) &&
           emit_product(call, &whole, &flat, result);
}

// Each is its operator on floats, between a DequantizeLinear and a QuantizeLinear.
bool lower_quantized(Call *call) {
    QuantizedOperator op = (QuantizedOperator)call->variant;
    const Value *bias = optional_input(call, op == QUANTIZED_GEMM ? 6 : 8);
    const Value *scale = optional_input(call, op == QUANTIZED_GEMM ? 7 : 6);
    const Value *zero = optional_input(call, op == QUANTIZED_GEMM ? 8 : 7);
    bool by_rows = op == QUANTIZED_CONV || attribute_integer(call, "transB", 0);
    Value operands[3];
    TRY(dequantize_input(call, 0, -2, &operands[0]) &&
        dequantize_input(call, 3, by_rows ? 0 : -1, &operands[1]) &&
        (!bias || dequantize_bias(call, bias, &operands[2])));
    Value **inputs = call->inputs;
    size_t count = call->input_count;
    call->inputs = (Value *[]){&operands[0], &operands[1], &operands[2]};
    call->input_count = bias ? 3 : 2;
    call->variant = op == QUANTIZED_ADD; // the sign of an Add, and false for a Conv
    bool ok = (op == QUANTIZED_ADD    ? lower_add
               : op == QUANTIZED_CONV ? lower_conv
               : op == QUANTIZED_GEMM ? lower_gemm
                                      : lower_matmul)(call);
    call->inputs = inputs;
    call->input_count = count;
    TRY(ok);
    Value y = call->outputs[0];
    Quantization q;
    return !scale || (read_quantization(call, &y.shape, scale, zero, -2, &q) &&
                      quantize(call, &q, &y, zero ? zero->type : inputs[0]->type, call->outputs));
}
