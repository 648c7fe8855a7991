// Operators that cut tensors into pieces, or join them.
#include "frontend/onnx/emit.h"
#include "frontend/onnx/operators.h"

#include <inttypes.h>

bool lower_concat(Call *call) {
    const Value *model = call->inputs[0]; // exporters give empty operands any shape
    for (size_t k = 1; k < call->input_count && !model->size; k++)
        model = call->inputs[k];
    int axis = 0;
    TRY(resolve_axis(call, attribute_integer(call, "axis", 1), model->shape.rank, &axis));
    Shape shape = model->shape;
    int64_t length = 0;
    for (size_t k = 0; k < call->input_count; k++) {
        const Value *part = call->inputs[k];
        shape.dims[axis] = part->shape.dims[axis];
        if (shape_equal(&shape, &part->shape))
            length += part->shape.dims[axis];
        else if (part->size)
            return FAIL(call->error, "the shapes %s and %s differ outside axis %d",
                        shape_text(&model->shape).text, shape_text(&part->shape).text, axis);
    }
    shape.dims[axis] = length;
    Rows rows;
    TRY(rows_begin(call, shape, 1, &rows));
    size_t blocks = (size_t)shape_span(&shape, 0, axis);
    TRY(spend(call->importer, blocks, call->input_count));
    for (size_t block = 0; block < blocks; block++)
        for (size_t k = 0; k < call->input_count; k++) {
            size_t run = call->inputs[k]->size / blocks;
            for (size_t i = 0; i < run; i++)
                rows_copy(&rows, call->inputs[k], block * run + i);
        }
    return rows_finish(call, &rows, model->type, call->outputs);
}

static int64_t clamp_index(int64_t index, int64_t length, int64_t low, int64_t high) {
    index += index < 0 ? length : 0;
    index = index > low ? index : low;
    return index < high ? index : high;
}

static void narrow(Walk *walk, Shape *shape, int axis, int64_t start, int64_t count, int64_t step) {
    walk->index += start * walk->strides[axis];
    walk->strides[axis] *= step;
    walk->counts[axis] = shape->dims[axis] = count;
}

// onnxruntime reads the largest int32 or int64 as "to the far end" in either direction, while
// ONNX's text, and so the shapes that onnxruntime infers, make a reversed slice to there empty.
static bool ends_at_largest_integer(const Call *call, size_t index) {
    const Value *ends = optional_input(call, 2);
    return ends && is_constant(ends) && index < ends->size &&
           (ends->numbers[index] == INT32_MAX || ends->numbers[index] >= 0x1p63);
}

bool lower_slice(Call *call) {
    const Value *x = call->inputs[0];
    Integers starts;
    Integers ends;
    Integers given_axes;
    Integers steps;
    int axes[MAX_RANK];
    size_t count = 0;
    TRY(read_integers(call, "starts", 1, &starts) && read_integers(call, "ends", 2, &ends) &&
        read_integers(call, "axes", 3, &given_axes) && read_integers(call, "steps", 4, &steps) &&
        resolve_axes(call, given_axes, x->shape.rank, axes, &count));
    if (!starts.given || ends.count != starts.count || (steps.given && steps.count != ends.count) ||
        (given_axes.given ? count != starts.count : count < starts.count))
        return FAIL(call->error, "its starts, ends, axes and steps do not match");
    Shape shape = x->shape;
    Walk walk = walk_broadcast(&shape, &shape);
    for (size_t i = 0; i < starts.count; i++) {
        int64_t length = shape.dims[axes[i]];
        int64_t step = steps.given ? steps.at[i] : 1;
        if (!step)
            return FAIL(call->error, "a step is zero");
        if (step < 0 && length && ends_at_largest_integer(call, i))
            return REFUSE(call, "ONNX and onnxruntime disagree on a negative step that ends at the "
                                "largest integer; end it at the least integer to reverse the axis");
        int64_t last = step > 0 ? length : length - 1;
        int64_t start = clamp_index(starts.at[i], length, 0, last);
        int64_t end = clamp_index(ends.at[i], length, step > 0 ? 0 : -1, last);
        int64_t taken = (end - start + step + (step > 0 ? -1 : 1)) / step;
        narrow(&walk, &shape, axes[i], start, taken > 0 ? taken : 0, step);
    }
    return emit_walk(call, x, walk, shape, call->outputs);
}

