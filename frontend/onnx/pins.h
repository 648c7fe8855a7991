// What an import does for `Truncations`.
#ifndef MILPC_FRONTEND_ONNX_PINS_H
#define MILPC_FRONTEND_ONNX_PINS_H

#include "frontend/onnx/call.h"

static inline bool is_pinned(const Call *call) {
    return call->importer->truncations && call->importer->truncations->pinned;
}

// Lists the inputs that `x` consists of. If all are pinned, makes it a constant of the integer
// type.
bool pin_inputs(Call *call, Value *x, DataType type);
// a·b or a/b, of which either may vary.
bool emit_varying_product(Call *call, const Value *a, const Value *b, bool divides, Value *result);

#endif
