// Cast and CastLike.
#include "frontend/onnx/jumps.h"
#include "frontend/onnx/operators.h"
#include "frontend/onnx/pins.h"

#include <string.h>

static bool cast_constant(Call *call, const Value *x, DataType type) {
    Number *numbers = NEW_SCRATCH(call, Number, x->size);
    TRY(numbers);
    for (size_t i = 0; i < x->size; i++)
        numbers[i] = value_number(x, i);
    return emit_folded(call, type, x->shape, numbers, 1, call->outputs);
}

static bool feeds_encoder(Call *call, bool *feeds) {
    const Onnx__GraphProto *graph = call->importer->model->graph;
    TRY(spend(call->importer, graph->n_node, sizeof(void *)));
    for (size_t n = 0; call->proto && n < graph->n_node; n++) {
        const OperatorRow *row = operator_find(or_empty(graph->node[n]->op_type));
        *feeds |= row && operator_encodes(row) && graph->node[n]->n_input &&
                  !strcmp(graph->node[n]->input[0], call->proto->output[0]);
    }
    return true;
}

// Towards zero.
static bool emit_truncation(Call *call, const Value *x, Value *result) {
    Value parts[2];
    for (int k = 0; k < 2; k++)
        TRY(emit_exact(call, k ? -1 : 1, x, 0, &parts[k]) &&
            emit_relu(call, &parts[k], &parts[k]) &&
            emit_stairs(call, &parts[k], ACTIVATION_FLOOR, &parts[k]));
    return emit_exact_sum(call, &parts[0], -1, &parts[1], result);
}

static bool cast_to_integer(Call *call, const Value *x, DataType type) {
    Value *y = call->outputs;
    Value zero = constant_value(x->type, (Shape){0}, &(double){0});
    *y = *x;
    if (type == TYPE_BOOL)
        return emit_equality(call, x, &zero, y) && emit_exact(call, -1, y, 1, y);
    TRY(pin_inputs(call, y, type));
    if (is_constant(y))
        return true;
    bool encoded = false;
    TRY(feeds_encoder(call, &encoded));
    if (type_is_float(x->type) && encoded && (type == TYPE_INT32 || type == TYPE_INT64)) {
        y->kind = VALUE_TRUNCATED;
        return true;
    }
    if (type_is_float(x->type))
        return emit_truncation(call, x, y) && emit_within_type(call, y, type);
    y->type = type;
    Range from = type_range(x->type);
    bool is_input = x->size && graph_owner(call->importer->graph, x->first)->kind == OP_INPUT;
    return (from.lower >= type_range(type).lower && from.upper <= type_range(type).upper) ||
           (is_input && type == TYPE_INT32) || emit_within_type(call, y, type);
}

// Inputs, categories and classes are held to whole numbers that a float32 has.
static bool may_pass_float(const Graph *graph, const Value *x) {
    TRY(!type_is_float(x->type) && type_width(x->type) > 2);
    for (size_t i = 0; i < x->size; i++) {
        OpKind kind = graph_owner(graph, value_element(x, i))->kind;
        if (kind != OP_INPUT && kind != OP_ENSEMBLE && kind != OP_LABEL)
            return true;
    }
    return false;
}

// A cast to float32 is one more rounding, which changes nothing over the reals. Rounding to fewer
// digits is a staircase of uneven steps.
static bool cast_variable(Call *call, const Value *x, DataType type) {
    if (!type_is_float(type))
        return cast_to_integer(call, x, type);
    if (type == TYPE_FLOAT16 && x->type != TYPE_FLOAT16 && call->importer->rounds_casts)
        return emit_rounding(call, x, type, call->outputs);
    if (type != TYPE_FLOAT && type != TYPE_DOUBLE && type_width(x->type) > 1)
        return REFUSE(call, "rounding to %s has no exact encoding; export the model in float32",
                      type_name(type));
    if (type == TYPE_FLOAT && x->type == TYPE_DOUBLE)
        return emit_rounding(call, x, type, call->outputs);
    call->outputs[0] = *x;
    if (type == TYPE_FLOAT && may_pass_float(call->importer->graph, x))
        TRY(emit_within(call, x, (Range){-LARGEST_WHOLE, LARGEST_WHOLE}, call->outputs));
    call->outputs[0].type = type;
    return true;
}

bool lower_cast(Call *call) {
    Value *x = call->inputs[0];
    const Value *like = optional_input(call, 1);
    DataType type = like ? like->type : type_from_code(attribute_integer(call, "to", 0));
    expect_shape(call, &x->shape);
    if (type == x->type)
        return lower_identity(call);
    if (type == TYPE_UNSUPPORTED)
        return REFUSE(call, "it casts to %s", type_name(type));
    if (is_constant(x) && type_is_float(x->type) && type_is_float(type))
        return cast_constant(call, x, type);
    if (is_constant(x)) {
        double *numbers = NEW_FOR_VALUE(call, double, x->size);
        TRY(numbers);
        for (size_t i = 0; i < x->size; i++)
            numbers[i] = x->numbers[i];
        return emit_constant(call, type, x->shape, numbers, call->outputs);
    }
    if (x->kind == VALUE_VARIABLE) {
        TRY(cast_variable(call, x, type));
        call->outputs->is_mask = x->is_mask || x->type == TYPE_BOOL;
        return true;
    }
    call->outputs[0] = *x; // a comparison, which stays one for a product to use as a mask
    call->outputs[0].type = type;
    return true;
}
