// Arithmetic for parsers. Operands lie side by side on one stack of terms, so adding two
// of them moves nothing.
#ifndef MILPC_FRONTEND_SUMS_H
#define MILPC_FRONTEND_SUMS_H

#include "frontend/products.h"
#include "ir/property.h"
#include "support/inexact.h"

typedef struct {
    Role role;
    uint32_t index;
    Inexact coefficient;
} InexactTerm;

typedef struct {
    Arena *arena;
    InexactTerm *terms;
    size_t count, capacity;
    StatedProducts *products; // gets those of two variable operands; NULL in VNN-LIB 1.0
} TermStack;

// A constant, plus `count` terms of the stack from `first`, in any order.
typedef struct {
    size_t first, count;
    Inexact constant;
    bool computed;     // it is more than a literal or a variable, with a sign
    bool may_overflow; // when it is computed in a query's floating-point type
} Sum;

static inline Sum sum_constant(const TermStack *stack, double value) {
    return (Sum){stack->count, 0, .constant = {value, 0}};
}

bool sum_variable(TermStack *stack, Role role, size_t index, Sum *sum, Error *error);
void sum_negate(TermStack *stack, Sum *sum);
// Applies '+', '-', '*' or '/' to `left` and the sum that follows it on the stack.
bool sum_combine(TermStack *stack, Sum *left, char symbol, Sum right, Error *error);
// Makes `left` − `right` an expression in `arena`, with the errors of all that was rounded.
bool sum_difference(TermStack *stack, Sum left, Sum right, Arena *arena, Expression *expression,
                    Error *error);

#endif
