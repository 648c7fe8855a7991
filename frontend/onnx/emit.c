#include "frontend/onnx/emit.h"

#include "frontend/onnx/smooth.h"
#include "ir/operator.h"

#include <math.h>

bool emit_node(Call *call, Node node, DataType type, Value *result) {
    Graph *graph = call->importer->graph;
    TRY(check_shape(&node.shape, call->error));
    node.size = shape_size(&node.shape);
    if (!node.size)
        return FAIL(call->error, "the shape %s has no elements", shape_text(&node.shape).text);
    if (!node_operator(&node)->well_formed(&node))
        return FAIL(call->error, "it has a weight that is infinite or NaN");
    node.name = arena_format(&graph->arena, "%.1000s", call->name);
    node.origin = arena_format(&graph->arena, "%.100s", call->op);
    TRY(arena_ok(&graph->arena, call->error) && graph_add(graph, &node, call->error));
    *result = variable_value(type, &node);
    return true;
}

bool emit_run(Call *call, Value *value, Element *first) {
    Value run = *value;
    if (is_constant(value) || value->elements) {
        Rows rows;
        TRY(rows_begin(call, value->shape, 1, &rows));
        for (size_t i = 0; i < value->size; i++)
            rows_copy(&rows, value, i);
        TRY(rows_emit(call, &rows, value->type, &run));
        if (!is_constant(value))
            *value = run; // later readers share the copy
    }
    *first = run.first;
    return true;
}

bool emit_operands(Call *call, Value *operands, size_t count, Shape *shape,
                   const Element **listed) {
    *shape = (Shape){0};
    for (size_t k = 0; k < count; k++) {
        TRY(shape_broadcast(shape, &operands[k].shape, call->error));
        if (!is_constant(&operands[k]))
            continue;
        Value run = {VALUE_VARIABLE, .shape = operands[k].shape};
        TRY(emit_run(call, &operands[k], &run.first));
        operands[k] = run;
    }
    TRY(check_shape(shape, call->error));
    size_t size = shape_size(shape);
    Element *elements = NEW_FOR_GRAPH(call, Element, count * size);
    TRY(elements);
    for (size_t k = 0; k < count; k++) {
        Walk walk = walk_broadcast(&operands[k].shape, shape);
        for (size_t i = 0; i < size; i++)
            elements[count * i + k] = value_element(&operands[k], walk_next(&walk));
    }
    *listed = elements;
    return true;
}

bool emit_walk(Call *call, const Value *x, Walk walk, Shape shape, Value *result) {
    TRY(check_shape(&shape, call->error));
    if (is_constant(x)) { // may be a layer's weights, for which rows would be wasteful
        size_t size = shape_size(&shape);
        double *numbers = NEW_FOR_VALUE(call, double, size);
        Number *folded = NEW_FOR_VALUE(call, Number, x->folded ? size : 0);
        TRY(numbers && folded);
        for (size_t i = 0; i < size; i++) {
            size_t index = walk_next(&walk);
            numbers[i] = x->numbers[index];
            if (x->folded)
                folded[i] = x->folded[index];
        }
        folded = x->folded ? folded : NULL;
        *result = constant_value(x->type, shape, numbers);
        result->folded = folded;
        return true;
    }
    Rows rows;
    TRY(rows_begin(call, shape, 1, &rows));
    for (size_t i = 0; i < rows.size; i++)
        rows_copy(&rows, x, walk_next(&walk));
    return rows_finish(call, &rows, x->type, result);
}

bool emit_transpose(Call *call, const Value *x, const int order[MAX_RANK], Value *result) {
    Shape shape = x->shape;
    Walk walk = {0};
    for (int axis = 0; axis < shape.rank; axis++) {
        shape.dims[axis] = x->shape.dims[order[axis]];
        walk_add(&walk, shape.dims[axis], shape_stride(&x->shape, order[axis]));
    }
    return emit_walk(call, x, walk, shape, result);
}

bool emit_scaled(Call *call, double scale, const Value *x, double shift, Value *result) {
    if (scale == 1 && shift == 0) {
        *result = *x;
        return true;
    }
    Rows rows;
    TRY(rows_begin(call, x->shape, 1, &rows));
    for (size_t i = 0; i < rows.size; i++) {
        rows_add(&rows, scale, x, i);
        rows_next(&rows, shift);
    }
    return rows_finish(call, &rows, x->type, result);
}

bool emit_sum(Call *call, const Value *a, double weight, const Value *b, Value *result) {
    Shape shape = a->shape;
    Rows rows;
    TRY(shape_broadcast(&shape, &b->shape, call->error) &&
        rows_begin(call, shape, (size_t)!is_constant(a) + !is_constant(b), &rows));
    Walk in_a = walk_broadcast(&a->shape, &shape);
    Walk in_b = walk_broadcast(&b->shape, &shape);
    for (size_t i = 0; i < rows.size; i++) {
        rows_add(&rows, 1, a, walk_next(&in_a));
        rows_add(&rows, weight, b, walk_next(&in_b));
        rows_next(&rows, 0);
    }
    return rows_finish(call, &rows, a->type, result);
}

bool emit_product(Call *call, const Value *a, const Value *b, Value *result) {
    Shape shape = a->shape;
    TRY(shape_broadcast(&shape, &b->shape, call->error));
    const Value *factor = is_constant(b) ? b : a;
    const Value *x = is_constant(b) ? a : b;
    if (!is_constant(factor))
        return emit_varying_product(call, a, b, false, result);
    Rows rows;
    TRY(rows_begin(call, shape, !is_constant(x), &rows));
    Walk in_factor = walk_broadcast(&factor->shape, &shape);
    Walk in_x = walk_broadcast(&x->shape, &shape);
    for (size_t i = 0; i < rows.size; i++) {
        rows_add_scaled(&rows, value_number(factor, walk_next(&in_factor)), x, walk_next(&in_x));
        rows_next(&rows, 0);
    }
    return rows_finish(call, &rows, x->type, result);
}

