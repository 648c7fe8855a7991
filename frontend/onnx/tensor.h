// Stored tensors into constants.
#ifndef MILPC_FRONTEND_ONNX_TENSOR_H
#define MILPC_FRONTEND_ONNX_TENSOR_H

#include "frontend/onnx/call.h"

// Reads the type and shape alone, so that the numbers can be decoded where they will stay.
bool tensor_describe(Importer *importer, Onnx__TensorProto *tensor, Value *value);
// Decodes a described tensor's numbers. Any other value is left alone.
bool tensor_load(Importer *importer, Value *value);
bool tensor_load_sparse(Importer *importer, const Onnx__SparseTensorProto *sparse, Value *value);
// Makes a constant's numbers live in the graph's arena.
bool tensor_keep(Importer *importer, Value *value);

#endif
