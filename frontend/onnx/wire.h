// Bytes into ONNX's messages, safely: protobuf-c limits neither its recursion nor its memory.
#ifndef MILPC_FRONTEND_ONNX_WIRE_H
#define MILPC_FRONTEND_ONNX_WIRE_H

#include "support/error.h"

#include <onnx.pb-c.h>

// The model has a graph, borrows nothing from `bytes`, and comes from malloc, piece by piece.
bool model_unpack(const void *bytes, size_t size, Onnx__ModelProto **model, Error *error);
bool is_lfs_pointer(const void *bytes, size_t size);

// Absent strings are NULL.
static inline const char *or_empty(const char *text) {
    return text ? text : "";
}

#endif
