// What an import does for `Truncations`.
#ifndef MILPC_FRONTEND_ONNX_PINS_H
#define MILPC_FRONTEND_ONNX_PINS_H

#include "frontend/onnx/call.h"

// Lists the inputs that `x` consists of. If all are pinned, makes it a constant of the integer
// type.
bool pin_inputs(Call *call, Value *x, DataType type);

#endif
