#include "frontend/onnx/rows.h"

#include "frontend/onnx/emit.h"
#include "ir/operator.h"

bool rows_begin(Call *call, Shape shape, size_t terms_per_row, Rows *rows) {
    TRY(check_shape(&shape, call->error));
    size_t size = shape_size(&shape);
    size_t terms = 0;
    if (__builtin_mul_overflow(size, terms_per_row, &terms))
        terms = SIZE_MAX;
    TRY(spend(call->importer, terms, sizeof(Element) + sizeof(double)) &&
        spend(call->importer, size, sizeof(uint32_t) + sizeof(Number)));
    *rows = (Rows){.importer = call->importer,
                   .shape = shape,
                   .size = size,
                   .starts = NEW(&call->scratch, uint32_t, size + 1),
                   .sources = NEW(&call->scratch, Element, terms),
                   .weights = NEW(&call->scratch, double, terms),
                   .bias = NEW(&call->scratch, Number, size)};
    return arena_ok(&call->scratch, call->error);
}

void rows_add_constant(Rows *rows, Number constant) {
    if (constant.run == 0 && constant.size == 0 && constant.real.error == 0)
        return;
    Number *bias = &rows->bias[rows->row];
    *bias = rows->parts++ ? number_add(*bias, constant) : constant;
    rows->most_parts = rows->parts > rows->most_parts ? rows->parts : rows->most_parts;
}

void rows_add_scaled(Rows *rows, Number weight, const Value *value, size_t index) {
    bool copies = fabs(weight.real.value) == 1 && weight.real.error == 0;
    bool vanishes = weight.real.value == 0 && weight.real.error == 0;
    rows->multiplies |= !copies && !vanishes;
    if (is_constant(value)) {
        Number constant = value_number(value, index);
        if (!copies)
            constant = number_multiply(flushable(rows->importer, value->type, weight),
                                       flushable(rows->importer, value->type, constant));
        else if (weight.run != 1)
            constant = number_multiply(weight, constant);
        rows_add_constant(rows, constant);
    } else if (!vanishes) {
        rows->sources[rows->count] = value_element(value, index);
        rows->weights[rows->count++] =
            coefficient_of(rows->importer, weight, &rows->rounding.stored);
    }
}

// Far inside the range of double precision, no low half underflows.
static bool is_moderate(double value) {
    return value == 0 || (fabs(value) > 1e-100 && fabs(value) < 1e100);
}

void rows_refine(Call *call, Rows *rows, Wide scale, double mean, double shift) {
    if (rows->row == 0)
        rows->refinements = NEW(&call->importer->graph->arena, Refinement, rows->size);
    if (!rows->refinements || rows->count != rows->row + 1 || scale.high == 0 ||
        !is_moderate(scale.high) || !is_moderate(mean) || !is_moderate(shift))
        return;
    Wide bias = wide_add(wide_multiply(scale, -mean), (Wide){shift, 0});
    double weight = rows->weights[rows->row];
    rows->refinements[rows->row] =
        (Refinement){(scale.high - weight) + scale.low,
                     (bias.high - rows->bias[rows->row].real.value) + bias.low,
                     WIDE_ERROR * (fabs(scale.high * mean) + fabs(shift))};
    rows->refined++;
}

// A runtime may start the sums of a layer from what is added to them here.
static size_t fused_additions(const Graph *graph, const Rows *rows) {
    size_t most = 0;
    const Node *operand = NULL;
    for (uint32_t k = 0; k < rows->starts[1]; k++) {
        if (operand && rows->sources[k] - operand->first < operand->size)
            continue;
        operand = graph_owner(graph, rows->sources[k]);
        size_t additions = operand->rounding.run.absorbs
                               ? node_operator(operand)->layout(operand).most_inputs
                           : operand->kind == OP_PRODUCT ? operand->product.terms - 1
                                                         : operand->rounding.run.fused_additions;
        most = additions > most ? additions : most;
    }
    return most;
}

static RunError run_error(const Graph *graph, const Rows *rows, const FloatFormat *format) {
    RunError run = rows->rounding.run;
    bool adds = rows->most_parts > 1;
    bool typed = true; // or else a runtime rounds the coefficient too
    for (size_t i = 0; i < rows->size; i++) {
        double bias = rows->bias[i].real.value;
        adds |= rows->starts[i + 1] - rows->starts[i] + (bias != 0) > 1;
        typed &= format_round(format, bias) == bias;
    }
    for (uint32_t k = 0; k < rows->count; k++)
        typed &= format_round(format, rows->weights[k]) == rows->weights[k];
    run.products += typed ? rows->multiplies : 2; // a lone term with one is taken to be exact
    if (rows->selects || (!adds && run.products == 0))
        return (RunError){0};
    run.format = format;
    run.bias_additions = rows->most_parts > 1 ? rows->most_parts - 1 : 0;
    run.fused_additions = fused_additions(graph, rows);
    return run;
}

bool rows_emit(Call *call, const Rows *rows, DataType type, Value *result) {
    Graph *graph = call->importer->graph;
    Node node = {.kind = OP_AFFINE,
                 .shape = rows->shape,
                 .rounding.stored = rows->rounding.stored,
                 .affine = {COPY(&graph->arena, uint32_t, rows->starts, rows->size + 1),
                            COPY(&graph->arena, Element, rows->sources, rows->count),
                            COPY(&graph->arena, double, rows->weights, rows->count), NULL}};
    if (rows->refined == rows->size)
        node.rounding.stored.refinements = rows->refinements;
    if (rows->size)
        node.rounding.run =
            run_error(graph, rows, type_format(type_is_float(type) ? type : TYPE_DOUBLE));
    return keep_biases(call, rows->bias, rows->size, &node.affine.bias, &node.rounding) &&
           emit_node(call, node, type, result);
}

static bool only_copies(const Rows *rows) {
    TRY(!rows->multiplies && !rows->most_parts && !rows->rounding.run.products);
    for (size_t i = 0; i < rows->size; i++)
        TRY(rows->starts[i + 1] == i + 1 && rows->weights[i] == 1);
    return true;
}

static bool is_run(const Graph *graph, const Element *elements, size_t count) {
    for (size_t i = 1; i < count; i++)
        TRY(elements[i] == elements[0] + i);
    return graph_owner(graph, elements[0]) == graph_owner(graph, elements[count - 1]);
}

bool rows_finish(Call *call, const Rows *rows, DataType type, Value *result) {
    Arena *arena = &call->importer->values;
    if (!rows->count) {
        size_t roundings = rows->rounding.run.products + rows->multiplies +
                           (rows->most_parts > 1 ? rows->most_parts - 1 : 0);
        return emit_folded(call, type, rows->shape, rows->bias, rows->selects ? 0 : roundings,
                           result);
    }
    if (!only_copies(rows))
        return rows_emit(call, rows, type, result);
    *result = (Value){.kind = VALUE_VARIABLE,
                      .type = type,
                      .shape = rows->shape,
                      .size = rows->size,
                      .first = rows->sources[0]};
    if (!is_run(call->importer->graph, rows->sources, rows->size))
        result->elements = COPY(arena, Element, rows->sources, rows->size);
    return arena_ok(arena, call->error);
}
