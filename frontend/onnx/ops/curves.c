// Elementwise smooth operators.
#include "frontend/onnx/emit.h"
#include "frontend/onnx/operators.h"
#include "frontend/onnx/rows.h"
#include "frontend/onnx/shapes.h"
#include "frontend/onnx/smooth.h"

// Each takes a node of its own.
enum { MOST_EXPONENTS = 64 };
// Of a curve that a runtime makes from a library function and a few products.
enum { COMPOSED_ROUNDINGS = 2 * LIBRARY_ROUNDINGS };

bool lower_curve(Call *call) {
    return emit_curve(call, call->inputs[0], (CurveKind)call->variant, call->outputs);
}

bool lower_elu(Call *call) {
    bool scaled = call->variant;
    Curve curve = {.kind = CURVE_ELU,
                   .a = attribute_real(call, "alpha", scaled ? 1.67326319217681884765625 : 1),
                   .b = attribute_real(call, "gamma", scaled ? 1.05070102214813232421875 : 1)};
    double sign = curve.b < 0 ? -1 : curve.b > 0;
    curve.b = sign == 0 ? 1 : fabs(curve.b);
    return emit_rounded_curve(call, call->inputs[0], curve, LIBRARY_ROUNDINGS, call->outputs) &&
           emit_scaled(call, sign, call->outputs, 0, call->outputs);
}

bool lower_gelu(Call *call) {
    static const char *const FORMS[] = {"none", "tanh", NULL};
    int by_tanh = 0;
    expect_shape(call, &call->inputs[0]->shape);
    TRY(attribute_choice(call, "approximate", FORMS, &by_tanh));
    Curve curve = by_tanh ? (Curve){.kind = CURVE_GELU_TANH, .a = GELU_LINEAR, .b = GELU_CUBIC}
                          : (Curve){.kind = CURVE_GELU};
    return emit_rounded_curve(call, call->inputs[0], curve,
                              roundings_with_constants(call->inputs[0]->type, COMPOSED_ROUNDINGS),
                              call->outputs);
}

bool lower_hard_swish(Call *call) {
    const Value *x = call->inputs[0];
    return emit_rounded_curve(call, x, (Curve){.kind = CURVE_HARD_SWISH},
                              roundings_with_constants(x->type, LIBRARY_ROUNDINGS), call->outputs);
}

bool lower_swish(Call *call) {
    Value gate;
    return emit_scaled(call, attribute_real(call, "alpha", 1), call->inputs[0], 0, &gate) &&
           emit_curve(call, &gate, CURVE_SIGMOID, &gate) &&
           emit_product(call, call->inputs[0], &gate, call->outputs);
}

static bool emit_power(Call *call, const Value *x, double exponent, Value *result) {
    if (exponent == 0 || exponent == 1)
        return emit_scaled(call, exponent, x, 1 - exponent, result);
    if (exponent == 2)
        return emit_rounded_curve(call, x, (Curve){.kind = CURVE_SQUARE}, 2, result);
    return emit_rounded_curve(call, x, (Curve){.kind = CURVE_POWER, .a = exponent},
                              LIBRARY_ROUNDINGS, result);
}

// The elements that share an exponent.
typedef struct {
    double exponent;
    size_t count;
    Value powers;
} PowerGroup;

static bool raise_group(Call *call, const Value *x, const Value *exponents, PowerGroup *group) {
    Rows rows;
    TRY(rows_begin(call, shape_vector(group->count), 1, &rows));
    for (size_t i = 0; i < x->size; i++)
        if (exponents->numbers[i] == group->exponent)
            rows_copy(&rows, x, i);
    group->count = 0;
    return rows_finish(call, &rows, x->type, &group->powers) &&
           emit_power(call, &group->powers, group->exponent, &group->powers);
}

static PowerGroup *find_group(PowerGroup *groups, size_t count, double exponent) {
    PowerGroup *group = groups;
    while (group < groups + count && group->exponent != exponent)
        group++;
    return group;
}

static bool raise_to_constants(Call *call, const Value *x, const Value *exponents) {
    PowerGroup groups[MOST_EXPONENTS] = {0};
    size_t count = 0;
    for (size_t i = 0; i < x->size; i++) {
        PowerGroup *group = find_group(groups, count, exponents->numbers[i]);
        if (group == groups + MOST_EXPONENTS)
            return REFUSE(call, "it has more than %d different exponents", MOST_EXPONENTS);
        count += group == groups + count;
        *group = (PowerGroup){exponents->numbers[i], .count = group->count + 1};
    }
    if (count == 1)
        return emit_power(call, x, groups->exponent, call->outputs);
    for (size_t g = 0; g < count; g++)
        TRY(raise_group(call, x, exponents, &groups[g]));
    Rows rows;
    TRY(rows_begin(call, x->shape, 1, &rows));
    for (size_t i = 0; i < x->size; i++) {
        PowerGroup *group = find_group(groups, count, exponents->numbers[i]);
        rows_copy(&rows, &group->powers, group->count++);
    }
    return rows_finish(call, &rows, x->type, call->outputs);
}

bool lower_pow(Call *call) {
    Value x = *call->inputs[0];
    Value exponents = *call->inputs[1];
    if (is_constant(&x) && is_constant(&exponents))
        return lower_fold(call);
    Shape shape = x.shape;
    TRY(shape_broadcast(&shape, &exponents.shape, call->error));
    expect_shape(call, &shape);
    // An exponent that varies, or has been rounded, needs a positive base.
    if (!is_constant(&exponents) || exponents.folded) {
        if (!type_is_float(x.type))
            return REFUSE(call, "its base is an integer; Cast it to float32 first");
        return emit_curve(call, &x, CURVE_LOG, &x) && emit_product(call, &x, &exponents, &x) &&
               emit_curve(call, &x, CURVE_EXP, call->outputs);
    }
    return emit_walk(call, &x, walk_broadcast(&x.shape, &shape), shape, &x) &&
           emit_walk(call, &exponents, walk_broadcast(&exponents.shape, &shape), shape,
                     &exponents) &&
           raise_to_constants(call, &x, &exponents);
}
