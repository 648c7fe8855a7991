// What an ONNX tensor is while it is imported.
#ifndef MILPC_FRONTEND_ONNX_VALUE_H
#define MILPC_FRONTEND_ONNX_VALUE_H

#include "frontend/onnx/number.h"
#include "frontend/onnx/types.h"
#include "frontend/onnx/wire.h"
#include "ir/graph.h"

typedef enum {
    VALUE_UNSET,      // an output that its operator did not lower; reading it is refused
    VALUE_CONSTANT,   // numbers
    VALUE_VARIABLE,   // elements of the graph, so that rearranging them needs no node
    VALUE_COMPARISON, // of variables; it becomes a step only if no Where can do without
    VALUE_SEQUENCE,   // a list of `size` tensors
    VALUE_PADDED,     // −∞ in places, which only MaxPool and Softmax can use; see padded.h
    VALUE_TRUNCATED,  // a variable of `type` cast to an integer, which only encoders can use
    VALUE_UNKNOWN,    // follows from a refused node; not even its shape is known
} ValueKind;

typedef struct Value Value;
struct Value {
    ValueKind kind;
    DataType type;
    Shape shape;
    size_t size;

    const double *numbers;         // of a constant; NULL until `stored` is loaded
    const Number *folded;          // beside them, if computing them has rounded; else NULL
    Onnx__TensorProto *stored;     // its initializer
    const Value *greater, *lesser; // of a comparison: greater > lesser, or ≥ if not `strict`
    const Value *items;            // of a sequence
    const Value *raw;              // of a classifier's output: the scores before its transform
    bool *read;                    // if not NULL, set when something reads the value
    const Element *elements;       // of a variable; NULL for the run from `first`
    Element first;                 // of an unknown value: an element of the refused node

    bool stored_once; // nothing else reads `stored`, so loading may free its bytes
    bool kept;        // the numbers live in the graph's arena
    bool allows_nan;  // `stored` is a list of an operator that checks it itself
    bool strict;
    bool is_mask; // cast from bool, so a product with it is a choice
    bool varies;  // an unknown value that is sure to depend on the inputs
};

static inline bool is_constant(const Value *value) {
    return value->kind == VALUE_CONSTANT;
}

static inline bool is_mask(const Value *value) {
    return value->kind == VALUE_COMPARISON || value->is_mask;
}

static inline void mark_read(const Value *value) {
    if (value && value->read)
        *value->read = true;
}

static inline Number value_number(const Value *value, size_t index) {
    return value->folded ? value->folded[index] : number_exact(value->numbers[index]);
}

static inline Element value_element(const Value *value, size_t index) {
    return value->elements ? value->elements[index] : value->first + (Element)index;
}

static inline Value constant_value(DataType type, Shape shape, const double *numbers) {
    return (Value){.kind = VALUE_CONSTANT,
                   .type = type,
                   .shape = shape,
                   .size = shape_size(&shape),
                   .numbers = numbers};
}

static inline Value variable_value(DataType type, const Node *node) {
    return (Value){.kind = VALUE_VARIABLE,
                   .type = type,
                   .shape = node->shape,
                   .size = node->size,
                   .first = node->first};
}

#endif
