// Pad, which also crops.
#include "frontend/onnx/emit.h"
#include "frontend/onnx/operators.h"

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

bool lower_pad(Call *call) {
    static const char *const modes[] = {"constant", "reflect", "edge", "wrap", NULL};
    const Value *x = call->inputs[0];
    double number = attribute_real(call, "value", 0);
    const Value *given = optional_input(call, 2);
    Value fill = given && given->size ? *given : constant_value(x->type, (Shape){0}, &number);
    int64_t before[MAX_RANK] = {0};
    int64_t after[MAX_RANK] = {0};
    Shape shape = x->shape;
    int mode = 0;
    Rows rows;
    TRY(attribute_choice(call, "mode", modes, &mode) && read_pads(call, before, after, &shape) &&
        rows_begin(call, shape, 1, &rows));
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
        rows_copy(&rows, index < 0 ? &fill : x, index < 0 ? 0 : (size_t)index);
    }
    return rows_finish(call, &rows, x->type, call->outputs);
}
