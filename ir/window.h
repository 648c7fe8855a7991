// The geometry that convolutions and pools share.
#ifndef MILPC_IR_WINDOW_H
#define MILPC_IR_WINDOW_H

#include "ir/shape.h"

enum { MAX_SPATIAL_RANK = 3 };

// On each axis, output position o and kernel offset k meet input position
// o·stride + k·dilation − pad_begin. In a transposed window, input and output swap roles.
typedef struct {
    int rank;
    bool transposed;
    int64_t input[MAX_SPATIAL_RANK], output[MAX_SPATIAL_RANK], kernel[MAX_SPATIAL_RANK];
    int64_t stride[MAX_SPATIAL_RANK], dilation[MAX_SPATIAL_RANK];
    int64_t pad_begin[MAX_SPATIAL_RANK], pad_end[MAX_SPATIAL_RANK];
} Window;

// One entry of a weighted sum: which value, and where its weight lies.
typedef struct {
    uint32_t element, weight;
} Tap;

// The product of one of the window's arrays: `window_volume(w, w->kernel)`.
size_t window_volume(const Window *window, const int64_t extents[MAX_SPATIAL_RANK]);
// Lists the (input position, kernel offset) pairs of an output position, leaving padding out.
// `taps` has room for the kernel's volume. Returns their number.
size_t window_taps(const Window *window, size_t position, Tap *taps);

#endif
