// Conv and ConvTranspose.
#include "frontend/onnx/emit.h"
#include "frontend/onnx/operators.h"
#include "frontend/onnx/tensor.h"
#include "frontend/onnx/window.h"

// ConvTranspose stores [group][input][output][kernel], and the IR [group][output][input][kernel].
static bool keep_filters(Call *call, Node *node) {
    Conv *conv = &node->conv;
    Value *filters = call->inputs[1];
    Value swapped;
    if (conv->window.transposed) {
        TRY(tensor_load(call->importer, filters));
        swapped = *filters;
        swapped.shape = (Shape){4,
                                {(int64_t)conv->groups, (int64_t)(conv->in_channels / conv->groups),
                                 filters->shape.dims[1], shape_stride(&filters->shape, 1)}};
        TRY(emit_transpose(call, &swapped, (int[MAX_RANK]){0, 2, 1, 3}, &swapped));
        filters = &swapped;
    }
    return keep_coefficients(call, filters, &conv->weights, &node->rounding.stored);
}

bool lower_conv(Call *call) {
    Value *x = call->inputs[0];
    const Shape *filters = &call->inputs[1]->shape;
    const Value *bias = optional_input(call, 2);
    bool transposed = call->variant;
    int64_t groups = attribute_integer(call, "group", 1);
    if (filters->rank != x->shape.rank || filters->rank < 3 || !shape_size(filters) || groups < 1 ||
        filters->dims[0] % groups ||
        x->shape.dims[1] != (transposed ? filters->dims[0] : filters->dims[1] * groups))
        return FAIL(call->error,
                    "its weights of shape %s and its groups do not fit the input's, %s",
                    shape_text(filters).text, shape_text(&x->shape).text);
    int64_t channels = transposed ? filters->dims[1] * groups : filters->dims[0];
    Node node = {.kind = OP_CONV,
                 .rounding.run = {type_format(x->type), .products = 1, .absorbs = true},
                 .conv = {.batch = (size_t)x->shape.dims[0],
                          .groups = (size_t)groups,
                          .in_channels = (size_t)x->shape.dims[1],
                          .out_channels = (size_t)channels,
                          .window.transposed = transposed}};
    TRY(read_window(call, filters, channels, &node.conv.window, &node.shape) &&
        require_constant(call, call->inputs[1], "weights") &&
        (!bias || require_constant(call, bias, "bias")));
    if (bias && bias->size != (size_t)channels)
        return FAIL(call->error, "it has %zu biases for %zu channels", bias->size,
                    (size_t)channels);
    TRY(check_products(&node.shape, shape_size(filters) / (size_t)channels, call->error));
    Number *biases = NEW_SCRATCH(call, Number, (size_t)channels);
    TRY(biases);
    for (size_t c = 0; bias && c < bias->size; c++)
        biases[c] = value_number(bias, c);
    return keep_biases(call, biases, (size_t)channels, &node.conv.bias, &node.rounding) &&
           keep_filters(call, &node) && emit_run(call, x, &node.conv.source) &&
           emit_node(call, node, x->type, call->outputs);
}
