// Elementwise piecewise-linear operators.
#include "frontend/onnx/emit.h"
#include "frontend/onnx/operators.h"

#include <float.h>
#include <math.h>

bool lower_relu(Call *call) {
    return emit_relu(call, call->inputs[0], call->outputs);
}

bool lower_abs(Call *call) {
    return emit_abs(call, call->inputs[0], call->outputs);
}

bool lower_leaky_relu(Call *call) {
    double alpha = attribute_real(call, "alpha", 0.01F);
    Value slope = constant_value(TYPE_FLOAT, (Shape){0}, &alpha);
    return emit_leaky(call, call->inputs[0], &slope, call->outputs);
}

bool lower_prelu(Call *call) {
    expect_shape(call, &call->inputs[0]->shape);
    return require_constant(call, call->inputs[1], "slope") &&
           emit_leaky(call, call->inputs[0], call->inputs[1], call->outputs);
}

// Converters write the largest float for a bound that is not there.
static bool is_absent(double bound, double sign) {
    return sign * bound <= -FLT_MAX;
}

static bool all_absent(const Value *bounds, double sign) {
    for (size_t i = 0; i < bounds->size; i++)
        TRY(is_absent(bounds->numbers[i], sign));
    return true;
}

// max(x, c) is c + relu(x − c), and the minimum (sign −1) its mirror image. With a distant c that
// form would round x away, so it becomes x + relu(c − x).
static bool bound_by_constant(Call *call, const Value *x, double sign, const Value *bounds,
                              Value *result) {
    Shape shape = x->shape;
    TRY(shape_broadcast(&shape, &bounds->shape, call->error));
    Walk in_x = walk_broadcast(&x->shape, &shape);
    Walk in_bounds = walk_broadcast(&bounds->shape, &shape);
    if (all_absent(bounds, sign))
        return emit_walk(call, x, in_x, shape, result);
    Rows rows;
    TRY(rows_begin(call, shape, 1, &rows));
    rows.selects = true;
    for (size_t i = 0; i < rows.size; i++) {
        size_t at = walk_next(&in_bounds);
        double bound = bounds->numbers[at];
        double side = sign * bound < -DISTANT_BOUND ? -sign : sign;
        bool absent = is_absent(bound, sign);
        rows_add(&rows, absent ? 0 : side, x, walk_next(&in_x));
        if (!absent)
            rows_add(&rows, -side, bounds, at);
        rows_next(&rows, 0);
    }
    Value excess;
    TRY(rows_finish(call, &rows, TYPE_DOUBLE, &excess) && emit_relu(call, &excess, &excess) &&
        rows_begin(call, shape, 2, &rows));
    rows.selects = true;
    for (size_t i = 0; i < rows.size; i++) {
        size_t at = walk_next(&in_bounds);
        bool distant = sign * bounds->numbers[at] < -DISTANT_BOUND;
        rows_add(&rows, distant, x, walk_next(&in_x));
        rows_add(&rows, sign, &excess, i);
        if (!distant)
            rows_add(&rows, 1, bounds, at);
        rows_next(&rows, 0);
    }
    return rows_finish(call, &rows, x->type, result);
}

// The elementwise extremum of those operands that are constant, or of those that are not.
static bool extremum_among(Call *call, Value *const *operands, size_t count, bool constant,
                           double sign, Value *result) {
    const Value **chosen = NEW_SCRATCH(call, const Value *, count);
    Walk *walks = NEW_SCRATCH(call, Walk, count);
    TRY(chosen && walks);
    size_t width = 0;
    Shape shape = {0};
    for (size_t k = 0; k < count; k++)
        if (is_constant(operands[k]) == constant) {
            chosen[width++] = operands[k];
            TRY(shape_broadcast(&shape, &operands[k]->shape, call->error));
        }
    *result = width ? *chosen[0] : (Value){0};
    if (width < 2)
        return true;
    for (size_t k = 0; k < width; k++)
        walks[k] = walk_broadcast(&chosen[k]->shape, &shape);
    Rows rows;
    TRY(rows_begin(call, shape_vector(shape_size(&shape) * width), 1, &rows));
    for (size_t i = 0; i < rows.size; i++)
        rows_copy(&rows, chosen[i % width], walk_next(&walks[i % width]));
    TRY(rows_finish(call, &rows, TYPE_DOUBLE, result) &&
        emit_extremum(call, result, sign, shape, result));
    result->type = chosen[0]->type; // only now, as an absent bound fits no integer
    return true;
}

