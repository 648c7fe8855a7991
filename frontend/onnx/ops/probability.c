// The last layers of a classifier. No layer with weights may follow them.
#include "frontend/onnx/classes.h"
#include "frontend/onnx/emit.h"
#include "frontend/onnx/operators.h"

static bool is_final(Call *call) {
    expect_shape(call, &call->inputs[0]->shape);
    return !call->importer->layers_waiting || REFUSE(call, NOT_PIECEWISE_LINEAR);
}

static const char *name_input(Call *call) {
    return call->proto
               ? arena_format(&call->importer->graph->arena, "%.1000s", call->proto->input[0])
               : NULL;
}

bool lower_sigmoid(Call *call) {
    if (is_constant(call->inputs[0]))
        return lower_fold(call);
    return is_final(call) &&
           emit_link(call, call->inputs[0], LINK_LOGISTIC, name_input(call), call->outputs);
}

bool lower_final_softmax(Call *call) {
    Value *x = call->inputs[0];
    if (is_constant(x))
        return lower_softmax(call);
    bool flattens = call->opset < 13;
    int axis = 0;
    TRY(is_final(call) && resolve_axis(call, attribute_integer(call, "axis", flattens ? 1 : -1),
                                       x->shape.rank, &axis));
    if (!flattens && shape_stride(&x->shape, axis) != 1)
        return REFUSE(call, NOT_PIECEWISE_LINEAR ", and its classes are not the last axis");
    Value rows = *x;
    rows.shape =
        (Shape){2, {shape_span(&x->shape, 0, axis), shape_span(&x->shape, axis, x->shape.rank)}};
    TRY(emit_link(call, &rows, LINK_SOFTMAX, name_input(call), call->outputs));
    call->outputs->shape = x->shape;
    return true;
}

bool lower_normalizer(Call *call) {
    static const char *const NORMS[] = {"MAX", "L1", "L2", NULL};
    Value *x = call->inputs[0];
    int norm = 0;
    TRY(attribute_choice(call, "norm", NORMS, &norm) && is_final(call));
    const Node *source = is_constant(x) ? NULL : graph_owner(call->importer->graph, x->first);
    if (norm != 1 || !source || source->kind != OP_LINK || x->elements || x->shape.rank != 2 ||
        x->size != source->size || x->type != TYPE_FLOAT)
        return REFUSE(call, NOT_PIECEWISE_LINEAR "; only the L1 norm of probabilities is read");
    LinkFunction link = source->link;
    if (link.kind == LINK_LOGISTIC)
        return emit_link(call, x, LINK_NORMALIZE, link.scores, call->outputs);
    if (link.width != (size_t)x->shape.dims[1])
        return REFUSE(call, NOT_PIECEWISE_LINEAR "; its rows are not those of the softmax");
    // Their sum is 1 already, but for its own rounding and that of the one before.
    Rows rows;
    TRY(rows_begin(call, x->shape, 1, &rows));
    for (size_t i = 0; i < x->size; i++)
        rows_copy(&rows, x, i);
    rows.rounding.run.products = 2 * ((unsigned)link.width + 2);
    return rows_finish(call, &rows, TYPE_FLOAT, call->outputs);
}
