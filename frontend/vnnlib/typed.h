// VNN-LIB 2.0 gives the literals and the arithmetic of a comparison the type of its variables.
// This widens the errors of sums, so that they also cover that reading, in any order of operands.
#ifndef MILPC_FRONTEND_VNNLIB_TYPED_H
#define MILPC_FRONTEND_VNNLIB_TYPED_H

#include "frontend/sums.h"

// What the rounding of one +, -, * or / depends on, gathered from its operands.
typedef struct {
    FloatType type;
    char symbol;
    size_t operands, roundings; // adding 0, or multiplying by 1, is no rounding
    bool inexact;               // some operand's constant has an error
    double reach;               // the sizes of the operands with variables add up to at most this
    // Of a sum: the total size of the constants, and the power of two that divides them all.
    double size, grain;
    // Of a product: how far some of its constants can scale a value up and down.
    double growth, shrinkage;
    size_t variables;    // operands that have one; a divisor counts twice
    bool changes_digits; // some constant is not a power of two
} TypedOperation;

// The value of the type that a literal stands for.
double typed_value(FloatType type, double literal);
bool typed_literal(FloatType type, Sum *literal, Error *error);

TypedOperation typed_begin(FloatType type, char symbol);
// Call it for each operand, before that is combined with the others.
bool typed_operand(TypedOperation *operation, const TermStack *stack, Sum operand, Error *error);
bool typed_finish(const TypedOperation *operation, TermStack *stack, Sum *result, Error *error);
// Refuses two sides that could both be infinite.
bool typed_compare(FloatType type, Sum left, Sum right, Error *error);

// Overflow is ruled out for variables up to this size, which a proof must then show of them.
double typed_largest_variable(FloatType type);

#endif
