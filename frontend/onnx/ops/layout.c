// Operators that keep a tensor's elements, and change only their shape or order.
#include "frontend/onnx/emit.h"
#include "frontend/onnx/operators.h"

bool lower_identity(Call *call) {
    call->outputs[0] = *call->inputs[0];
    return true;
}

bool lower_dropout(Call *call) {
    const Value *x = call->inputs[0];
    double ratio = 0.5;
    double training = 0;
    expect_shape(call, &x->shape);
    TRY(read_scalar(call, "training_mode", 2, &training) &&
        (training == 0 || read_scalar(call, "ratio", 1, &ratio)));
    if (training != 0 && ratio != 0)
        return REFUSE(call, "in training mode it is random; call model.eval() before exporting, "
                            "and give F.dropout training=self.training");
    Value kept = constant_value(TYPE_BOOL, (Shape){0}, &(double){1});
    return lower_identity(call) && (call->output_count < 2 ||
                                    emit_walk(call, &kept, (Walk){0}, x->shape, &call->outputs[1]));
}

static bool reshape(Call *call, const Shape *shape) {
    const Value *x = call->inputs[0];
    TRY(check_shape(shape, call->error));
    if (shape_size(shape) != x->size)
        return FAIL(call->error, "the shape %s cannot become %s", shape_text(&x->shape).text,
                    shape_text(shape).text);
    call->outputs[0] = *x;
    call->outputs[0].shape = *shape;
    return true;
}

bool lower_reshape(Call *call) {
    const Value *x = call->inputs[0];
    Integers dims;
    TRY(read_integers(call, "shape", 1, &dims));
    bool zero_copies = !attribute_integer(call, "allowzero", 0);
    Shape shape = {0};
    int inferred = -1;
    for (int axis = 0; (size_t)axis < dims.count; axis++) {
        int64_t dimension = dims.at[axis];
        if (dimension == 0 && zero_copies && axis < x->shape.rank) {
            dimension = x->shape.dims[axis];
        } else if (dimension == -1 && inferred < 0) {
            dimension = 1;
            inferred = axis;
        }
        TRY(shape_append(&shape, dimension, call->error));
    }
    size_t rest = shape_size(&shape);
    if (inferred >= 0 && rest && x->size % rest == 0)
        shape.dims[inferred] = (int64_t)(x->size / rest);
    return reshape(call, &shape);
}

bool lower_flatten(Call *call) {
    const Shape *from = &call->inputs[0]->shape;
    int axis = (int)attribute_integer(call, "axis", 1);
    TRY(axis == from->rank || resolve_axis(call, axis, from->rank, &axis));
    return reshape(call,
                   &(Shape){2, {shape_span(from, 0, axis), shape_span(from, axis, from->rank)}});
}

static bool mark_axes(Call *call, Integers axes, int rank, bool marked[MAX_RANK]) {
    int resolved[MAX_RANK];
    size_t count = 0;
    TRY(resolve_axes(call, axes, rank, resolved, &count));
    for (size_t i = 0; i < count; i++)
        marked[resolved[i]] = true;
    return true;
}

bool lower_squeeze(Call *call) {
    const Shape *from = &call->inputs[0]->shape;
    Integers axes;
    bool named[MAX_RANK] = {0};
    TRY(read_integers(call, "axes", 1, &axes) && mark_axes(call, axes, from->rank, named));
    Shape shape = {0};
    for (int axis = 0; axis < from->rank; axis++)
        if (axes.count ? !named[axis] : from->dims[axis] != 1)
            shape.dims[shape.rank++] = from->dims[axis];
    if (axes.given && !axes.count && shape.rank != from->rank)
        return REFUSE(call, "runtimes disagree on whether an empty list of axes means all or none; "
                            "name the axes, or leave the list out");
    return reshape(call, &shape);
}

bool lower_unsqueeze(Call *call) {
    const Shape *from = &call->inputs[0]->shape;
    Integers axes;
    TRY(read_integers(call, "axes", 1, &axes));
    if (!axes.given)
        return FAIL(call->error, "its axes are missing");
    Shape shape = *from;
    for (size_t i = 0; i < axes.count; i++)
        TRY(shape_append(&shape, 1, call->error));
    bool added[MAX_RANK] = {0};
    TRY(mark_axes(call, axes, shape.rank, added));
    for (int axis = 0, next = 0; axis < shape.rank; axis++)
        shape.dims[axis] = added[axis] ? 1 : from->dims[next++];
    return reshape(call, &shape);
}

