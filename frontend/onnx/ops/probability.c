// Sigmoid and Softmax. With no layer after them they end a classifier, and stay whole, so that
// questions about them can be asked of its scores.
#include "frontend/onnx/classes.h"
#include "frontend/onnx/constants.h"
#include "frontend/onnx/emit.h"
#include "frontend/onnx/jumps.h"
#include "frontend/onnx/operators.h"
#include "frontend/onnx/padded.h"
#include "frontend/onnx/rows.h"
#include "frontend/onnx/smooth.h"
#include "ir/softmax.h"

static const char *name_input(Call *call) {
    return call->proto
               ? arena_format(&call->importer->graph->arena, "%.1000s", call->proto->input[0])
               : NULL;
}

static bool ends_classifier(const Call *call) {
    return !call->importer->layers_waiting && call->inputs[0]->kind == VALUE_VARIABLE;
}

bool lower_sigmoid(Call *call) {
    return ends_classifier(call)
               ? emit_link(call, call->inputs[0], LINK_LOGISTIC, name_input(call), call->outputs)
               : emit_curve(call, call->inputs[0], CURVE_SIGMOID, call->outputs);
}

// Exporters also mask a score by adding the least float32. Beside scores below the limit, its share
// is then far below the least double.
#define BURYING_BIAS (-1e31)
#define SCORE_LIMIT 1e30

// The node that adds a constant to a score, or is that constant; NULL if there is none.
static const Node *masking_sum(const Graph *graph, Element score) {
    const Node *node = graph_owner(graph, score);
    const uint32_t *row =
        node->kind == OP_AFFINE ? node->affine.starts + (score - node->first) : NULL;
    return row && stored_is_exact(&node->rounding.stored) && node->rounding.run.products == 0 &&
                   (row[1] == row[0] || (row[1] == row[0] + 1 && node->affine.weights[row[0]] == 1))
               ? node
               : NULL;
}

static bool is_buried(const Graph *graph, Element score) {
    const Node *node = masking_sum(graph, score);
    return node && node->affine.bias[score - node->first] < BURYING_BIAS;
}

// Turns such a mask into one of −∞, and reads the scores from before the sum, which may overflow as
// far as bounds can tell. A row that is all buried has equal shares, and is left as it is.
static bool unearth_scores(Call *call, Value parts[PADDED_PARTS], size_t width) {
    const Graph *graph = call->importer->graph;
    Value *x = &parts[PADDED_DATA];
    double *mask = NEW_FOR_VALUE(call, double, x->size);
    Rows rows;
    TRY(mask && rows_begin(call, x->shape, 1, &rows));
    bool any = false;
    for (size_t i = 0, open = 0; i < x->size; i++) {
        Element score = value_element(x, i);
        bool buried = is_buried(graph, score);
        any |= buried;
        mask[i] = parts[PADDED_MASK].numbers[i] + buried;
        open = (i % width ? open : 0) + (mask[i] == 0);
        if (!open && (i + 1) % width == 0)
            return true;
        const Node *sum = masking_sum(graph, score);
        const uint32_t *row = sum ? sum->affine.starts + (score - sum->first) : NULL;
        if (!sum || (!buried && sum->affine.bias[score - sum->first] != 0))
            rows_add(&rows, 1, x, i);
        else if (row[1] > row[0])
            rows_add(&rows, 1, &(Value){.kind = VALUE_VARIABLE}, sum->affine.sources[row[0]]);
        rows_next(&rows, 0);
    }
    if (!any)
        return true;
    parts[PADDED_MASK].numbers = mask;
    return rows_emit(call, &rows, x->type, x) &&
           emit_within(call, x, (Range){-SCORE_LIMIT, SCORE_LIMIT}, x);
}

