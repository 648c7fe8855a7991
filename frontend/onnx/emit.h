// Builds values from values, adding nodes to the graph only where there is something to compute.
// A result may be the same object as an operand.
#ifndef MILPC_FRONTEND_ONNX_EMIT_H
#define MILPC_FRONTEND_ONNX_EMIT_H

#include "frontend/onnx/rows.h"
#include "frontend/onnx/walk.h"

// A threshold further out than this is taken to be a safeguard that is rarely reached. It must not
// be added to the values that it guards, or it would round them away.
#define DISTANT_BOUND 1024.0

// Adds a node under the call's name. Refuses coefficients that are not finite.
bool emit_node(Call *call, Node node, DataType type, Value *result);
// Finds the value as a run of elements inside one node, copying it into a new node if need be.
bool emit_run(Call *call, Value *value, Element *first);
// Broadcasts the operands, of which constants become nodes, and lists each result's in a row.
bool emit_operands(Call *call, Value *operands, size_t count, Shape *shape, const Element **listed);

// The elements of `x` that the walk visits.
bool emit_walk(Call *call, const Value *x, Walk walk, Shape shape, Value *result);
bool emit_transpose(Call *call, const Value *x, const int order[MAX_RANK], Value *result);
// scale·x + shift.
bool emit_scaled(Call *call, double scale, const Value *x, double shift, Value *result);
// a + weight·b, with broadcasting.
bool emit_sum(Call *call, const Value *a, double weight, const Value *b, Value *result);
// With broadcasting.
bool emit_product(Call *call, const Value *a, const Value *b, Value *result);
// x, rounded to a type.
bool emit_rounding(Call *call, const Value *x, DataType type, Value *result);

// A ReLU or a clamp.
bool emit_activation(Call *call, const Value *x, Activation activation, Value *result);
bool emit_relu(Call *call, const Value *x, Value *result);
// x where it is positive, else slope·x. `slopes` is a constant that broadcasts to x.
bool emit_leaky(Call *call, const Value *x, const Value *slopes, Value *result);
bool emit_abs(Call *call, const Value *x, Value *result);
// The largest (sign 1) or least (sign −1) of each run of x.size / size(shape) elements.
bool emit_extremum(Call *call, const Value *x, double sign, Shape shape, Value *result);

#endif