bool lower_transpose(Call *call) {
    const Value *x = call->inputs[0];
    int rank = x->shape.rank;
    Integers permutation;
    int order[MAX_RANK];
    size_t count = 0;
    TRY(read_integers(call, "perm", NO_INPUT, &permutation) &&
        resolve_axes(call, permutation, rank, order, &count));
    if (count != (size_t)rank)
        return FAIL(call->error, "it permutes %zu axes of %d", count, rank);
    for (int axis = 0; !permutation.given && axis < rank; axis++)
        order[axis] = rank - 1 - axis;
    return emit_transpose(call, x, order, call->outputs);
}

bool lower_expand(Call *call) {
    const Value *x = call->inputs[0];
    Integers dims;
    Shape shape;
    TRY(read_integers(call, "shape", 1, &dims) &&
        shape_from(dims.at, dims.count, &shape, call->error) &&
        shape_broadcast(&shape, &x->shape, call->error));
    return emit_walk(call, x, walk_broadcast(&x->shape, &shape), shape, call->outputs);
}

bool lower_tile(Call *call) {
    const Value *x = call->inputs[0];
    Integers repeats;
    TRY(read_integers(call, "repeats", 1, &repeats));
    Shape shape = x->shape;
    if (repeats.count != (size_t)shape.rank)
        return FAIL(call->error, "it has %zu repeats for %d axes", repeats.count, shape.rank);
    Walk walk = {0};
    for (int axis = 0; axis < shape.rank; axis++) {
        walk_add(&walk, repeats.at[axis], 0);
        walk_add(&walk, shape.dims[axis], shape_stride(&x->shape, axis));
        shape.dims[axis] *= repeats.at[axis];
    }
    return emit_walk(call, x, walk, shape, call->outputs);
}

static bool read_blocks(Call *call, int64_t *block, int *channels_first) {
    static const char *const modes[] = {"DCR", "CRD", NULL};
    *block = attribute_integer(call, "blocksize", 0);
    if (call->inputs[0]->shape.rank != 4 || *block < 1 || *block > MAX_TENSOR_ELEMENTS / *block)
        return FAIL(call->error, "it needs a tensor of rank 4 and a blocksize that fits it");
    return attribute_choice(call, "mode", modes, channels_first);
}

// Transposes the input, seen as `split`, and gives the result `shape`.
static bool shuffle(Call *call, Shape split, const int order[MAX_RANK], Shape shape) {
    Value x = *call->inputs[0];
    TRY(check_shape(&split, call->error) && check_shape(&shape, call->error));
    if (shape_size(&split) != x.size)
        return FAIL(call->error, "its blocksize does not divide the shape %s",
                    shape_text(&x.shape).text);
    x.shape = split;
    TRY(emit_transpose(call, &x, order, call->outputs));
    call->outputs[0].shape = shape;
    return true;
}

bool lower_depth_to_space(Call *call) {
    int64_t b = 0;
    int channels_first = 0;
    TRY(read_blocks(call, &b, &channels_first));
    const int64_t *d = call->inputs[0]->shape.dims;
    int64_t c = d[1] / (b * b);
    Shape shape = {4, {d[0], c, d[2] * b, d[3] * b}};
    if (channels_first)
        return shuffle(call, (Shape){6, {d[0], c, b, b, d[2], d[3]}},
                       (int[MAX_RANK]){0, 1, 4, 2, 5, 3}, shape);
    return shuffle(call, (Shape){6, {d[0], b, b, c, d[2], d[3]}}, (int[MAX_RANK]){0, 3, 4, 1, 5, 2},
                   shape);
}

bool lower_space_to_depth(Call *call) {
    static const int orders[2][MAX_RANK] = {{0, 3, 5, 1, 2, 4}, {0, 1, 3, 5, 2, 4}};
    int64_t b = 0;
    int channels_first = 0;
    TRY(read_blocks(call, &b, &channels_first));
    const int64_t *d = call->inputs[0]->shape.dims;
    return shuffle(call, (Shape){6, {d[0], d[1], d[2] / b, b, d[3] / b, b}}, orders[channels_first],
                   (Shape){4, {d[0], d[1] * b * b, d[2] / b, d[3] / b}});
}
