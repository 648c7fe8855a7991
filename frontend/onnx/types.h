// ONNX's element types. The importer holds every number as a double.
#ifndef MILPC_FRONTEND_ONNX_TYPES_H
#define MILPC_FRONTEND_ONNX_TYPES_H

#include "ir/floats.h"
#include "support/range.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Numbered as in TensorProto.
typedef enum {
    TYPE_UNSUPPORTED = 0,
    TYPE_FLOAT = 1,
    TYPE_UINT8 = 2,
    TYPE_INT8 = 3,
    TYPE_UINT16 = 4,
    TYPE_INT16 = 5,
    TYPE_INT32 = 6,
    TYPE_INT64 = 7,
    TYPE_BOOL = 9,
    TYPE_FLOAT16 = 10,
    TYPE_DOUBLE = 11,
    TYPE_UINT32 = 12,
    TYPE_UINT64 = 13,
    TYPE_BFLOAT16 = 16,
} DataType;

DataType type_from_code(int64_t code);
const char *type_name(DataType type);
size_t type_width(DataType type);
bool type_is_float(DataType type);
// Of an integer type, and no further than doubles count exactly.
Range type_range(DataType type);
// FLOAT_32 for all that are not doubles or halves.
FloatType type_as_port(DataType type);
// Converts `count` little-endian numbers.
void type_decode(DataType type, const uint8_t *bytes, size_t count, double *numbers);
// Rounds as a runtime would, since a float can decide a shape. False if an integer does not fit.
bool type_round(DataType type, double *numbers, size_t count);

#endif
