// Scaled dot-product attention, as one node.
#include "frontend/onnx/emit.h"
#include "frontend/onnx/operators.h"
#include "frontend/onnx/padded.h"
#include "frontend/onnx/rows.h"
#include "frontend/onnx/shapes.h"
#include "frontend/onnx/smooth.h"
#include "frontend/onnx/tensor.h"

enum { QUERY, KEY, VALUE, MASK, FIRST_CACHE };
// A runtime may scale the query and the key, each by a rounded root, before it multiplies them.
enum { SCALE_ROUNDINGS = 8 };

// [batch, heads, tokens, width]. A head of keys or values may serve several of queries.
static bool split_heads(Call *call, size_t input, int64_t heads, Value *result) {
    const Value *x = call->inputs[input];
    const int64_t *dims = x->shape.dims;
    bool flat = x->shape.rank == 3;
    int64_t own =
        flat ? attribute_integer(call, input ? "kv_num_heads" : "q_num_heads", 0) : dims[1];
    heads = input == QUERY ? own : heads;
    if (x->shape.rank != call->inputs[QUERY]->shape.rank || (!flat && x->shape.rank != 4) ||
        !x->size || own < 1 || heads % own || (flat && dims[2] % own))
        return FAIL(call->error, "the shape %s does not fit its heads", shape_text(&x->shape).text);
    int64_t tokens = dims[flat ? 1 : 2];
    int64_t width = flat ? dims[2] / own : dims[3];
    Walk walk = {0};
    walk_add(&walk, dims[0], own * tokens * width);
    walk_add(&walk, own, flat ? width : tokens * width);
    walk_add(&walk, heads / own, 0);
    walk_add(&walk, tokens, flat ? own * width : width);
    walk_add(&walk, width, 1);
    return emit_walk(call, x, walk, (Shape){4, {dims[0], heads, tokens, width}}, result);
}

static bool emit_scores(Call *call, Value *query, Value *key, Value *scores) {
    Number scale =
        number_divide(number_exact(1), number_sqrt(number_exact((double)query->shape.dims[3])));
    if (attribute(call, "scale"))
        scale = number_exact(attribute_real(call, "scale", 1));
    Graph *graph = call->importer->graph;
    Rows rows;
    TRY(emit_matrix_product(call, query, key, true, NULL, scores) &&
        rows_begin(call, scores->shape, 1, &rows));
    if (!is_constant(scores) && !is_constant(query) && !is_constant(key))
        graph->nodes[graph->node_count - 1].rounding.run.products +=
            roundings_with_constants(scores->type, SCALE_ROUNDINGS);
    else if (!is_constant(scores))
        return REFUSE(call, "its queries or keys are constant; export with opset 22 or older");
    for (size_t i = 0; i < rows.size; i++) {
        rows_add_scaled(&rows, scale, scores, i);
        rows_next(&rows, 0);
    }
    return rows_finish(call, &rows, scores->type, scores);
}

// Adds the mask, of which a Boolean or causal one is 0 or −∞.
static bool apply_mask(Call *call, Value *scores) {
    const Value *mask = optional_input(call, MASK);
    bool boolean = mask && mask->type == TYPE_BOOL;
    TRY(!mask || check_broadcasts_to(&mask->shape, &scores->shape, call->error));
    TRY(!boolean || require_constant(call, mask, "Boolean mask"));
    double *numbers = NEW_FOR_VALUE(call, double, scores->size);
    TRY(numbers);
    size_t queries = (size_t)scores->shape.dims[2];
    size_t keys = (size_t)scores->shape.dims[3];
    bool causal = attribute_integer(call, "is_causal", 0);
    Walk walk = walk_broadcast(mask ? &mask->shape : &scores->shape, &scores->shape);
    for (size_t i = 0; i < scores->size; i++)
        if ((boolean && mask->numbers[walk_next(&walk)] == 0) ||
            (causal && i % keys > i / keys % queries))
            numbers[i] = -INFINITY;
    Value barred = constant_value(scores->type, scores->shape, numbers);
    return (!mask || boolean || padded_sum(call, scores, mask, scores)) &&
           padded_sum(call, scores, &barred, scores);
}

bool lower_attention(Call *call) {
    for (size_t k = FIRST_CACHE; k < call->input_count; k++)
        if (call->inputs[k])
            return REFUSE(call, "a cache of keys and values is not supported");
    if (attribute_real(call, "softcap", 0) != 0)
        return REFUSE(call, "softcap is not supported");
    Value parts[MASK];
    Value weights;
    Value *y = call->outputs;
    TRY(tensor_load(call->importer, call->inputs[KEY]) && split_heads(call, QUERY, 0, parts));
    for (size_t k = KEY; k <= VALUE; k++)
        TRY(split_heads(call, k, parts->shape.dims[1], &parts[k]));
    TRY(emit_scores(call, &parts[QUERY], &parts[KEY], &weights) && apply_mask(call, &weights) &&
        emit_softmax(call, &weights, 3, 4, false, &weights) &&
        emit_matrix_product(call, &weights, &parts[VALUE], false, NULL, y));
    if (call->inputs[QUERY]->shape.rank == 4)
        return true;
    TRY(emit_transpose(call, y, (int[MAX_RANK]){0, 2, 1, 3}, y));
    y->shape =
        (Shape){3, {y->shape.dims[0], y->shape.dims[1], y->shape.dims[2] * y->shape.dims[3]}};
    return true;
}
