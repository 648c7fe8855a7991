#include "frontend/sums.h"

#include <math.h>
#include <stdlib.h>

bool sum_variable(TermStack *stack, Role role, size_t index, Sum *sum, Error *error) {
    Term *terms =
        arena_grow(stack->arena, stack->terms, &stack->capacity, stack->count + 1, sizeof *terms);
    if (!terms)
        return FAIL_MEMORY(error);
    *sum = (Sum){stack->count, 1, 0};
    stack->terms = terms;
    terms[stack->count++] = (Term){role, (uint32_t)index, 1};
    return true;
}

void sum_negate(TermStack *stack, Sum *sum) {
    sum->constant = -sum->constant;
    for (size_t k = sum->first; k < sum->first + sum->count; k++)
        stack->terms[k].coefficient = -stack->terms[k].coefficient;
}

static bool fail_range(Error *error) {
    return FAIL(error, "the arithmetic leaves the range of double precision");
}

// A value that underflowed to zero would drop a variable, or blunt a strict comparison.
static bool scale_value(double *value, char symbol, double by) {
    double scaled = symbol == '*' ? *value * by : *value / by;
    TRY(isfinite(by) && isfinite(scaled) && (scaled != 0 || *value == 0 || by == 0));
    *value = scaled;
    return true;
}

static bool scale(TermStack *stack, Sum *sum, char symbol, double by, Error *error) {
    bool ok = scale_value(&sum->constant, symbol, by);
    for (size_t k = sum->first; ok && k < sum->first + sum->count; k++)
        ok = scale_value(&stack->terms[k].coefficient, symbol, by);
    return ok || fail_range(error);
}

bool sum_combine(TermStack *stack, Sum *left, char symbol, Sum right, Error *error) {
    if (symbol == '+' || symbol == '-') {
        if (symbol == '-')
            sum_negate(stack, &right);
        left->count += right.count;
        left->constant += right.constant;
        return true;
    }
    if (right.count && symbol == '/')
        return FAIL(error, "a division by a variable is not linear");
    if (right.count && left->count)
        return FAIL(error, "a product of variables is not linear");
    if (symbol == '/' && right.constant == 0)
        return FAIL(error, "division by zero");
    if (!right.count)
        return scale(stack, left, symbol, right.constant, error);
    double factor = left->constant;
    *left = right;
    return scale(stack, left, symbol, factor, error);
}

static int compare_variables(const void *first, const void *second) {
    const Term *a = first;
    const Term *b = second;
    if (a->role != b->role)
        return a->role < b->role ? -1 : 1;
    return (a->index > b->index) - (a->index < b->index);
}

// Sorts the terms, adds up those of one variable and drops zeros. Returns how many are left.
static size_t merge_terms(Term *terms, size_t count) {
    if (count > 1)
        qsort(terms, count, sizeof *terms, compare_variables);
    size_t kept = 0;
    for (size_t k = 0; k < count;) {
        Term merged = terms[k++];
        while (k < count && compare_variables(&merged, &terms[k]) == 0)
            merged.coefficient += terms[k++].coefficient;
        if (merged.coefficient != 0)
            terms[kept++] = merged;
    }
    return kept;
}

bool sum_difference(const TermStack *stack, Sum left, Sum right, Arena *arena,
                    Expression *expression, Error *error) {
    Term *terms = NEW(arena, Term, left.count + right.count);
    if (!terms)
        return FAIL_MEMORY(error);
    for (size_t k = 0; k < left.count; k++)
        terms[k] = stack->terms[left.first + k];
    for (size_t k = 0; k < right.count; k++) {
        terms[left.count + k] = stack->terms[right.first + k];
        terms[left.count + k].coefficient *= -1;
    }
    *expression = (Expression){terms, merge_terms(terms, left.count + right.count),
                               .constant = left.constant - right.constant};
    bool finite = isfinite(expression->constant);
    for (size_t k = 0; k < expression->count; k++)
        finite = finite && isfinite(terms[k].coefficient);
    return finite || fail_range(error);
}
