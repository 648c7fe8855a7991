#include "ir/window.h"

size_t window_volume(const Window *window, const int64_t extents[MAX_SPATIAL_RANK]) {
    size_t volume = 1;
    for (int axis = 0; axis < window->rank; axis++)
        volume *= (size_t)extents[axis];
    return volume;
}

// The input coordinate under a kernel offset, or -1 if there is none.
static int64_t source(const Window *window, int axis, int64_t output, int64_t offset) {
    int64_t shift = offset * window->dilation[axis] - window->pad_begin[axis];
    int64_t stride = window->stride[axis];
    if (window->transposed && (output - shift) % stride)
        return -1;
    int64_t input = window->transposed ? (output - shift) / stride : output * stride + shift;
    return input >= 0 && input < window->input[axis] ? input : -1;
}

static Tap *list_taps(const Window *window, const int64_t *output, int axis, Tap outer, Tap *next) {
    if (axis == window->rank || axis == MAX_SPATIAL_RANK) {
        *next = outer;
        return next + 1;
    }
    for (int64_t offset = 0; offset < window->kernel[axis]; offset++) {
        int64_t input = source(window, axis, output[axis], offset);
        if (input < 0)
            continue;
        Tap inner = {(uint32_t)(outer.element * window->input[axis] + input),
                     (uint32_t)(outer.weight * window->kernel[axis] + offset)};
        next = list_taps(window, output, axis + 1, inner, next);
    }
    return next;
}

size_t window_taps(const Window *window, size_t position, Tap *taps) {
    int64_t output[MAX_SPATIAL_RANK] = {0};
    for (int axis = window->rank - 1; axis >= 0; axis--) {
        output[axis] = (int64_t)(position % (size_t)window->output[axis]);
        position /= (size_t)window->output[axis];
    }
    return (size_t)(list_taps(window, output, 0, (Tap){0, 0}, taps) - taps);
}
