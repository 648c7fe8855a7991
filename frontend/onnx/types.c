#include "frontend/onnx/types.h"

#include <math.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "raw tensor data is read in place");

static const struct {
    const char *name;
    size_t width;
    double lowest, highest;
    bool is_float;
} TYPES[] = {
    [TYPE_UNSUPPORTED] = {"a type that is not supported", 0, 0, 0, false},
    [TYPE_FLOAT] = {"float32", 4, -0x1.fffffep127, 0x1.fffffep127, true},
    [TYPE_UINT8] = {"uint8", 1, 0, UINT8_MAX, false},
    [TYPE_INT8] = {"int8", 1, INT8_MIN, INT8_MAX, false},
    [TYPE_UINT16] = {"uint16", 2, 0, UINT16_MAX, false},
    [TYPE_INT16] = {"int16", 2, INT16_MIN, INT16_MAX, false},
    [TYPE_INT32] = {"int32", 4, INT32_MIN, INT32_MAX, false},
    [TYPE_INT64] = {"int64", 8, -0x1p63, 0x1p63, false},
    [TYPE_BOOL] = {"bool", 1, 0, 1, false},
    [TYPE_FLOAT16] = {"float16", 2, -65504, 65504, true},
    [TYPE_DOUBLE] = {"float64", 8, -INFINITY, INFINITY, true},
    [TYPE_UINT32] = {"uint32", 4, 0, UINT32_MAX, false},
    [TYPE_UINT64] = {"uint64", 8, 0, 0x1p64, false},
    [TYPE_BFLOAT16] = {"bfloat16", 2, -0x1.fep127, 0x1.fep127, true},
};

static const Precision BFLOAT16_PRECISION = {8, -125};

DataType type_from_code(int64_t code) {
    bool known = code >= 0 && code <= TYPE_BFLOAT16 && TYPES[code].name;
    return known ? (DataType)code : TYPE_UNSUPPORTED;
}

const char *type_name(DataType type) {
    return TYPES[type].name;
}

size_t type_width(DataType type) {
    return TYPES[type].width;
}

bool type_is_float(DataType type) {
    return TYPES[type].is_float;
}

Range type_range(DataType type) {
    bool has_sign =
        type == TYPE_INT8 || type == TYPE_INT16 || type == TYPE_INT32 || type == TYPE_INT64;
    double count =
        type == TYPE_BOOL ? 2 : ldexp(1, type_width(type) < 8 ? 8 * (int)type_width(type) : 53);
    return has_sign ? (Range){-count / 2, count / 2 - 1} : (Range){0, count - 1};
}

FloatType type_as_port(DataType type) {
    if (type == TYPE_DOUBLE)
        return FLOAT_64;
    return type == TYPE_FLOAT16 ? FLOAT_16 : FLOAT_32;
}

static double from_bfloat16(uint16_t bits) {
    uint32_t wide = (uint32_t)bits << 16U;
    float number = 0;
    memcpy(&number, &wide, sizeof number);
    return number;
}

#define DECODE(Type, convert)                                                                      \
    for (size_t i = 0; i < count; i++) {                                                           \
        Type item;                                                                                 \
        memcpy(&item, bytes + i * sizeof item, sizeof item);                                       \
        numbers[i] = convert(item);                                                                \
    }                                                                                              \
    break

// NOLINTNEXTLINE(readability-function-cognitive-complexity): a loop per type, so each vectorizes
void type_decode(DataType type, const uint8_t *bytes, size_t count, double *numbers) {
    // clang-format off
    switch (type) {
    case TYPE_FLOAT: DECODE(float, (double));
    case TYPE_DOUBLE: DECODE(double, (double));
    case TYPE_FLOAT16: DECODE(uint16_t, half_decode);
    case TYPE_BFLOAT16: DECODE(uint16_t, from_bfloat16);
    case TYPE_INT8: DECODE(int8_t, (double));
    case TYPE_INT16: DECODE(int16_t, (double));
    case TYPE_INT32: DECODE(int32_t, (double));
    case TYPE_INT64: DECODE(int64_t, (double));
    case TYPE_BOOL: DECODE(uint8_t, (bool));
    case TYPE_UINT8: DECODE(uint8_t, (double));
    case TYPE_UINT16: DECODE(uint16_t, (double));
    case TYPE_UINT32: DECODE(uint32_t, (double));
    case TYPE_UINT64: DECODE(uint64_t, (double));
    case TYPE_UNSUPPORTED: break;
    }
    // clang-format on
}

static double round_float(DataType type, double number) {
    if (type == TYPE_FLOAT && fabs(number) <= TYPES[type].highest)
        return (float)number;
    Precision precision =
        type == TYPE_BFLOAT16 ? BFLOAT16_PRECISION : float_precision(type_as_port(type));
    double rounded = round_to_precision(precision, number, nearbyint);
    return fabs(rounded) > TYPES[type].highest ? copysign(INFINITY, rounded) : rounded;
}

bool type_round(DataType type, double *numbers, size_t count) {
    for (size_t i = 0; i < count && type != TYPE_DOUBLE; i++) {
        if (type_is_float(type)) {
            numbers[i] = round_float(type, numbers[i]);
            continue;
        }
        numbers[i] = type == TYPE_BOOL ? numbers[i] != 0 : trunc(numbers[i]);
        if (!(numbers[i] >= TYPES[type].lowest && numbers[i] <= TYPES[type].highest))
            return false;
    }
    return true;
}
