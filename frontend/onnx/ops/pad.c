// Pad, which also crops.
#include "frontend/onnx/emit.h"
#include "frontend/onnx/operators.h"
#include "frontend/onnx/padded.h"

#include <math.h>

enum { PAD_CONSTANT, PAD_REFLECT, PAD_EDGE, PAD_WRAP };

// The input position that a padded position reads, or −1 for the constant. Negative pads crop
// first, and the rest pad what is left.
static int64_t padded_source(int mode, int64_t position, int64_t length, int64_t before,
                             int64_t after) {
    int64_t first = before < 0 ? -before : 0;
    int64_t kept = length - first + (after < 0 ? after : 0);
    int64_t at = position - before - first;
    if (at >= 0 && at < kept)
        return first + at;
    if (mode == PAD_CONSTANT || kept < 1)
        return -1;
    if (mode == PAD_EDGE || kept == 1)
        return first + (at < 0 ? 0 : kept - 1);
    int64_t period = mode == PAD_WRAP ? kept : 2 * (kept - 1);
    at = (at % period + period) % period;
    return first + (at < kept ? at : period - at);
}

static bool read_pads(Call *call, int64_t before[MAX_RANK], int64_t after[MAX_RANK], Shape *shape) {
    Integers pads;
    Integers given_axes;
    int axes[MAX_RANK];
    size_t count = 0;
    TRY(read_integers(call, "pads", 1, &pads) && read_integers(call, "axes", 3, &given_axes) &&
        resolve_axes(call, given_axes, shape->rank, axes, &count));
    if (pads.count != 2 * count)
        return FAIL(call->error, "it has %zu pads for %zu axes", pads.count, count);
    for (size_t i = 0; i < count; i++) {
        before[axes[i]] = pads.at[i];
        after[axes[i]] = pads.at[count + i];
        if (pads.at[i] < -MAX_TENSOR_ELEMENTS || pads.at[count + i] < -MAX_TENSOR_ELEMENTS)
            return FAIL(call->error, "it crops more than any tensor has");
        shape->dims[axes[i]] += pads.at[i] + pads.at[count + i];
    }
    return true;
}

static bool pad(Call *call, int mode, const Value *x, const Value *fill, Value *result) {
    int64_t before[MAX_RANK] = {0};
    int64_t after[MAX_RANK] = {0};
    Shape shape = x->shape;
    Rows rows;
    TRY(read_pads(call, before, after, &shape) && rows_begin(call, shape, 1, &rows));
    Walk output = walk_broadcast(&shape, &shape);
    for (size_t i = 0; i < rows.size; i++, walk_next(&output)) {
        int64_t index = 0;
        for (int axis = 0; axis < shape.rank && index >= 0; axis++) {
            int64_t length = x->shape.dims[axis];
            int64_t at = padded_source(mode, output.at[axis], length, before[axis], after[axis]);
            index = at < 0 ? -1 : index * length + at;
        }
        if (index < 0 && mode != PAD_CONSTANT)
            return FAIL(call->error, "it has nothing to repeat along an empty axis");
        rows_copy(&rows, index < 0 ? fill : x, index < 0 ? 0 : (size_t)index);
    }
    return rows_finish(call, &rows, x->type, result);
}

// Pads the data and the mask of a tensor that has, or gets, −∞ in places.
static bool pad_masked(Call *call, int mode, const Value *x, const Value *fill, bool infinite) {
    Value zero = constant_value(x->type, (Shape){0}, &(double){0});
    Value one = constant_value(x->type, (Shape){0}, &(double){1});
    Value data = x->kind == VALUE_PADDED ? x->items[PADDED_DATA] : *x;
    Value mask;
    if (x->kind == VALUE_PADDED)
        mask = x->items[PADDED_MASK];
    else
        TRY(emit_walk(call, &zero, (Walk){0}, x->shape, &mask));
    Value parts[PADDED_PARTS];
    return pad(call, mode, &data, infinite ? &data : fill, &parts[PADDED_DATA]) &&
           pad(call, mode, &mask, infinite ? &one : &zero, &parts[PADDED_MASK]) &&
           padded_join(call, parts, call->outputs);
}

bool lower_pad(Call *call) {
    static const char *const modes[] = {"constant", "reflect", "edge", "wrap", NULL};
    const Value *x = call->inputs[0];
    double number = attribute_real(call, "value", 0);
    const Value *given = optional_input(call, 2);
    Value fill = given && given->size ? *given : constant_value(x->type, (Shape){0}, &number);
    int mode = 0;
    TRY(attribute_choice(call, "mode", modes, &mode));
    bool infinite = is_constant(&fill) && fill.numbers[0] == -INFINITY;
    if (x->kind == VALUE_PADDED || (infinite && !is_constant(x)))
        return pad_masked(call, mode, x, &fill, infinite);
    return pad(call, mode, x, &fill, call->outputs);
}