// Over each run of `width`.
static bool emit_shares(Call *call, Value parts[PADDED_PARTS], size_t width, bool logarithm,
                        Value *result) {
    Value *x = &parts[PADDED_DATA];
    TRY(logarithm || is_constant(x) || unearth_scores(call, parts, width));
    const double *mask = parts[PADDED_MASK].numbers;
    Element *scores = NEW_SCRATCH(call, Element, x->size);
    Element first = 0;
    // Each score takes a few nodes' rows.
    TRY(scores && spend(call->importer, x->size, 16 * sizeof(double)));
    bool masked = false;
    for (size_t i = 0, open = 0; i < x->size; i++) {
        open = (i % width ? open : 0) + (mask[i] == 0);
        masked |= mask[i] != 0;
        if ((masked && logarithm) || (!open && (i + 1) % width == 0))
            return REFUSE(call, "its scores of -infinity leave some result without a finite value");
    }
    if (is_constant(x) && !masked)
        return fold_softmax(call, x, width, logarithm, result);
    TRY(!is_constant(x) || emit_run(call, x, &first));
    for (size_t i = 0; i < x->size; i++)
        scores[i] = mask[i] != 0     ? MASKED_SCORE
                    : is_constant(x) ? first + (Element)i
                                     : value_element(x, i);
    Graph *graph = call->importer->graph;
    Node node = {.name = arena_format(&graph->arena, "%.1000s", call->name),
                 .origin = arena_format(&graph->arena, "%.100s", call->op),
                 .shape = x->shape,
                 .rounding.run.format = type_format(x->type)};
    TRY(graph_add_softmax(graph, (Softmax){scores, width, logarithm}, &node, call->error));
    *result = variable_value(x->type, &node);
    return true;
}

bool emit_softmax(Call *call, const Value *x, int from, int to, bool logarithm, Value *result) {
    static const int SWAP[MAX_RANK] = {0, 2, 1};
    Shape shape = x->shape;
    Shape folded = {3,
                    {shape_span(&shape, 0, from), shape_span(&shape, from, to),
                     shape_span(&shape, to, shape.rank)}};
    Value parts[PADDED_PARTS];
    if (!x->size) {
        *result = *x;
        return true;
    }
    TRY(padded_split(call, x, parts));
    for (int part = 0; part < PADDED_PARTS; part++) {
        parts[part].shape = folded;
        TRY(emit_transpose(call, &parts[part], SWAP, &parts[part]));
    }
    TRY(emit_shares(call, parts, (size_t)folded.dims[1], logarithm, result) &&
        emit_transpose(call, result, SWAP, result));
    result->shape = shape;
    return true;
}

// Before opset 13, it works on all the axes from `axis` on.
bool lower_softmax(Call *call) {
    Value *x = call->inputs[0];
    int rank = x->shape.rank;
    bool flattens = call->opset < 13;
    int axis = 0;
    TRY(resolve_axis(call, attribute_integer(call, "axis", flattens ? 1 : -1), rank, &axis));
    expect_shape(call, &x->shape);
    int end = flattens ? rank : axis + 1;
    if (call->variant || !ends_classifier(call) || shape_span(&x->shape, end, rank) != 1)
        return emit_softmax(call, x, axis, end, call->variant, call->outputs);
    Value rows = *x;
    rows.shape = (Shape){2, {shape_span(&x->shape, 0, axis), shape_span(&x->shape, axis, rank)}};
    TRY(emit_link(call, &rows, LINK_SOFTMAX, name_input(call), call->outputs));
    call->outputs->shape = x->shape;
    return true;
}

bool lower_normalizer(Call *call) {
    static const char *const NORMS[] = {"MAX", "L1", "L2", NULL};
    Value *x = call->inputs[0];
    int norm = 0;
    expect_shape(call, &x->shape);
    TRY(attribute_choice(call, "norm", NORMS, &norm));
    const Node *source = is_constant(x) ? NULL : graph_owner(call->importer->graph, x->first);
    if (!ends_classifier(call) || norm != 1 || !source || source->kind != OP_LINK || x->elements ||
        x->shape.rank != 2 || x->size != source->size || x->type != TYPE_FLOAT)
        return REFUSE(call,
                      "only the L1 norm of probabilities, with no layer after it, is supported");
    LinkFunction link = source->link;
    if (link.kind == LINK_LOGISTIC)
        return emit_link(call, x, LINK_NORMALIZE, link.scores, call->outputs);
    if (link.width != (size_t)x->shape.dims[1])
        return REFUSE(call, "its rows are not those of the softmax");
    // Their sum is 1 already, but for its own rounding and that of the one before.
    Rows rows;
    TRY(rows_begin(call, x->shape, 1, &rows));
    for (size_t i = 0; i < x->size; i++)
        rows_copy(&rows, x, i);
    rows.rounding.run.products = 2 * ((unsigned)link.width + 2);
    return rows_finish(call, &rows, TYPE_FLOAT, call->outputs);
}
