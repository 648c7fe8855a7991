// Integer constants are held as doubles, so one of 2^53 or more, a wide one, is only the nearest
// double. That is enough to move it, to bound it, and to end a Slice with it, as exporters do.
// These checks refuse whatever would depend on its last digits.
#ifndef MILPC_FRONTEND_ONNX_INTEGERS_H
#define MILPC_FRONTEND_ONNX_INTEGERS_H

#include "frontend/onnx/operators.h"

// Refuses a loaded value that holds a wide integer.
bool require_exact_integers(Call *call, const Value *value);
// Lowers the call by its row, unless digits would be lost.
bool lower_keeping_digits(Call *call, const OperatorRow *row);

#endif
