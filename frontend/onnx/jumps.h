// Builds values that jump. A result may be the same object as an operand.
#ifndef MILPC_FRONTEND_ONNX_JUMPS_H
#define MILPC_FRONTEND_ONNX_JUMPS_H

#include "frontend/onnx/emit.h"

// scale·x + shift, which no runtime rounds: it only spells a choice, or counts.
bool emit_exact(Call *call, double scale, const Value *x, double shift, Value *result);
bool emit_exact_sum(Call *call, const Value *a, double weight, const Value *b, Value *result);
bool emit_stairs(Call *call, const Value *x, ActivationKind kind, Value *result);
// x, which has no value outside the range.
bool emit_within(Call *call, const Value *x, Range range, Value *result);
// Gives x an integer type, and that type's range.
bool emit_within_type(Call *call, Value *x, DataType type);
// Turns a comparison into a variable that is 0 or 1, and leaves other values alone.
bool emit_comparison(Call *call, Value *value);
// a = b, as such a variable.
bool emit_equality(Call *call, const Value *a, const Value *b, Value *result);
// Where(condition, a, b), with broadcasting.
bool emit_select(Call *call, const Value *condition, const Value *a, const Value *b, Value *result);
// An axis more, with 1 at each index. A negative one counts from the end. Any other leaves the
// model without a value if it `fails`, and else gives zeros.
bool emit_one_hot(Call *call, Value *indices, size_t length, bool fails, Value *result);

static inline Value comparison_value(const Value *greater, const Value *lesser, bool strict,
                                     Shape shape) {
    return (Value){.kind = VALUE_COMPARISON,
                   .type = TYPE_BOOL,
                   .shape = shape,
                   .size = shape_size(&shape),
                   .greater = greater,
                   .lesser = lesser,
                   .strict = strict};
}

#endif
