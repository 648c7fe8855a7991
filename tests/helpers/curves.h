// A curve of every row, with several for the rows that have parameters.
#ifndef MILPC_TESTS_CURVES_H
#define MILPC_TESTS_CURVES_H

#include "ir/curves/curve.h"

static const Curve TEST_CURVES[] = {
    {.kind = CURVE_SIGMOID},
    {.kind = CURVE_TANH},
    {.kind = CURVE_ERF},
    {.kind = CURVE_SOFTPLUS},
    {.kind = CURVE_SILU},
    {.kind = CURVE_GELU},
    {.kind = CURVE_HARD_SWISH},
    {.kind = CURVE_EXP},
    {.kind = CURVE_LOG},
    {.kind = CURVE_SQRT},
    {.kind = CURVE_RECIPROCAL},
    {.kind = CURVE_SQUARE},
    {.kind = CURVE_SIN},
    {.kind = CURVE_COS},
    {.kind = CURVE_GELU_TANH, .a = GELU_LINEAR, .b = GELU_CUBIC},
    {.kind = CURVE_GELU_TANH,
     .a = GELU_LINEAR * (1 + GELU_LATITUDE),
     .b = GELU_CUBIC * (1 - GELU_LATITUDE)},
    {.kind = CURVE_ELU, .a = 1, .b = 1},
    {.kind = CURVE_ELU, .a = 0.3, .b = 1},
    {.kind = CURVE_ELU, .a = -0.7, .b = 2},
    {.kind = CURVE_ELU, .a = 1.67, .b = 1.05},
    {.kind = CURVE_POWER, .a = 3},
    {.kind = CURVE_POWER, .a = 4},
    {.kind = CURVE_POWER, .a = -1},
    {.kind = CURVE_POWER, .a = -2},
    {.kind = CURVE_POWER, .a = -3},
    {.kind = CURVE_POWER, .a = 0.3},
    {.kind = CURVE_POWER, .a = -0.5},
    {.kind = CURVE_POWER, .a = 2.5},
};

enum { TEST_CURVE_COUNT = sizeof TEST_CURVES / sizeof *TEST_CURVES };

#endif
