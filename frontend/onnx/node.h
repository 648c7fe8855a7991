// Lowers one ONNX node: checks it against the operator table, and turns a refusal into a node.
#ifndef MILPC_FRONTEND_ONNX_NODE_H
#define MILPC_FRONTEND_ONNX_NODE_H

#include "frontend/onnx/call.h"

// `outputs` has a zeroed Value for each of the node's outputs.
bool node_lower(Scope *scope, const Onnx__NodeProto *proto, Value *outputs);
// Whether its operator takes a matrix or filters of weights.
bool node_is_layer(const Onnx__NodeProto *proto);
// Adds an unsupported node whose reason is the call's error, and sets the outputs from it.
bool node_refuse(Call *call);
// The version of the default domain in a list of imports. Leaves `opset` alone if there is none.
bool read_opset(Onnx__OperatorSetIdProto *const *imports, size_t count, int *opset, Error *error);

#endif
