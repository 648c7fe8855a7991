#include "frontend/onnx/classes.h"

#include "frontend/onnx/emit.h"

bool read_transform(Call *call, Transform *transform) {
    static const char *const NAMES[] = {"NONE", "SOFTMAX", "LOGISTIC", NULL};
    int64_t number = attribute_integer(call, "post_transform", 0);
    int choice = 0;
    TRY(attribute_choice(call, "post_transform", NAMES, &choice));
    if (number < 0 || number > TRANSFORM_LOGISTIC)
        return REFUSE(call, "the post_transforms SOFTMAX_ZERO and PROBIT are not supported");
    *transform = (Transform)(choice ? choice : number);
    return true;
}

const char *name_raw_scores(Call *call, size_t output, Transform transform) {
    if (!call->proto || output >= call->output_count)
        return NULL;
    return arena_format(&call->importer->graph->arena, "%.1000s%s", call->proto->output[output],
                        transform == TRANSFORM_NONE ? "" : RAW_SUFFIX);
}

static size_t last_dimension(const Value *value) {
    return value->shape.rank ? (size_t)value->shape.dims[value->shape.rank - 1] : 1;
}

bool emit_link(Call *call, Value *scores, LinkKind kind, const char *name, Value *result) {
    Node node = {.kind = OP_LINK,
                 .shape = scores->shape,
                 .rounding.run.format = type_format(scores->type),
                 .link = {0, kind, kind == LINK_LOGISTIC ? 1 : last_dimension(scores), name}};
    return emit_run(call, scores, &node.link.source) && emit_node(call, node, scores->type, result);
}

bool emit_transform(Call *call, Value *scores, Transform transform, size_t output) {
    Value *result = &call->outputs[output];
    Value *raw = NEW_FOR_VALUE(call, Value, 1);
    TRY(raw);
    *result = *raw = *scores;
    if (transform != TRANSFORM_NONE)
        TRY(emit_link(call, raw, transform == TRANSFORM_SOFTMAX ? LINK_SOFTMAX : LINK_LOGISTIC,
                      name_raw_scores(call, output, transform), result));
    result->raw = raw;
    return true;
}

bool read_classes(Call *call, const char *integers, const double **numbers, size_t *count) {
    const Onnx__AttributeProto *listed = attribute(call, integers);
    const Onnx__AttributeProto *strings = attribute(call, "classlabels_strings");
    bool named = strings && strings->n_strings;
    *count = named ? strings->n_strings : listed ? listed->n_ints : 0;
    double *classes = NEW_FOR_GRAPH(call, double, *count);
    TRY(classes);
    *numbers = classes;
    for (size_t k = 0; k < *count; k++) {
        classes[k] = named ? (double)k : (double)listed->ints[k];
        *numbers = fabs(classes[k]) > LARGEST_WHOLE ? NULL : *numbers;
    }
    return true;
}

bool emit_label(Call *call, Value *scores, const double *classes, const char *name, Value *result) {
    size_t count = last_dimension(scores);
    Node node = {.kind = OP_LABEL,
                 .shape = shape_vector(scores->size / count),
                 .label = {0, count, classes, name}};
    return !classes || (emit_run(call, scores, &node.label.source) &&
                        emit_node(call, node, TYPE_INT64, result));
}
