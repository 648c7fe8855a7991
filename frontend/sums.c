#include "frontend/sums.h"

#include "support/rounding.h"

#include <math.h>
#include <stdlib.h>

static bool reserve(TermStack *stack, size_t more, Error *error) {
    if (stack->terms && stack->count + more <= stack->capacity)
        return true;
    InexactTerm *terms = arena_grow(stack->arena, stack->terms, &stack->capacity,
                                    stack->count + more + 1, sizeof *terms);
    if (!terms)
        return FAIL_MEMORY(error);
    stack->terms = terms;
    return true;
}

bool sum_variable(TermStack *stack, Role role, size_t index, Sum *sum, Error *error) {
    TRY(reserve(stack, 1, error));
    *sum = (Sum){stack->count, .count = 1};
    stack->terms[stack->count++] = (InexactTerm){role, (uint32_t)index, {1, 0}};
    return true;
}

void sum_negate(TermStack *stack, Sum *sum) {
    sum->constant = inexact_negate(sum->constant);
    for (size_t k = sum->first; k < sum->first + sum->count; k++)
        stack->terms[k].coefficient = inexact_negate(stack->terms[k].coefficient);
}

static bool is_finite(Inexact number) {
    return isfinite(number.value) && isfinite(number.error);
}

static bool fail_range(Error *error) {
    return FAIL(error, "the arithmetic leaves the range of double precision");
}

// A value that underflowed to zero would drop a variable, or blunt a strict comparison.
static bool scale_value(Inexact *number, char symbol, Inexact by) {
    TRY(is_finite(*number) && is_finite(by));
    Inexact scaled = symbol == '*' ? inexact_multiply(*number, by) : inexact_divide(*number, by);
    TRY(is_finite(scaled) && (scaled.value != 0 || number->value == 0 || by.value == 0));
    *number = scaled;
    return true;
}

static bool scale(TermStack *stack, Sum *sum, char symbol, Inexact by, Error *error) {
    sum->computed = true;
    bool ok = scale_value(&sum->constant, symbol, by);
    for (size_t k = sum->first; ok && k < sum->first + sum->count; k++)
        ok = scale_value(&stack->terms[k].coefficient, symbol, by);
    return ok || fail_range(error);
}

// Both leave the stack, and a hidden variable takes their place.
static bool state_product(TermStack *stack, Sum *left, Sum right, bool divides, Error *error) {
    StatedProducts *products = stack->products;
    StatedProduct product = {.divides = divides};
    if (!products)
        return FAIL(error,
                    "a %s is not linear, as VNN-LIB 1.0 is; a 2.0 query, with declare-network, may "
                    "have one",
                    divides ? "division by a variable" : "product of variables");
    if (products->count == MOST_STATED_PRODUCTS)
        return FAIL(error, "more products of variables than the limit of %d", MOST_STATED_PRODUCTS);
    TRY(sum_difference(stack, *left, (Sum){0}, products->arena, &product.factors[0], error) &&
        sum_difference(stack, right, (Sum){0}, products->arena, &product.factors[1], error));
    products->at = arena_grow(products->arena, products->at, &products->capacity,
                              products->count + 1, sizeof product);
    TRY(arena_ok(products->arena, error));
    products->at[products->count] = product;
    stack->count = left->count ? left->first : right.first;
    TRY(sum_variable(stack, ROLE_HIDDEN, products->first_hidden + products->count++, left, error));
    left->computed = true;
    return true;
}

bool sum_combine(TermStack *stack, Sum *left, char symbol, Sum right, Error *error) {
    if (symbol == '+' || symbol == '-') {
        if (symbol == '-')
            sum_negate(stack, &right);
        left->count += right.count;
        left->constant = inexact_add(left->constant, right.constant);
        left->computed = true;
        return true;
    }
    if (right.count && (left->count || symbol == '/'))
        return state_product(stack, left, right, symbol == '/', error);
    if (symbol == '/' && inexact_least_size(right.constant) <= 0)
        return FAIL(error, "division by zero%s",
                    right.constant.error == 0 ? "" : ", or by what rounding cannot tell from it");
    if (!right.count)
        return scale(stack, left, symbol, right.constant, error);
    Inexact factor = left->constant;
    *left = right;
    return scale(stack, left, symbol, factor, error);
}

static int compare_variables(const void *first, const void *second) {
    const InexactTerm *a = first;
    const InexactTerm *b = second;
    if (a->role != b->role)
        return a->role < b->role ? -1 : 1;
    return (a->index > b->index) - (a->index < b->index);
}

// An error is stated relative to its coefficient, so that must stand well clear of zero.
static bool add_term(Expression *expression, Term *terms, InexactTerm term, Error *error) {
    Inexact coefficient = term.coefficient;
    TRY(is_finite(coefficient) || fail_range(error));
    if (2 * coefficient.error > fabs(coefficient.value))
        return FAIL(error,
                    "the coefficient of %s %u cancels or underflows to %g, which is lost in its "
                    "rounding error of %.2g; write it as one number",
                    role_name(term.role), term.index, coefficient.value, coefficient.error);
    if (coefficient.value == 0)
        return true;
    terms[expression->count++] = (Term){term.role, term.index, coefficient.value};
    expression->relative_error =
        greater(divide_up(coefficient.error, fabs(coefficient.value)), expression->relative_error);
    return true;
}

bool sum_difference(TermStack *stack, Sum left, Sum right, Arena *arena, Expression *expression,
                    Error *error) {
    size_t count = left.count + right.count;
    Term *terms = NEW(arena, Term, count);
    if (!terms)
        return FAIL_MEMORY(error);
    Inexact constant = inexact_add(left.constant, inexact_negate(right.constant));
    *expression = (Expression){terms, .constant = constant.value, .constant_error = constant.error};
    TRY(is_finite(constant) || fail_range(error));
    // Most comparisons are bounds, which have nothing to merge.
    if (count == 1) {
        InexactTerm only = stack->terms[left.count ? left.first : right.first];
        only.coefficient = left.count ? only.coefficient : inexact_negate(only.coefficient);
        return add_term(expression, terms, only, error);
    }
    // The terms are merged in a copy above the stack's top, since a chain uses each side twice.
    TRY(reserve(stack, count, error));
    InexactTerm *parts = &stack->terms[stack->count];
    for (size_t k = 0; k < left.count; k++)
        parts[k] = stack->terms[left.first + k];
    for (size_t k = 0; k < right.count; k++) {
        parts[left.count + k] = stack->terms[right.first + k];
        parts[left.count + k].coefficient.value *= -1;
    }
    qsort(parts, count, sizeof *parts, compare_variables);
    for (size_t k = 0; k < count;) {
        InexactTerm merged = parts[k++];
        while (k < count && compare_variables(&merged, &parts[k]) == 0)
            merged.coefficient = inexact_add(merged.coefficient, parts[k++].coefficient);
        TRY(add_term(expression, terms, merged, error));
    }
    return true;
}