static bool extremum(Call *call, Value *const *operands, size_t count, double sign, Value *result) {
    Value constant;
    Value variable;
    TRY(extremum_among(call, operands, count, true, sign, &constant) &&
        extremum_among(call, operands, count, false, sign, &variable));
    if (constant.kind != VALUE_UNSET && variable.kind != VALUE_UNSET)
        return bound_by_constant(call, &variable, sign, &constant, result);
    *result = constant.kind == VALUE_UNSET ? variable : constant;
    return true;
}

bool lower_extremum(Call *call) {
    return extremum(call, call->inputs, call->input_count, call->variant, call->outputs);
}

// An attribute is a float32 even in a model of halves, whose results must then round.
static bool round_to_limits(Call *call, const double limits[2], Value *y) {
    const FloatFormat *format = type_format(y->type);
    for (int k = 0; k < 2; k++)
        if (fabs(limits[k]) < format->largest && format_round(format, limits[k]) != limits[k])
            return emit_rounding(call, y, y->type, y);
    return true;
}

static bool clamp(Call *call, const Value *x, double low, double high, Value *result) {
    return emit_activation(
               call, x, (Activation){.kind = ACTIVATION_CLAMP, .low = low, .high = high}, result) &&
           round_to_limits(call, (double[]){low, high}, result);
}

bool lower_clip(Call *call) {
    double limits[] = {attribute_real(call, "min", -INFINITY),
                       attribute_real(call, "max", INFINITY)};
    Value *x = call->inputs[0];
    Value bounds[2];
    for (size_t k = 0; k < 2; k++) {
        const Value *given = optional_input(call, k + 1);
        bounds[k] = given ? *given : constant_value(x->type, (Shape){0}, &limits[k]);
        if (bounds[k].size == 1)
            bounds[k].shape.rank = 0;
    }
    if (is_constant(&bounds[0]) && is_constant(&bounds[1]) && !bounds[0].shape.rank &&
        !bounds[1].shape.rank && !bounds[0].folded && !bounds[1].folded) {
        double low = bounds[0].numbers[0];
        double high = bounds[1].numbers[0];
        if (low >= high)
            return emit_scaled(call, 0, x, high, call->outputs);
        if (!is_absent(low, 1) && !is_absent(high, -1))
            return clamp(call, x, low, high, call->outputs);
    }
    Value raised;
    return extremum(call, (Value *[]){x, &bounds[0]}, 2, 1, &raised) &&
           extremum(call, (Value *[]){&raised, &bounds[1]}, 2, -1, call->outputs) &&
           round_to_limits(call, limits, call->outputs);
}

bool lower_hard_sigmoid(Call *call) {
    Value line;
    return emit_scaled(call, attribute_real(call, "alpha", 0.2F), call->inputs[0],
                       attribute_real(call, "beta", 0.5), &line) &&
           clamp(call, &line, 0, 1, call->outputs);
}

bool lower_shrink(Call *call) {
    const Value *x = call->inputs[0];
    double threshold = attribute_real(call, "lambd", 0.5);
    expect_shape(call, &x->shape);
    if (attribute_real(call, "bias", 0) != threshold || threshold < 0)
        return REFUSE(call, "it jumps at lambd, so it has no exact encoding");
    if (threshold == 0)
        return lower_identity(call);
    Value inner;
    return clamp(call, x, -threshold, threshold, &inner) &&
           emit_sum(call, x, -1, &inner, call->outputs);
}
