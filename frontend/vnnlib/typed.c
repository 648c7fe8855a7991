#include "frontend/vnnlib/typed.h"

#include "support/rounding.h"

// Values of float16 come near its limit in earnest. The wider types are given room to compute.
double typed_largest_variable(FloatType type) {
    return type == FLOAT_16 ? float_format(type)->largest : sqrt(float_format(type)->largest);
}

static bool fail_range(FloatType type, Error *error) {
    return FAIL(error,
                "the arithmetic can leave the range of %s; simplify it, or pass --real to read it "
                "over the reals",
                float_type_name(type));
}

double typed_value(FloatType type, double literal) {
    if (type == FLOAT_32 && fabs(literal) <= FLT_MAX)
        return (float)literal;
    // Beyond the type's range, a literal compares with finite values as infinity does.
    double value = round_to_precision(float_precision(type), literal, nearbyint);
    return isfinite(value) ? value : literal;
}

bool typed_literal(FloatType type, Sum *literal, Error *error) {
    double value = typed_value(type, literal->constant.value);
    literal->constant.error = fabs(value - literal->constant.value);
    return fabs(value) <= float_format(type)->largest || fail_range(type, error);
}

TypedOperation typed_begin(FloatType type, char symbol) {
    return (TypedOperation){type, symbol, .grain = INFINITY, .growth = 1, .shrinkage = 1};
}

static bool is_sum(const TypedOperation *operation) {
    return operation->symbol == '+' || operation->symbol == '-';
}

static double reach_of(FloatType type, const TermStack *stack, Sum sum) {
    double weight = 0;
    for (size_t k = sum.first; k < sum.first + sum.count; k++)
        weight += inexact_greatest_size(stack->terms[k].coefficient);
    return weight * typed_largest_variable(type) + inexact_greatest_size(sum.constant);
}

static void note_addend(TypedOperation *operation, Sum addend) {
    double size = inexact_greatest_size(addend.constant);
    operation->roundings += addend.count || size != 0;
    operation->size = add_up(operation->size, size);
    if (addend.constant.value != 0)
        operation->grain = lesser(lowest_bit(addend.constant.value), operation->grain);
}

static void note_factor(TypedOperation *operation, Sum factor) {
    double greatest = inexact_greatest_size(factor.constant);
    double least = inexact_least_size(factor.constant);
    bool divides = operation->symbol == '/' && operation->operands > 0;
    bool is_one = least == 1 && greatest == 1;
    operation->roundings +=
        factor.count || !is_one || (operation->symbol == '/' && !operation->operands);
    operation->variables += factor.count ? 1 + divides : 0;
    operation->changes_digits |= operation->variables > 1;
    if (factor.count || greatest == 0)
        return;
    operation->growth *= greater(divides ? 1 / least : greatest, 1);
    operation->shrinkage *= lesser(divides ? 1 / greatest : greater(least, 0), 1);
    operation->changes_digits |= least != greatest || lowest_bit(greatest) != greatest;
}

bool typed_operand(TypedOperation *operation, const TermStack *stack, Sum operand, Error *error) {
    if (is_sum(operation))
        note_addend(operation, operand);
    else
        note_factor(operation, operand);
    operation->operands++;
    operation->inexact |= operand.constant.error != 0;
    operation->reach += operand.count ? reach_of(operation->type, stack, operand) : 0;
    return !operand.may_overflow || fail_range(operation->type, error);
}

// (1 + u)^n − 1, for the n operations that join the operands.
static double relative_rounding(const TypedOperation *operation) {
    double unit = ldexp(1, -float_precision(operation->type).digits);
    double total = 0;
    for (size_t i = 1; i < operation->roundings; i++)
        total = add_up(total, add_up(unit, multiply_up(total, unit)));
    return total;
}

static void widen(Inexact *number, double relative, double size) {
    number->error = add_up(number->error, multiply_up(relative, size));
}

static void widen_terms(TermStack *stack, Sum sum, double relative) {
    for (size_t k = sum.first; k < sum.first + sum.count; k++) {
        Inexact *coefficient = &stack->terms[k].coefficient;
        widen(coefficient, relative, inexact_greatest_size(*coefficient));
    }
}

static void round_sum(const TypedOperation *operation, TermStack *stack, Sum *sum) {
    int digits = float_precision(operation->type).digits;
    if (!sum->count && !operation->inexact && operation->size < ldexp(operation->grain, digits))
        return;
    double relative = relative_rounding(operation);
    widen_terms(stack, *sum, relative);
    widen(&sum->constant, relative, operation->size);
}

static void round_product(const TypedOperation *operation, TermStack *stack, Sum *product) {
    Inexact *constant = &product->constant;
    if (!product->count && constant->error == 0 &&
        typed_value(operation->type, constant->value) == constant->value)
        return;
    double relative = relative_rounding(operation);
    if (operation->changes_digits) {
        widen_terms(stack, *product, relative);
        widen(constant, relative, inexact_greatest_size(*constant));
    }
    if (!operation->changes_digits && operation->shrinkage == 1)
        return;
    // Each step can lose half of the least subnormal. The later factors scale that, and their
    // rounding at most doubles it.
    Precision precision = float_precision(operation->type);
    double subnormal = ldexp(1, precision.least_exponent - precision.digits);
    double steps = (double)(operation->roundings - 1);
    double growth =
        operation->growth * (operation->variables > 1 ? greater(operation->reach, 1) : 1);
    widen(constant, subnormal, steps * (operation->operands > 2 ? growth : 1));
}

// Whether a step before the last can overflow, or the constants alone can underflow.
static bool leaves_range_early(const TypedOperation *operation) {
    double normal = ldexp(1, float_precision(operation->type).least_exponent - 1);
    double slack = 1 + relative_rounding(operation);
    double peak = is_sum(operation) ? operation->reach + operation->size
                                    : greater(operation->reach, 1) * operation->growth;
    return operation->operands > 2 &&
           (slack > 2 || peak * slack > float_format(operation->type)->largest ||
            operation->shrinkage < normal * slack);
}

bool typed_finish(const TypedOperation *operation, TermStack *stack, Sum *result, Error *error) {
    if (operation->operands > 2 && operation->variables > (operation->symbol == '/' ? 1 : 2))
        return FAIL(
            error,
            "in %s the order of these products or quotients matters; nest them in pairs, or "
            "pass --real",
            float_type_name(operation->type));
    if (operation->roundings < 2)
        return true;
    if (is_sum(operation))
        round_sum(operation, stack, result);
    else
        round_product(operation, stack, result);
    // An overflow in the last step is harmless: infinity compares as the true value does.
    result->may_overflow =
        reach_of(operation->type, stack, *result) > float_format(operation->type)->largest;
    return !leaves_range_early(operation) || fail_range(operation->type, error);
}

bool typed_compare(FloatType type, Sum left, Sum right, Error *error) {
    return !left.may_overflow || !right.may_overflow || fail_range(type, error);
}
