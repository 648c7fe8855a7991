// Tensors whose bytes lie in a file beside the model.
#ifndef MILPC_FRONTEND_ONNX_EXTERNAL_H
#define MILPC_FRONTEND_ONNX_EXTERNAL_H

#include "frontend/onnx/wire.h"
#include "support/arena.h"

// Reads the tensor's `size` bytes, from inside the folder of `model_path`, which may be NULL.
bool external_read(const char *model_path, const Onnx__TensorProto *tensor, size_t size,
                   Arena *arena, const uint8_t **bytes, Error *error);

// `is_readable` says that the file exists, and lies inside the model's folder.
typedef bool VisitFile(void *context, const char *path, bool is_readable);

// Visits each file that the model's tensors name, even a missing one, until `visit` returns false,
// and then does so too. A path that is not a model's regular file names none.
bool external_visit(const char *model_path, VisitFile *visit, void *context);
bool external_visit_model(const Onnx__ModelProto *model, const char *model_path, VisitFile *visit,
                          void *context);

#endif
