#include "frontend/onnx/smooth.h"

#include "frontend/onnx/constants.h"
#include "frontend/onnx/emit.h"
#include "frontend/onnx/operators.h"
#include "frontend/onnx/spellings.h"
#include "ir/product.h"

bool emit_rounded_curve(Call *call, const Value *x, Curve curve, unsigned roundings,
                        Value *result) {
    if (is_constant(x))
        return fold_curve(call, x, &curve, roundings, result);
    Node node = {.kind = OP_CURVE,
                 .shape = x->shape,
                 .rounding.run = {type_format(x->type), .products = roundings},
                 .curve = curve};
    Value source = *x;
    return emit_run(call, &source, &node.curve.source) && emit_node(call, node, x->type, result);
}

bool emit_curve(Call *call, const Value *x, CurveKind kind, Value *result) {
    Curve curve = {.kind = kind};
    bool arithmetic = curve_row(&curve)->accuracy == ACCURATE_RELATIVELY;
    unsigned roundings = kind == CURVE_SQUARE ? 1 : QUOTIENT_ROUNDINGS;
    return emit_rounded_curve(call, x, curve, arithmetic ? roundings : LIBRARY_ROUNDINGS, result);
}

bool emit_products(Call *call, Product product, Shape shape, DataType type, Value *result) {
    if (!type_is_float(type))
        return REFUSE(call, "it multiplies integers that both vary; Cast them to float32 first");
    Node node = {
        .kind = OP_PRODUCT,
        .shape = shape,
        .rounding.run = {type_format(type), .products = product.divides ? QUOTIENT_ROUNDINGS : 1},
        .product = product};
    return emit_node(call, node, type, result);
}

bool emit_varying_product(Call *call, const Value *a, const Value *b, bool divides, Value *result) {
    Shape shape;
    Product product = {.terms = 1, .divides = divides};
    DataType type = a->type;
    TRY(emit_operands(call, (Value[]){*a, *b}, 2, &shape, &product.operands));
    expect_shape(call, &shape);
    bool spelled = false;
    if (!divides && type_is_float(type))
        TRY(emit_spelled_curve(call, product.operands, shape, type, &spelled, result));
    return spelled || emit_products(call, product, shape, type, result);
}
