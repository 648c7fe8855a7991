// Recognises a product that spells one curve: a square, a SiLU or a GELU. One unit has far tighter
// lines than its parts, which are left for `pass_prune`.
#ifndef MILPC_FRONTEND_ONNX_SPELLINGS_H
#define MILPC_FRONTEND_ONNX_SPELLINGS_H

#include "frontend/onnx/call.h"

// `operands` has a pair for each element of the shape. Sets `result` only if they are `spelled` so.
bool emit_spelled_curve(Call *call, const Element *operands, Shape shape, DataType type,
                        bool *spelled, Value *result);

#endif
