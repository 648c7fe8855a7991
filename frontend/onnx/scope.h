// The names of one graph or function body. Nodes are lowered when their outputs are asked for, so
// their order in the file does not matter, and those that nothing needs are never looked at.
#ifndef MILPC_FRONTEND_ONNX_SCOPE_H
#define MILPC_FRONTEND_ONNX_SCOPE_H

#include "frontend/onnx/call.h"

typedef struct Step Step;

typedef struct {
    const char *name;
    Step *producer;
    Onnx__TensorProto *initializer;
    const Onnx__SparseTensorProto *sparse;
    Value *value; // NULL until it is asked for, and for a function's absent argument
} Symbol;

struct Scope {
    Importer *importer;
    Scope *outer;                        // whose names a branch of If sees too
    const Call *caller;                  // of the function that this scope belongs to
    const Onnx__FunctionProto *function; // NULL in the main graph
    int opset;                           // of the default domain
    Symbol *symbols;                     // sorted by name
    size_t symbol_count;
};

// Fills in the symbols: those of the graph, and the `count` arguments.
bool scope_open(Scope *scope, const Onnx__GraphProto *graph, const Symbol *arguments, size_t count);
// NULL if this scope itself has no such name.
Symbol *scope_symbol(const Scope *scope, const char *name);
// Lowers what the tensor needs. A stored constant is described, but not loaded.
bool scope_value(Scope *scope, const char *name, Value **value);

#endif
