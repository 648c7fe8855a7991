// Operators that give constants.
#include "frontend/onnx/emit.h"
#include "frontend/onnx/operators.h"
#include "frontend/onnx/tensor.h"

#include <math.h>

static bool load_attribute(Call *call, const Onnx__AttributeProto *source, Value *value) {
    if (!source->t)
        return FAIL(call->error, "its value is missing");
    TRY(tensor_describe(call->importer, source->t, value));
    if (value->type == TYPE_UNSUPPORTED)
        return REFUSE(call, "it holds %s", type_name(value->type));
    return tensor_load(call->importer, value);
}

bool lower_constant(Call *call) {
    if (call->attribute_count != 1)
        return FAIL(call->error, "it needs exactly one value");
    const Onnx__AttributeProto *source = call->attributes;
    if (attribute(call, "value"))
        return load_attribute(call, source, call->outputs);
    if (source->sparse_tensor)
        return tensor_load_sparse(call->importer, source->sparse_tensor, call->outputs);
    if (attribute(call, "value_floats"))
        return read_reals(call, "value_floats", NO_INPUT, call->outputs);
    bool list = attribute(call, "value_ints");
    bool real = attribute(call, "value_float");
    Shape shape = list ? shape_vector(source->n_ints) : (Shape){0};
    double *numbers = NEW_FOR_VALUE(call, double, shape_size(&shape));
    TRY(numbers && check_shape(&shape, call->error));
    for (size_t i = 0; list && i < source->n_ints; i++)
        numbers[i] = (double)source->ints[i];
    if (!list)
        numbers[0] = real ? source->f : (double)source->i;
    return emit_constant(call, real ? TYPE_FLOAT : TYPE_INT64, shape, numbers, call->outputs);
}

bool lower_constant_of_shape(Call *call) {
    Integers dims;
    Shape shape;
    Value fill = constant_value(TYPE_FLOAT, (Shape){0}, &(double){0});
    const Onnx__AttributeProto *given = attribute(call, "value");
    TRY(read_integers(call, "shape", 0, &dims) &&
        shape_from(dims.at, dims.count, &shape, call->error) &&
        (!given || load_attribute(call, given, &fill)));
    if (fill.size != 1)
        return FAIL(call->error, "its value has %zu elements, not one", fill.size);
    return emit_walk(call, &fill, (Walk){0}, shape, call->outputs);
}

static int64_t clamp_axis(int64_t axis, int rank) {
    axis += axis < 0 ? rank : 0;
    if (axis < 0)
        return 0;
    return axis < rank ? axis : rank;
}

bool lower_shape(Call *call) {
    const Value *x = call->inputs[0];
    int64_t start = clamp_axis(attribute_integer(call, "start", 0), x->shape.rank);
    int64_t end = clamp_axis(attribute_integer(call, "end", MAX_RANK), x->shape.rank);
    double *numbers = NEW_FOR_VALUE(call, double, MAX_RANK);
    TRY(numbers);
    size_t count = 0;
    for (int64_t axis = start; axis < end; axis++)
        numbers[count++] = (double)x->shape.dims[axis];
    if (call->variant)
        numbers[0] = (double)x->size;
    Shape shape = call->variant ? (Shape){0} : shape_vector(count);
    return emit_constant(call, TYPE_INT64, shape, numbers, call->outputs);
}

bool lower_range(Call *call) {
    double start = 0;
    double limit = 0;
    double delta = 0;
    TRY(read_scalar(call, "start", 0, &start) && read_scalar(call, "limit", 1, &limit) &&
        read_scalar(call, "delta", 2, &delta));
    if (delta == 0)
        return FAIL(call->error, "its delta is zero");
    Shape shape = {1, {saturate(fmax(ceil((limit - start) / delta), 0))}};
    Rows rows;
    TRY(rows_begin(call, shape, 0, &rows));
    rows.rounding.run.products = (unsigned)rows.size; // a runtime may add step by step
    for (size_t i = 0; i < rows.size; i++) {
        rows_add(&rows, (double)i, call->inputs[2], 0);
        rows_copy(&rows, call->inputs[0], 0);
    }
    return rows_finish(call, &rows, call->inputs[0]->type, call->outputs);
}

bool lower_eye_like(Call *call) {
    const Value *x = call->inputs[0];
    DataType type = type_from_code(attribute_integer(call, "dtype", x->type));
    if (x->shape.rank != 2 || type == TYPE_UNSUPPORTED)
        return FAIL(call->error, "it needs a matrix of numbers");
    int64_t diagonal = attribute_integer(call, "k", 0);
    Rows rows;
    TRY(rows_begin(call, x->shape, 0, &rows));
    for (int64_t i = 0; i < (int64_t)rows.size; i++)
        rows_next(&rows, i % x->shape.dims[1] - i / x->shape.dims[1] == diagonal);
    return rows_finish(call, &rows, type, call->outputs);
}

bool lower_is_special(Call *call) {
    const Value *x = call->inputs[0];
    bool detected[] = {attribute_integer(call, "detect_negative", 1),
                       attribute_integer(call, "detect_positive", 1)};
    bool possible = call->variant && is_constant(x);
    Rows rows;
    TRY(rows_begin(call, x->shape, 0, &rows));
    for (size_t i = 0; i < rows.size; i++)
        rows_next(&rows, possible && isinf(x->numbers[i]) && detected[x->numbers[i] > 0]);
    return rows_finish(call, &rows, TYPE_BOOL, call->outputs);
}
