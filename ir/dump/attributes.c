// The attributes of each IR operator, as JSON, from which the other formats print them too.
#include "ir/dump/view.h"
#include "support/rounding.h"

json_t *json_integers(const int64_t *values, int count) {
    json_t *array = json_array();
    for (int i = 0; i < count; i++) {
        if (json_array_append_new(array, json_integer(values[i])) != 0) {
            json_decref(array);
            return NULL;
        }
    }
    return array;
}

json_t *json_name(const char *bytes) {
    json_t *name = json_string(bytes);
    if (name)
        return name;
    Arena arena = {0};
    name = json_string(printable(&arena, bytes));
    arena_free(&arena);
    return name;
}

// Takes both, and returns the first with the members of the second.
static json_t *merged(json_t *object, json_t *more) {
    if (json_object_update_new(object, more) == 0)
        return object;
    json_decref(object);
    return NULL;
}

static json_t *window_attributes(const Window *window) {
    int64_t pads[2 * MAX_SPATIAL_RANK] = {0};
    for (int axis = 0; axis < window->rank; axis++) {
        pads[axis] = window->pad_begin[axis];
        pads[window->rank + axis] = window->pad_end[axis];
    }
    return json_pack("{so so so so}", "kernel", json_integers(window->kernel, window->rank),
                     "stride", json_integers(window->stride, window->rank), "pads",
                     json_integers(pads, 2 * window->rank), "dilation",
                     json_integers(window->dilation, window->rank));
}

static json_t *conv_attributes(const Conv *conv) {
    return merged(window_attributes(&conv->window),
                  json_pack("{sI sI sI sb}", "in_channels", (json_int_t)conv->in_channels,
                            "out_channels", (json_int_t)conv->out_channels, "groups",
                            (json_int_t)conv->groups, "transposed", conv->window.transposed));
}

static json_t *activation_attributes(const Activation *activation, size_t size) {
    if (activation->low < activation->high)
        return json_pack("{sf sf}", "low", activation->low, "high", activation->high);
    if (!activation->slopes || !size)
        return json_object();
    double least = activation->slopes[0];
    double greatest = least;
    for (size_t i = 1; i < size; i++) {
        least = lesser(least, activation->slopes[i]);
        greatest = greater(greatest, activation->slopes[i]);
    }
    return least == greatest
               ? json_pack("{sf}", "slope", least)
               : json_pack("{sf sf}", "least_slope", least, "greatest_slope", greatest);
}

static json_t *max_attributes(const Pool *pool) {
    if (!pool)
        return json_object();
    return merged(
        window_attributes(&pool->window),
        json_pack("{sb sb}", "ceil_mode", pool->ceil_mode, "indices_used", pool->indices_used));
}

static json_t *ensemble_attributes(const Trees *trees) {
    // A tree has one leaf more than it has splits.
    size_t leaves = (trees->roots[trees->count] + trees->count) / 2;
    return json_pack("{sI sI sI}", "trees", (json_int_t)trees->count, "leaves", (json_int_t)leaves,
                     "features", (json_int_t)trees->feature_count);
}

static json_t *link_attributes(const LinkFunction *link) {
    static const char *const NAMES[] = {
        [LINK_LOGISTIC] = "logistic", [LINK_SOFTMAX] = "softmax", [LINK_NORMALIZE] = "normalize"};
    return json_pack("{ss}", "function", NAMES[link->kind]);
}

json_t *node_attributes(const Node *node) {
    switch (node->kind) {
    case OP_DENSE:
        return json_pack("{sI sI sI}", "rows", (json_int_t)node->dense.rows, "columns",
                         (json_int_t)node->dense.columns, "batch", (json_int_t)node->dense.batch);
    case OP_CONV:
        return conv_attributes(&node->conv);
    case OP_AFFINE:
        return json_pack("{sI}", "nonzeros", (json_int_t)node->affine.starts[node->size]);
    case OP_ACTIVATION:
        return activation_attributes(&node->activation, node->size);
    case OP_MAX:
        return max_attributes(node->max.pool);
    case OP_CURVE:
        return node->curve.a == 0   ? json_object()
               : node->curve.b == 0 ? json_pack("{sf}", "a", node->curve.a)
                                    : json_pack("{sf sf}", "a", node->curve.a, "b", node->curve.b);
    case OP_PRODUCT:
        return json_pack("{sI sb}", "terms", (json_int_t)node->product.terms, "divides",
                         node->product.divides);
    case OP_ENSEMBLE:
        return ensemble_attributes(node->ensemble.trees);
    case OP_LINK:
        return link_attributes(&node->link);
    case OP_LABEL:
        return json_pack("{sI}", "classes", (json_int_t)node->label.count);
    case OP_UNSUPPORTED:
        return json_pack("{so}", "reason", json_name(node->unsupported.reason));
    default:
        return json_object();
    }
}
