// Operators that jump: staircases, logic, and the place of an extremum.
#include "frontend/onnx/classes.h"
#include "frontend/onnx/jumps.h"
#include "frontend/onnx/operators.h"

// Steps take the square of this in candidates. More classes are a classifier's label.
enum { MOST_RANKED = 256 };

bool lower_staircase(Call *call) {
    const Value *x = call->inputs[0];
    Value *y = call->outputs;
    if (is_constant(x))
        return lower_fold(call);
    if (call->variant == FOLD_CEIL)
        return emit_exact(call, -1, x, 0, y) && emit_stairs(call, y, ACTIVATION_FLOOR, y) &&
               emit_exact(call, -1, y, 0, y);
    return emit_stairs(call, x,
                       call->variant == FOLD_SIGN    ? ACTIVATION_SIGN
                       : call->variant == FOLD_FLOOR ? ACTIVATION_FLOOR
                                                     : ACTIVATION_ROUND,
                       y);
}

static bool emit_at_least(Call *call, const Value *sum, double count, Value *result) {
    return emit_exact(call, 1, sum, 0.5 - count, result) &&
           emit_stairs(call, result, ACTIVATION_STEP, result);
}

bool lower_logic(Call *call) {
    const Value *a = call->inputs[0];
    const Value *b = call->inputs[1];
    Value *y = call->outputs;
    if (is_constant(a) && is_constant(b))
        return lower_fold(call);
    if (call->variant == FOLD_EQUAL)
        return emit_equality(call, a, b, y);
    if (a->type != TYPE_BOOL || b->type != TYPE_BOOL)
        return FAIL(call->error, "its operands are not both of type bool");
    Value sum;
    TRY(emit_exact_sum(call, a, 1, b, &sum) &&
        emit_at_least(call, &sum, call->variant == FOLD_OR ? 1 : 2, y) &&
        (call->variant != FOLD_XOR || emit_exact_sum(call, &sum, -2, y, y)));
    y->type = TYPE_BOOL;
    return true;
}

// For each place but the first of every row, the greatest value before it.
static bool emit_leaders(Call *call, const Value *x, size_t length, Shape shape, Value *result) {
    size_t rows = x->size / length;
    uint32_t *starts = NEW_FOR_GRAPH(call, uint32_t, x->size - rows + 1);
    Element *candidates = NEW_FOR_GRAPH(call, Element, x->size * (length - 1) / 2);
    TRY(starts && candidates);
    uint32_t count = 0;
    for (size_t i = 0, group = 0; i < x->size; i++) {
        for (size_t k = i - i % length; k < i; k++)
            candidates[count++] = value_element(x, k);
        group += i % length > 0;
        starts[group] = count;
    }
    return emit_node(call,
                     (Node){.kind = OP_MAX, .shape = shape, .max = {starts, candidates, NULL, 0}},
                     x->type, result);
}

// The last place that beats all before it. Whichever side each tie is given, that is a place of
// the maximum.
static bool emit_place(Call *call, const Value *x, size_t length, bool last, Value *result) {
    int64_t rows = (int64_t)(x->size / length);
    Shape shape = {2, {rows, (int64_t)length - 1}};
    Rows later;
    Value challengers;
    Value leaders;
    double *places = NEW_FOR_VALUE(call, double, length);
    TRY(places && rows_begin(call, shape, 1, &later));
    for (size_t i = 0; i < x->size; i++) {
        places[i % length] = (double)(i % length);
        if (i % length)
            rows_copy(&later, x, i);
    }
    TRY(rows_finish(call, &later, x->type, &challengers) &&
        emit_leaders(call, x, length, shape, &leaders));
    Value wins = comparison_value(&challengers, &leaders, !last, shape);
    Value place = constant_value(TYPE_DOUBLE, shape_vector(length - 1), places + 1);
    Value zero = constant_value(TYPE_DOUBLE, (Shape){0}, places);
    return emit_comparison(call, &wins) && emit_select(call, &wins, &place, &zero, result) &&
           emit_extremum(call, result, 1, shape_vector((size_t)rows), result);
}

static bool fold_place(Call *call, const Value *x, size_t length, bool last, Value *result) {
    double *places = NEW_FOR_VALUE(call, double, x->size / length);
    TRY(places);
    for (size_t i = 0; is_constant(x) && i < x->size; i++) {
        double best = x->numbers[i - i % length + (size_t)places[i / length]];
        if (x->numbers[i] > best || (last && x->numbers[i] == best))
            places[i / length] = (double)(i % length);
    }
    return emit_constant(call, TYPE_INT64, shape_vector(x->size / length), places, result);
}

static bool emit_class(Call *call, Value *x, size_t length, bool last, Value *result) {
    if (last || call->variant < 0 || call->importer->layers_waiting)
        return REFUSE(call,
                      "of probabilities, or of more than %d values, only a final ArgMax that takes "
                      "the first of a tie is read",
                      MOST_RANKED);
    double *classes = NEW_FOR_GRAPH(call, double, length);
    TRY(classes);
    for (size_t k = 0; k < length; k++)
        classes[k] = (double)k;
    return emit_label(call, x, classes, NULL, result);
}

bool lower_arg_extremum(Call *call) {
    Value x = *call->inputs[0];
    Shape shape = x.shape;
    int axis = 0;
    TRY(resolve_axis(call, attribute_integer(call, "axis", 0), shape.rank, &axis));
    if (!x.size)
        return FAIL(call->error, "its input has no elements");
    size_t length = (size_t)shape.dims[axis];
    bool last = attribute_integer(call, "select_last_index", 0);
    bool is_label = !is_constant(&x) &&
                    (length > MOST_RANKED ||
                     graph_owner(call->importer->graph, value_element(&x, 0))->kind == OP_LINK);
    int order[MAX_RANK] = {0};
    for (int a = 0; a < shape.rank; a++)
        order[a] = a + 1 == shape.rank ? axis : a + (a >= axis);
    x.type = TYPE_DOUBLE; // an unsigned constant could not be negated
    Value *y = call->outputs;
    TRY(emit_transpose(call, &x, order, &x) && emit_exact(call, call->variant, &x, 0, &x));
    TRY(is_constant(&x) || length == 1 ? fold_place(call, &x, length, last, y)
        : is_label                     ? emit_class(call, &x, length, last, y)
                                       : emit_place(call, &x, length, last, y));
    shape.dims[axis] = 1;
    y->shape = x.shape;
    y->shape.rank--;
    y->shape = attribute_integer(call, "keepdims", 1) ? shape : y->shape;
    y->type = TYPE_INT64;
    return true;
}
