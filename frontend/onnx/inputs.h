// The model's inputs: their shapes and their ports.
#ifndef MILPC_FRONTEND_ONNX_INPUTS_H
#define MILPC_FRONTEND_ONNX_INPUTS_H

#include "frontend/onnx/import.h"
#include "frontend/onnx/scope.h"

// Opens the main graph's scope, with a node and a port for each input.
bool inputs_open(Call *call, Scope *scope, const OnnxOptions *options);
// The shape that a tensor declares, with −1 for each symbolic dimension. False if there is none.
bool declared_shape(const Onnx__ValueInfoProto *info, Shape *shape);
bool add_port(Call *call, Role role, const char *name, Value *value);

#endif
