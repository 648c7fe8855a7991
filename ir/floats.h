// The floating-point types that a model's inputs and outputs may have.
#ifndef MILPC_IR_FLOATS_H
#define MILPC_IR_FLOATS_H

#include <stdbool.h>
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

// The greatest value of a type that is at most `value`, and the neighbours of one that it has. Past
// its largest numbers they are infinite.
double float_floor(FloatType type, double value);
double float_after(FloatType type, double value);
double float_before(FloatType type, double value);

// The arithmetic of a type.
typedef struct {
    FloatType type;
    double unit;     // the greatest relative error of one rounding to nearest
    double smallest; // of the normal numbers; a runtime may flush those below it to zero
    double largest;
} FloatFormat;

const FloatFormat *float_format(FloatType type);
double half_round(double value);

// To nearest; infinite past the largest number.
static inline double format_round(const FloatFormat *format, double value) {
    if (format->type == FLOAT_32)
        return (float)value;
    return format->type == FLOAT_16 ? half_round(value) : value;
}

// The greatest power of two that divides a value other than zero.
double lowest_bit(double value);

// A sum of products that is exact in a format, in any order. Start from zero.
typedef struct {
    double value, size, quantum;
} ExactSum;

// Returns false once that is no longer sure.
bool exact_sum_add(ExactSum *sum, const FloatFormat *format, double weight, double value);

double half_decode(uint16_t bits);
// Right only for a value that a half holds, which decoding the result shows.
uint16_t half_encode(double value);

#endif