// Cuts `count` pieces: of the `sizes` if there are any, else of `each` while the axis lasts.
static bool cut(Call *call, int axis, const int64_t *sizes, int64_t each, size_t count,
                Value *pieces) {
    const Value *x = call->inputs[0];
    int64_t left = x->shape.dims[axis];
    for (size_t k = 0; k < count; k++) {
        int64_t size = each < left ? each : left;
        size = sizes ? sizes[k] : size;
        if (size < 0 || size > left || (k == count - 1 && size != left))
            return FAIL(call->error, "its pieces do not add up to the axis's length, %" PRId64,
                        x->shape.dims[axis]);
        Shape shape = x->shape;
        Walk walk = walk_broadcast(&shape, &shape);
        narrow(&walk, &shape, axis, x->shape.dims[axis] - left, size, 1);
        TRY(emit_walk(call, x, walk, shape, &pieces[k]));
        left -= size;
    }
    return true;
}

bool lower_split(Call *call) {
    const Shape *shape = &call->inputs[0]->shape;
    int64_t count = (int64_t)call->output_count;
    int axis = 0;
    Integers sizes;
    TRY(resolve_axis(call, attribute_integer(call, "axis", 0), shape->rank, &axis) &&
        read_integers(call, "split", 1, &sizes));
    if ((sizes.count && sizes.count != call->output_count) ||
        attribute_integer(call, "num_outputs", count) != count)
        return FAIL(call->error, "it has another number of outputs than of pieces");
    return cut(call, axis, sizes.count ? sizes.at : NULL, (shape->dims[axis] + count - 1) / count,
               call->output_count, call->outputs);
}

bool lower_split_to_sequence(Call *call) {
    const Shape *shape = &call->inputs[0]->shape;
    int axis = 0;
    Integers sizes;
    TRY(resolve_axis(call, attribute_integer(call, "axis", 0), shape->rank, &axis) &&
        read_integers(call, "split", 1, &sizes));
    bool listed = sizes.given && call->inputs[1]->shape.rank > 0;
    int64_t each = sizes.given && !listed ? sizes.at[0] : 1;
    if (each < 1)
        return FAIL(call->error, "its pieces must have a positive size");
    size_t count = listed ? sizes.count : (size_t)((shape->dims[axis] + each - 1) / each);
    Value *pieces = NEW_FOR_VALUE(call, Value, count);
    TRY(pieces && cut(call, axis, listed ? sizes.at : NULL, each, count, pieces));
    bool squeezed = !sizes.given && !attribute_integer(call, "keepdims", 1);
    for (size_t k = 0; squeezed && k < count; k++) {
        pieces[k].shape.rank--;
        for (int later = axis; later < pieces[k].shape.rank; later++)
            pieces[k].shape.dims[later] = shape->dims[later + 1];
    }
    call->outputs[0] = (Value){.kind = VALUE_SEQUENCE, .items = pieces, .size = count};
    return true;
}

bool lower_sequence_at(Call *call) {
    const Value *sequence = call->inputs[0];
    double position = 0;
    TRY(read_scalar(call, "position", 1, &position));
    int64_t count = (int64_t)sequence->size;
    int64_t index = saturate(position);
    if (sequence->kind != VALUE_SEQUENCE || index < -count || index >= count)
        return FAIL(call->error, "its input is not a sequence with an item %" PRId64, index);
    call->outputs[0] = sequence->items[index < 0 ? index + count : index];
    return true;
}
