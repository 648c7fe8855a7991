#include "frontend/onnx/window.h"

enum { PAD_EXPLICIT, PAD_VALID, PAD_SAME_UPPER, PAD_SAME_LOWER };

// Reads a list of `count` integers of at least `least`, which is also the default.
static bool read_list(Call *call, const char *name, int count, int64_t least, int64_t *list) {
    Integers given;
    TRY(read_integers(call, name, NO_INPUT, &given));
    if (given.count && given.count != (size_t)count)
        return FAIL(call->error, "its %s has %zu values, not %d", name, given.count, count);
    for (int i = 0; i < count; i++) {
        list[i] = given.count ? given.at[i] : least;
        if (list[i] < least || list[i] > MAX_TENSOR_ELEMENTS)
            return FAIL(call->error, "its %s has a value out of range", name);
    }
    return true;
}

static int64_t kernel_extent(const Window *window, int axis) {
    return (window->kernel[axis] - 1) * window->dilation[axis] + 1;
}

static void share_padding(Window *window, int axis, int64_t total, bool more_at_end) {
    total = total > 0 ? total : 0;
    window->pad_begin[axis] = more_at_end ? total / 2 : total - total / 2;
    window->pad_end[axis] = total - window->pad_begin[axis];
}

static bool refuse_auto_pad(Call *call, const char *cause) {
    return REFUSE(call, "runtimes disagree on its auto_pad when %s; export it with explicit pads",
                  cause);
}

// Where the windows leave some of the input over, ONNX's text pads nothing. onnxruntime pads by
// a negative amount, which can move the windows. It also pads a pool as if undilated.
static bool size_same_output(Call *call, Window *window, int axis, bool more_at_end, bool is_pool) {
    int64_t input = window->input[axis];
    int64_t stride = window->stride[axis];
    window->output[axis] = (input + stride - 1) / stride;
    int64_t total = (window->output[axis] - 1) * stride + kernel_extent(window, axis) - input;
    if (kernel_extent(window, axis) != window->kernel[axis] && is_pool)
        return refuse_auto_pad(call, "it is dilated");
    if ((total + !more_at_end) / 2 < 0)
        return refuse_auto_pad(call, "the stride exceeds the kernel");
    share_padding(window, axis, total, more_at_end);
    return true;
}

static void size_output(Window *window, int axis, bool ceil_mode) {
    int64_t input = window->input[axis];
    int64_t stride = window->stride[axis];
    int64_t *output = &window->output[axis];
    int64_t room = input + window->pad_begin[axis] + window->pad_end[axis] -
                   kernel_extent(window, axis) + (ceil_mode ? stride - 1 : 0);
    *output = room < 0 ? 0 : room / stride + 1;
    if (ceil_mode && (*output - 1) * stride >= input + window->pad_begin[axis])
        --*output; // no window may start in the padding at the end
}

static bool size_transposed_output(Call *call, Window *window, int padding) {
    int64_t extra[MAX_SPATIAL_RANK];
    Integers wanted;
    TRY(read_list(call, "output_padding", window->rank, 0, extra) &&
        read_integers(call, "output_shape", NO_INPUT, &wanted));
    size_t rank = (size_t)window->rank;
    if (wanted.count && wanted.count != rank && wanted.count != rank + 2)
        return FAIL(call->error, "its output_shape has %zu values, not %zu", wanted.count, rank);
    for (int axis = 0; axis < window->rank; axis++) {
        int64_t full = (window->input[axis] - 1) * window->stride[axis] + extra[axis] +
                       kernel_extent(window, axis);
        int64_t *output = &window->output[axis];
        if (wanted.count || padding >= PAD_SAME_UPPER) {
            *output = wanted.count ? wanted.at[wanted.count - rank + (size_t)axis]
                                   : window->input[axis] * window->stride[axis];
            if (!wanted.count && full < *output)
                return refuse_auto_pad(call, "the stride exceeds the kernel");
            share_padding(window, axis, full - *output, padding == PAD_SAME_UPPER);
        } else {
            *output = full - window->pad_begin[axis] - window->pad_end[axis];
        }
    }
    return true;
}

static bool read_kernel(Call *call, const Shape *filters, Window *window) {
    bool given = attribute(call, "kernel_shape");
    if (!filters && !given)
        return FAIL(call->error, "its kernel_shape is missing");
    TRY(read_list(call, "kernel_shape", window->rank, 1, window->kernel));
    for (int axis = 0; filters && axis < window->rank; axis++) {
        if (given && window->kernel[axis] != filters->dims[axis + 2])
            return FAIL(call->error, "its kernel_shape is not that of its weights, %s",
                        shape_text(filters).text);
        window->kernel[axis] = filters->dims[axis + 2];
    }
    Shape kernel;
    return shape_from(window->kernel, (size_t)window->rank, &kernel, call->error);
}

bool read_window(Call *call, const Shape *filters, int64_t channels, Window *window, Shape *shape) {
    static const char *const paddings[] = {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER", NULL};
    const Shape *input = &call->inputs[0]->shape;
    int rank = window->rank = input->rank - 2;
    if (rank < 1 || !shape_size(input))
        return FAIL(call->error, "its input of shape %s is not a batch of channels",
                    shape_text(input).text);
    if (rank > MAX_SPATIAL_RANK)
        return REFUSE(call, "it has more than %d spatial dimensions", MAX_SPATIAL_RANK);
    int padding = 0;
    int64_t pads[2 * MAX_SPATIAL_RANK];
    TRY(read_kernel(call, filters, window) && read_list(call, "strides", rank, 1, window->stride) &&
        read_list(call, "dilations", rank, 1, window->dilation) &&
        read_list(call, "pads", 2 * rank, 0, pads) &&
        attribute_choice(call, "auto_pad", paddings, &padding));
    for (int axis = 0; axis < rank; axis++) {
        window->input[axis] = input->dims[axis + 2];
        window->pad_begin[axis] = padding == PAD_EXPLICIT ? pads[axis] : 0;
        window->pad_end[axis] = padding == PAD_EXPLICIT ? pads[rank + axis] : 0;
        if (window->transposed)
            continue;
        if (padding >= PAD_SAME_UPPER)
            TRY(size_same_output(call, window, axis, padding == PAD_SAME_UPPER, !filters));
        else
            size_output(window, axis, attribute_integer(call, "ceil_mode", 0));
    }
    TRY(!window->transposed || size_transposed_output(call, window, padding));
    *shape = (Shape){input->rank, {input->dims[0], channels}};
    for (int axis = 0; axis < rank; axis++) {
        if (window->output[axis] < 1)
            return FAIL(call->error, "its window does not fit the input of shape %s",
                        shape_text(input).text);
        shape->dims[axis + 2] = window->output[axis];
    }
    TRY(check_shape(shape, call->error));
    expect_shape(call, shape);
    return true;
}
