// Comparisons, and the choices that rest on them.
#include "frontend/onnx/continuity.h"
#include "frontend/onnx/jumps.h"
#include "frontend/onnx/operators.h"
#include "frontend/onnx/padded.h"

bool lower_comparison(Call *call) {
    if (is_constant(call->inputs[0]) && is_constant(call->inputs[1]))
        return lower_fold(call);
    bool less = call->variant == FOLD_LESS || call->variant == FOLD_LESS_OR_EQUAL;
    Shape shape = call->inputs[0]->shape;
    TRY(shape_broadcast(&shape, &call->inputs[1]->shape, call->error));
    call->outputs[0] =
        comparison_value(call->inputs[less], call->inputs[!less],
                         call->variant == FOLD_GREATER || call->variant == FOLD_LESS, shape);
    return true;
}

bool lower_not(Call *call) {
    const Value *x = call->inputs[0];
    if (x->kind != VALUE_COMPARISON)
        return is_constant(x) ? lower_fold(call) : emit_exact(call, -1, x, 1, call->outputs);
    call->outputs[0] = *x;
    call->outputs[0].greater = x->lesser;
    call->outputs[0].lesser = x->greater;
    call->outputs[0].strict = !x->strict;
    return true;
}

// Whether the comparison is with a distant threshold, on whose side values usually lie.
static bool usually_holds(const Value *condition, size_t in_greater, size_t in_lesser) {
    if (is_constant(condition->greater))
        return condition->greater->numbers[in_greater] > DISTANT_BOUND;
    return is_constant(condition->lesser) && condition->lesser->numbers[in_lesser] < -DISTANT_BOUND;
}

// relu(d), or relu(−d) where the comparison usually holds.
static bool emit_hinge(Call *call, const Value *condition, Value *hinge) {
    Walk in_greater = walk_broadcast(&condition->greater->shape, &condition->shape);
    Walk in_lesser = walk_broadcast(&condition->lesser->shape, &condition->shape);
    Rows rows;
    TRY(rows_begin(call, condition->shape, 2, &rows));
    rows.selects = true;
    for (size_t i = 0; i < rows.size; i++) {
        size_t greater = walk_next(&in_greater);
        size_t lesser = walk_next(&in_lesser);
        double side = usually_holds(condition, greater, lesser) ? -1 : 1;
        rows_add(&rows, side, condition->greater, greater);
        rows_add(&rows, -side, condition->lesser, lesser);
        rows_next(&rows, 0);
    }
    return rows_finish(call, &rows, TYPE_DOUBLE, hinge) && emit_relu(call, hinge, hinge);
}

static bool switch_continuously(Call *call, Value *const inputs[3], Shape shape) {
    const Value *condition = inputs[0];
    const Value *operands[] = {condition->greater, condition->lesser, inputs[1], inputs[2]};
    Value hinge;
    Rows rows;
    TRY(emit_hinge(call, condition, &hinge) && rows_begin(call, shape, 2 + MOST_KEPT, &rows));
    rows.selects = true;
    Walk in_hinge = walk_broadcast(&hinge.shape, &shape);
    Walk walks[4];
    for (size_t k = 0; k < 4; k++)
        walks[k] = walk_broadcast(&operands[k]->shape, &shape);
    for (size_t i = 0; i < rows.size; i++) {
        size_t at[4];
        for (size_t k = 0; k < 4; k++)
            at[k] = walk_next(&walks[k]);
        bool mirrored = usually_holds(condition, at[0], at[1]);
        Operand sides[4];
        for (size_t k = 0; k < 4; k++)
            sides[k ^ mirrored] = (Operand){operands[k], at[k]};
        Continuity proof;
        TRY(prove_continuous(call, sides, &proof));
        bool taken =
            proof.decided && (condition->strict != mirrored ? proof.test > 0 : proof.test >= 0);
        const Operand *base = &sides[taken ? 2 : 3];
        rows_add(&rows, 1, base->value, base->index);
        rows_add(&rows, proof.multiple, &hinge, walk_next(&in_hinge));
        for (size_t k = 0; k < proof.kept_count; k++) {
            Inexact weight = proof.weights[k];
            rows_add_scaled(&rows, (Number){weight.value, weight, fabs(weight.value)},
                            &(Value){.kind = VALUE_VARIABLE}, proof.kept[k]);
        }
        rows_add_constant(&rows, (Number){.real.error = proof.constant_doubt});
        rows_next(&rows, 0);
    }
    return rows_finish(call, &rows, inputs[1]->type, call->outputs);
}

static bool choose(Call *call, Value *const inputs[3]) {
    const Value *condition = inputs[0];
    Shape shape = {0};
    for (size_t k = 0; k < 3; k++)
        TRY(shape_broadcast(&shape, &inputs[k]->shape, call->error));
    expect_shape(call, &shape);
    if (condition->kind == VALUE_COMPARISON) {
        // A choice that does not jump needs only a ReLU.
        if (switch_continuously(call, inputs, shape))
            return true;
        TRY(call->refused);
        call->refused = false;
    }
    if (!is_constant(condition)) {
        Value step = *condition;
        return emit_comparison(call, &step) &&
               emit_select(call, &step, inputs[1], inputs[2], call->outputs);
    }
    Rows rows;
    TRY(rows_begin(call, shape, 1, &rows));
    Walk walks[3];
    for (size_t k = 0; k < 3; k++)
        walks[k] = walk_broadcast(&inputs[k]->shape, &shape);
    for (size_t i = 0; i < rows.size; i++) {
        size_t at[] = {walk_next(&walks[0]), walk_next(&walks[1]), walk_next(&walks[2])};
        size_t branch = condition->numbers[at[0]] != 0 ? 1 : 2;
        rows_copy(&rows, inputs[branch], at[branch]);
    }
    return rows_finish(call, &rows, inputs[1]->type, call->outputs);
}

bool lower_where(Call *call) {
    if (call->inputs[0]->type != TYPE_BOOL)
        return FAIL(call->error, "its condition is not of type bool");
    Value **inputs = call->inputs;
    if (!is_constant(inputs[0]) || (is_constant(inputs[1]) && is_constant(inputs[2])) ||
        (!has_padding(inputs[1]) && !has_padding(inputs[2])))
        return choose(call, inputs);
    Value taken[PADDED_PARTS];
    Value other[PADDED_PARTS];
    TRY(padded_split(call, inputs[1], taken) && padded_split(call, inputs[2], other));
    for (int part = 0; part < PADDED_PARTS; part++) {
        TRY(choose(call, (Value *[]){inputs[0], &taken[part], &other[part]}));
        taken[part] = call->outputs[0];
    }
    return padded_join(call, taken, call->outputs);
}

bool lower_masking(Call *call) {
    size_t mask = !is_mask(call->inputs[0]);
    Value x = *call->inputs[!mask];
    Value zero = constant_value(x.type, (Shape){0}, &(double){0});
    return emit_comparison(call, &x) && choose(call, (Value *[]){call->inputs[mask], &x, &zero});
}

bool lower_thresholded_relu(Call *call) {
    const Value *x = call->inputs[0];
    double threshold = attribute_real(call, "alpha", 1);
    if (threshold == 0)
        return lower_relu(call);
    Value limit = constant_value(x->type, (Shape){0}, &threshold);
    Value zero = constant_value(x->type, (Shape){0}, &(double){0});
    Value above = comparison_value(x, &limit, true, x->shape);
    return emit_comparison(call, &above) && emit_select(call, &above, x, &zero, call->outputs);
}
