// Lowers an ONNX model to the IR.
//
// An import appends to the graph, which may hold other networks already. Its ports come in this
// order: the model's inputs, its outputs, then the hidden tensors. A node with no exact encoding
// does not fail the import: it becomes an OP_UNSUPPORTED node, for validation to report. What
// follows such a node has no known shape, so validate before relying on the ports' shapes.
// After a failure the graph is fit only to be freed.
#ifndef MILPC_FRONTEND_ONNX_IMPORT_H
#define MILPC_FRONTEND_ONNX_IMPORT_H

#include "ir/graph.h"

enum { ONNX_OLDEST_OPSET = 7, ONNX_NEWEST_OPSET = 29 };

enum { MOST_TRUNCATIONS = 16 };

// The inputs that a model takes as integers, by their type or through a Cast. An import lists them.
// Once they are `pinned`, it takes each for its value, which settles the indices and shapes that
// are computed from them.
typedef struct {
    size_t count;                    // those past the limit stay unlisted, and vary
    size_t inputs[MOST_TRUNCATIONS]; // the i of each X_i
    double values[MOST_TRUNCATIONS];
    bool pinned;
} Truncations;

// What becomes of a constant that the model computes with rounding, such as a normalized weight.
typedef struct {
    // It takes its value over the reals. With this it takes that of the model's types, with an
    // error that covers the former and every other execution.
    bool as_it_runs;
    // A cast to float16 is one more rounding, as in a narrow copy of a model, and is not refused.
    bool rounds_casts;
    bool matters; // set by an import if the choice changes the graph
    bool refused; // for the caller: the graph is whole, but validation refuses it
    Truncations truncations;
    // May be NULL. Hears of each file of external data.
    bool (*hear_of_file)(void *listener, const char *path, bool is_readable);
    void *listener;
} OnnxMeaning;

// A zeroed OnnxOptions imports the model as it is. Everything here is borrowed for the call.
typedef struct {
    // Each `--shape` as typed: "height=32" sets a symbolic dimension, and "image=1,3,32,32" (or
    // "image=1x3x32x32") the shape of an input. A model with one input needs no "image=".
    const char *const *shapes;
    size_t shape_count;
    // What a query declares of the inputs, in order. It sets the dimensions that are still open.
    const Shape *declared_shapes;
    size_t declared_count;
    // Tensors that replace the model's outputs.
    const char *const *outputs;
    size_t output_count;
    // Tensors that become ROLE_HIDDEN ports.
    const char *const *hidden;
    size_t hidden_count;
    // The model reads (x − mean) / std, where x is the input port. Each list is empty, or has one
    // value, or one per channel, or one per element of all inputs.
    const double *mean, *std;
    size_t mean_count, std_count;
    OnnxMeaning *meaning; // may be NULL
} OnnxOptions;

// Reads a plain or gzipped file, with any external data from its folder. Messages name the file.
bool onnx_import_file(Graph *graph, const char *path, const OnnxOptions *options, Error *error);
// Reads a serialized ModelProto, which cannot have external data.
bool onnx_import_bytes(Graph *graph, const void *bytes, size_t size, const OnnxOptions *options,
                       Error *error);

typedef struct {
    const char *name;
    const char *note; // the forms that are accepted; may be empty
    bool constants_only;
} OnnxOperator;

// The table of supported operators, in alphabetical order.
size_t onnx_operator_count(void);
OnnxOperator onnx_operator(size_t index);

#endif
