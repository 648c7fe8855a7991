// Constants that are computed at import, and their way into a node's coefficients. Nothing that
// rounds on that way is forgotten.
#ifndef MILPC_FRONTEND_ONNX_CONSTANTS_H
#define MILPC_FRONTEND_ONNX_CONSTANTS_H

#include "frontend/onnx/call.h"

static inline const FloatFormat *type_format(DataType type) {
    return float_format(type_as_port(type));
}

// Rounds `numbers`, which come from NEW_FOR_VALUE, to the type. That is all their meaning.
bool emit_constant(Call *call, DataType type, Shape shape, double *numbers, Value *result);
// The results of arithmetic that takes a runtime up to this many roundings for each.
bool emit_folded(Call *call, DataType type, Shape shape, const Number *numbers, size_t roundings,
                 Value *result);

// An operand of arithmetic among constants, which a runtime may flush to zero if it is subnormal.
Number flushable(Importer *importer, DataType type, Number operand);

// The value to store for a weight. `stored` takes its error.
double coefficient_of(const Importer *importer, Number weight, StoredError *stored);
// A constant's coefficients, in the graph's arena.
bool keep_coefficients(Call *call, Value *constant, const double **kept, StoredError *stored);
// The same for biases. If `rounding` has additions among their parts, it takes their sizes too.
bool keep_biases(Call *call, const Number *biases, size_t count, const double **kept,
                 Rounding *rounding);

#endif
