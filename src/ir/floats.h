// The floating-point types that a model's inputs and outputs may have.
#ifndef MILPC_IR_FLOATS_H
#define MILPC_IR_FLOATS_H

#include <stdint.h>

typedef enum { FLOAT_32, FLOAT_64, FLOAT_16 } FloatType;

// As in <float.h>.
typedef struct {
    int digits, least_exponent;
} Precision;

// As in "float32".
const char *float_type_name(FloatType type);
Precision float_precision(FloatType type);
// Rounds to a value of that precision in the manner of `to_integer`, with no limit on its size.
double round_to_precision(Precision precision, double value, double (*to_integer)(double));

double half_decode(uint16_t bits);
// Right only for a value that a half holds, which decoding the result shows.
uint16_t half_encode(double value);

#endif
