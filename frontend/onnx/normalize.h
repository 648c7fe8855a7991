// --mean and --std, as a node between an input and the model.
#ifndef MILPC_FRONTEND_ONNX_NORMALIZE_H
#define MILPC_FRONTEND_ONNX_NORMALIZE_H

#include "frontend/onnx/call.h"
#include "frontend/onnx/import.h"

// Replaces `x` by (x − mean) / std. It starts at `offset` among the `total` elements of all inputs.
bool normalize_input(Call *call, const OnnxOptions *options, Value *x, size_t offset, size_t total);

#endif
