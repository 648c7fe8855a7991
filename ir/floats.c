#include "ir/floats.h"

#include "support/rounding.h"

#include <string.h>

const char *float_type_name(FloatType type) {
    static const char *const NAMES[] = {
        [FLOAT_32] = "float32", [FLOAT_64] = "float64", [FLOAT_16] = "float16"};
    return NAMES[type];
}

Precision float_precision(FloatType type) {
    static const Precision PRECISIONS[] = {
        [FLOAT_32] = {24, -125}, [FLOAT_64] = {53, -1021}, [FLOAT_16] = {11, -13}};
    return PRECISIONS[type];
}

double round_to_precision(Precision precision, double value, double (*to_integer)(double)) {
    int exponent = 0;
    (void)frexp(value, &exponent);
    exponent = exponent > precision.least_exponent ? exponent : precision.least_exponent;
    int shift = precision.digits - exponent;
    return ldexp(to_integer(ldexp(value, shift)), -shift);
}

const FloatFormat *float_format(FloatType type) {
    static const FloatFormat FORMATS[] = {[FLOAT_32] = {FLOAT_32, 0x1p-24, FLT_MIN, FLT_MAX},
                                          [FLOAT_64] = {FLOAT_64, 0x1p-53, DBL_MIN, DBL_MAX},
                                          [FLOAT_16] = {FLOAT_16, 0x1p-11, 0x1p-14, 65504}};
    return &FORMATS[type];
}

static double keep_bits(double value, uint64_t mask) {
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    bits &= mask;
    memcpy(&value, &bits, sizeof bits);
    return value;
}

// Adding a number whose last place is that of the half makes the processor round there.
double half_round(double value) {
    if (fabs(value) >= 65520)
        return copysign(INFINITY, value);
    double shift = 0x1.8p42 * keep_bits(greater(fabs(value), 0x1p-14), UINT64_C(0x7ff) << 52U);
    return (value + shift) - shift;
}

// Clearing the lowest bit of the fraction leaves the rest; without one, it is a power of two.
double lowest_bit(double value) {
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return fabs(bits << 12U ? value - keep_bits(value, bits - 1) : value);
}

// Every partial sum is a multiple of the quantum, and no larger than the size.
bool exact_sum_add(ExactSum *sum, const FloatFormat *format, double weight, double value) {
    if (weight == 0 || value == 0)
        return true;
    double product = weight * value;
    double least = lesser(lesser(fabs(weight), fabs(value)), fabs(product));
    if (!(least >= greater(format->smallest, UNDERFLOW_SLACK)) || fma(weight, value, -product) != 0)
        return false;
    double quantum = lowest_bit(product);
    *sum = (ExactSum){sum->value + product, sum->size + fabs(product),
                      sum->size > 0 ? lesser(quantum, sum->quantum) : quantum};
    return sum->size * format->unit < sum->quantum && sum->quantum >= format->smallest &&
           sum->size <= format->largest;
}

double half_decode(uint16_t bits) {
    unsigned exponent = (bits >> 10U) & 0x1fU;
    unsigned fraction = bits & 0x3ffU;
    double magnitude = fraction * 0x1p-24;
    if (exponent == 0x1f)
        magnitude = fraction ? NAN : INFINITY;
    else if (exponent)
        magnitude = (fraction + 0x400) * 0x1p-25 * (1U << exponent);
    return bits & 0x8000U ? -magnitude : magnitude;
}

uint16_t half_encode(double value) {
    double size = fmin(fabs(value), 0x1p16);
    int exponent = ilogb(fmax(size, 0x1p-14));
    return (uint16_t)((signbit(value) ? 0x8000U : 0) + ((unsigned)(exponent + 14) << 10U) +
                      (unsigned)ldexp(size, 10 - exponent));
}

double float_floor(FloatType type, double value) {
    double largest = float_format(type)->largest;
    if (fabs(value) > largest)
        return value < 0 ? -INFINITY : isinf(value) ? value : largest;
    return round_to_precision(float_precision(type), value, floor);
}

double float_before(FloatType type, double value) {
    return float_floor(type, nextafter(value, -INFINITY));
}

double float_after(FloatType type, double value) {
    return -float_before(type, -value);
}
