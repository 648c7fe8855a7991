// What the importer accepts at most. docs/limits.md states these.
#ifndef MILPC_FRONTEND_ONNX_LIMITS_H
#define MILPC_FRONTEND_ONNX_LIMITS_H

#include <stddef.h>

enum {
    MAX_MESSAGE_DEPTH = 64,
    MAX_SCOPE_DEPTH = 64, // of function calls and branches of If
    MAX_MODEL_INPUTS = 1024,
    MAX_MODEL_NODES = 1 << 18, // with functions expanded
    MAX_TREES = 1 << 20,       // in one ensemble, as are the next two
    MAX_TREE_NODES = 1 << 24,
    MAX_TREE_OUTPUTS = 1 << 16,
    MAX_TENSOR_ELEMENTS = 1 << 27,
    MAX_STORED_ELEMENTS = 1 << 29,
};

#define MAX_MODEL_BYTES ((size_t)2 << 30U)
// Multiplications in one evaluation of one layer. All of VGG-16 has 2^34.
#define MAX_LAYER_PRODUCTS 0x1p36

// What lowering may allocate in all, besides stored weights. This bounds its time too.
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
#define MAX_LOWERING_BYTES ((size_t)4 << 20U)
#else
#define MAX_LOWERING_BYTES ((size_t)2 << 30U)
#endif

#endif
