#include "frontend/onnx/jumps.h"

#include "ir/units/unit.h"

bool emit_exact_sum(Call *call, const Value *a, double weight, const Value *b, Value *result) {
    Shape shape = a->shape;
    Rows rows;
    TRY(shape_broadcast(&shape, &b->shape, call->error) && rows_begin(call, shape, 2, &rows));
    rows.selects = true;
    Walk in_a = walk_broadcast(&a->shape, &shape);
    Walk in_b = walk_broadcast(&b->shape, &shape);
    for (size_t i = 0; i < rows.size; i++) {
        rows_add(&rows, 1, a, walk_next(&in_a));
        rows_add(&rows, weight, b, walk_next(&in_b));
        rows_next(&rows, 0);
    }
    return rows_finish(call, &rows, TYPE_DOUBLE, result);
}

bool emit_exact(Call *call, double scale, const Value *x, double shift, Value *result) {
    DataType type = x->type;
    Value constant = constant_value(TYPE_DOUBLE, (Shape){0}, &shift);
    TRY(emit_exact_sum(call, &constant, scale, x, result));
    result->type = type;
    return true;
}

// A constant takes the side that the model's types give it.
bool emit_stairs(Call *call, const Value *x, ActivationKind kind, Value *result) {
    Activation activation = {.kind = kind};
    if (!is_constant(x))
        return emit_activation(call, x, activation, result);
    double *numbers = NEW_FOR_VALUE(call, double, x->size);
    TRY(numbers);
    for (size_t i = 0; i < x->size; i++)
        numbers[i] = unit_of(&activation)->value(&activation, i, x->numbers[i]);
    return emit_constant(call, x->type, x->shape, numbers, result);
}

bool emit_within(Call *call, const Value *x, Range range, Value *result) {
    return emit_activation(
        call, x, (Activation){.kind = ACTIVATION_WITHIN, .low = range.lower, .high = range.upper},
        result);
}

bool emit_within_type(Call *call, Value *x, DataType type) {
    x->type = type;
    return emit_within(call, x, type_range(type), x);
}

static bool are_same(const Value *a, const Value *b) {
    TRY(a->kind == b->kind && shape_equal(&a->shape, &b->shape) && !a->folded && !b->folded);
    for (size_t i = 0; i < a->size; i++)
        TRY(is_constant(a) ? a->numbers[i] == b->numbers[i]
                           : value_element(a, i) == value_element(b, i));
    return true;
}

// Nothing is less than −∞ or more than ∞, and any finite stand-in would be wrong in some region.
static bool check_finite(Call *call, const Value *value) {
    for (size_t i = 0; is_constant(value) && i < value->size; i++)
        if (!isfinite(value->numbers[i]))
            return REFUSE(call, "it compares with, or chooses, an infinite constant");
    return true;
}

// A constant's value outlives the call only if it is copied.
static bool remember(Call *call, const Value *value, Value *kept) {
    *kept = *value;
    if (is_constant(value))
        kept->numbers = COPY(&call->importer->values, double, value->numbers, value->size);
    return arena_ok(&call->importer->values, call->error);
}

// a − b or, if `swapped`, b − a. Its sign is exact, as a comparison is.
static bool emit_difference(Call *call, const Value *a, const Value *b, Value *result,
                            bool *swapped) {
    Importer *importer = call->importer;
    TRY(check_finite(call, a) && check_finite(call, b));
    *swapped = is_constant(a) || (!is_constant(b) && value_element(b, 0) < value_element(a, 0));
    const Value *first = *swapped ? b : a;
    const Value *second = *swapped ? a : b;
    for (size_t k = 0; k < importer->difference_count && k < REMEMBERED_DIFFERENCES; k++) {
        const Difference *known = &importer->differences[k];
        *result = known->difference;
        if (are_same(&known->a, first) && are_same(&known->b, second))
            return true;
    }
    Difference *made =
        &importer->differences[importer->difference_count++ % REMEMBERED_DIFFERENCES];
    TRY(remember(call, first, &made->a) && remember(call, second, &made->b) &&
        emit_exact_sum(call, first, -1, second, result) && emit_run(call, result, &(Element){0}));
    made->difference = *result;
    return true;
}

// b > a is the opposite of a ≥ b.
bool emit_comparison(Call *call, Value *value) {
    if (value->kind != VALUE_COMPARISON)
        return true;
    Value step;
    bool swapped = false;
    TRY(emit_difference(call, value->greater, value->lesser, &step, &swapped) &&
        emit_stairs(call, &step, value->strict != swapped ? ACTIVATION_ABOVE : ACTIVATION_STEP,
                    &step) &&
        (!swapped || emit_exact(call, -1, &step, 1, &step)));
    step.type = value->type;
    *value = step;
    return true;
}

bool emit_equality(Call *call, const Value *a, const Value *b, Value *result) {
    Value difference;
    Value reached;
    Value passed;
    TRY(emit_difference(call, a, b, &difference, &(bool){0}) &&
        emit_stairs(call, &difference, ACTIVATION_STEP, &reached) &&
        emit_stairs(call, &difference, ACTIVATION_ABOVE, &passed) &&
        emit_exact_sum(call, &reached, -1, &passed, result));
    result->type = TYPE_BOOL;
    return true;
}

bool emit_select(Call *call, const Value *condition, const Value *a, const Value *b,
                 Value *result) {
    Value operands[] = {*condition, *a, *b};
    for (int k = 0; k < 3; k++)
        TRY(check_finite(call, &operands[k]));
    Shape shape;
    const Element *elements = NULL;
    TRY(emit_operands(call, operands, 3, &shape, &elements));
    return emit_node(call, (Node){.kind = OP_SELECT, .shape = shape, .select = {elements}}, a->type,
                     result);
}