bool emit_rounding(Call *call, const Value *x, DataType type, Value *result) {
    Rows rows;
    TRY(rows_begin(call, x->shape, 1, &rows));
    for (size_t i = 0; i < rows.size; i++)
        rows_copy(&rows, x, i);
    rows.rounding.run.products = 2; // since a copy with one is taken to be exact
    return rows_finish(call, &rows, type, result);
}

// A maximum or an activation moves no further than its operands do, times its slope.
static double folded_error(const Node *node, const Value *x, size_t index) {
    double error = 0;
    if (node->kind == OP_MAX) {
        for (uint32_t k = node->max.starts[index]; k < node->max.starts[index + 1]; k++)
            error = greater(value_number(x, node->max.candidates[k]).real.error, error);
        return error;
    }
    Inexact operand = value_number(x, index).real;
    if (node->activation.kind != ACTIVATION_LEAKY || operand.value >= operand.error)
        return operand.error;
    Inexact slope = stored_weight(&node->rounding.stored, node->activation.slopes[index]);
    return greater(inexact_multiply(slope, operand).error, operand.error);
}

// Folds a nonlinear node with the IR's own evaluation. The node reads `x` as elements from 0.
static bool fold_node(Call *call, Node node, const Value *x, Value *result) {
    node.first = (Element)x->size;
    node.size = shape_size(&node.shape);
    double *run = NEW_SCRATCH(call, double, x->size + node.size);
    double *real = NEW_SCRATCH(call, double, x->size + node.size);
    Number *numbers = NEW_SCRATCH(call, Number, node.size);
    TRY(run && real && numbers);
    for (size_t i = 0; i < x->size; i++) {
        run[i] = x->numbers[i];
        real[i] = value_number(x, i).real.value;
    }
    node_operator(&node)->evaluate(&node, run);
    node_operator(&node)->evaluate(&node, real);
    for (size_t i = 0, at = node.first; i < node.size; i++, at++)
        numbers[i] = (Number){run[at], {real[at], folded_error(&node, x, i)}, fabs(real[at])};
    return emit_folded(call, x->type, node.shape, numbers, node.rounding.run.products, result);
}

static bool emit_rounded_activation(Call *call, const Value *x, Activation activation,
                                    Rounding rounding, Value *result) {
    Node node = {
        .kind = OP_ACTIVATION, .shape = x->shape, .rounding = rounding, .activation = activation};
    if (is_constant(x))
        return fold_node(call, node, x, result);
    Value source = *x;
    return emit_run(call, &source, &node.activation.source) &&
           emit_node(call, node, x->type, result);
}

bool emit_activation(Call *call, const Value *x, Activation activation, Value *result) {
    return emit_rounded_activation(call, x, activation, (Rounding){0}, result);
}

bool emit_relu(Call *call, const Value *x, Value *result) {
    return emit_activation(call, x, (Activation){.kind = ACTIVATION_RELU}, result);
}

bool emit_leaky(Call *call, const Value *x, const Value *slopes, Value *result) {
    TRY(check_broadcasts_to(&slopes->shape, &x->shape, call->error));
    if (slopes->size == 1 && slopes->numbers[0] == 0 && !slopes->folded)
        return emit_relu(call, x, result);
    double *each = NEW_FOR_GRAPH(call, double, x->size);
    TRY(each);
    Walk walk = walk_broadcast(&slopes->shape, &x->shape);
    Rounding rounding = {0};
    for (size_t i = 0; i < x->size; i++) {
        each[i] = coefficient_of(call->importer, value_number(slopes, walk_next(&walk)),
                                 &rounding.stored);
        if (fabs(each[i]) != 1) // the slope is rounded to the type, and so is the product
            rounding.run = (RunError){type_format(x->type), .products = 2};
    }
    return emit_rounded_activation(call, x, (Activation){.kind = ACTIVATION_LEAKY, .slopes = each},
                                   rounding, result);
}

bool emit_abs(Call *call, const Value *x, Value *result) {
    Value slope = constant_value(x->type, (Shape){0}, &(double){-1});
    return emit_leaky(call, x, &slope, result);
}

bool emit_extremum(Call *call, const Value *x, double sign, Shape shape, Value *result) {
    size_t size = shape_size(&shape);
    if (size == x->size) {
        *result = *x;
        result->shape = shape;
        return true;
    }
    if (!x->size)
        return REFUSE(call, "the extremum of no elements is infinite");
    DataType type = x->type;
    Value operand = *x;
    operand.type = TYPE_DOUBLE; // an unsigned constant could not be negated
    TRY(emit_scaled(call, sign, &operand, 0, &operand));
    uint32_t *starts = NEW_FOR_GRAPH(call, uint32_t, size + 1);
    Element *candidates = NEW_FOR_GRAPH(call, Element, operand.size);
    TRY(starts && candidates);
    for (size_t i = 0; i <= size; i++)
        starts[i] = (uint32_t)(i * (operand.size / size));
    for (size_t k = 0; k < operand.size; k++)
        candidates[k] = is_constant(&operand) ? (Element)k : value_element(&operand, k);
    Node node = {.kind = OP_MAX, .shape = shape, .max = {starts, candidates, NULL, 0}};
    TRY(is_constant(&operand) ? fold_node(call, node, &operand, result)
                              : emit_node(call, node, operand.type, result));
    TRY(emit_scaled(call, sign, result, 0, result));
    result->type = type;
    return true;
}
