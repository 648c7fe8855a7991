#include "ir/floats.h"

#include <math.h>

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
