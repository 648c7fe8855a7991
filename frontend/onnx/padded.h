// A variable tensor with −∞ in places, as exporters write the padding of a MaxPool and the mask of
// a Softmax. No node can hold it, so it travels as two tensors of its shape, the value's `items`.
#ifndef MILPC_FRONTEND_ONNX_PADDED_H
#define MILPC_FRONTEND_ONNX_PADDED_H

#include "frontend/onnx/call.h"

enum {
    PADDED_DATA, // has any finite element in the place of −∞
    PADDED_MASK, // a constant: positive in those places, and 0 elsewhere
    PADDED_PARTS,
};

// The result is the plain data if the mask is all zero.
bool padded_join(Call *call, const Value parts[PADDED_PARTS], Value *result);
// Whether it is padded, or a constant with −∞ in places.
bool has_padding(const Value *value);
// Takes any tensor apart.
bool padded_split(Call *call, const Value *value, Value parts[PADDED_PARTS]);
// a + b with broadcasting, where either may have padding.
bool padded_sum(Call *call, const Value *a, const Value *b, Value *result);
// Lowers an operator that rearranges its first input, which is padded.
bool padded_rearrange(Call *call, bool (*lower)(Call *call));

#endif
