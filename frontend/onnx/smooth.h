// Builds curves and products of varying values. A result may be the same object as an operand.
#ifndef MILPC_FRONTEND_ONNX_SMOOTH_H
#define MILPC_FRONTEND_ONNX_SMOOTH_H

#include "frontend/onnx/call.h"
#include "ir/curves/curve.h"

// For an operator with constants of its own, such as √(2/π), which a runtime may keep in float32
// whatever it computes in.
static inline unsigned roundings_with_constants(DataType type, unsigned roundings) {
    return type == TYPE_DOUBLE ? 1U << 31U : roundings;
}

// Folds a constant. A runtime's error is that of so many roundings: see `Accuracy`.
bool emit_rounded_curve(Call *call, const Value *x, Curve curve, unsigned roundings, Value *result);
// With the error of a library function, or of arithmetic where the curve is no more than that.
bool emit_curve(Call *call, const Value *x, CurveKind kind, Value *result);

// `operands` lives in the graph's arena.
bool emit_products(Call *call, Product product, Shape shape, DataType type, Value *result);
// a·b or a/b with broadcasting, where b varies.
bool emit_varying_product(Call *call, const Value *a, const Value *b, bool divides, Value *result);

#endif
