// The attributes that convolutions and pools share: kernel, strides, dilations and padding.
#ifndef MILPC_FRONTEND_ONNX_WINDOW_H
#define MILPC_FRONTEND_ONNX_WINDOW_H

#include "frontend/onnx/call.h"

// Fills in the window, whose `transposed` is set, and the output's shape. A pool has no `filters`.
bool read_window(Call *call, const Shape *filters, int64_t channels, Window *window, Shape *shape);

#endif
