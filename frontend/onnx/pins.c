#include "frontend/onnx/pins.h"

#include "frontend/onnx/emit.h"

// A runtime may divide by multiplying with a reciprocal.
enum { QUOTIENT_ROUNDINGS = 2 };

static bool find_input(const Graph *graph, Element element, size_t *index) {
    *index = 0;
    for (const Port *port = graph->ports; port < graph->ports + graph->port_count; port++) {
        size_t size = port->role == ROLE_INPUT ? shape_size(&port->shape) : 0;
        if (element >= port->first && element - port->first < size) {
            *index += element - port->first;
            return true;
        }
        *index += size;
    }
    return false;
}

static size_t place_of(const Truncations *truncations, size_t input) {
    size_t place = 0;
    while (place < truncations->count && truncations->inputs[place] != input)
        place++;
    return place;
}

bool pin_inputs(Call *call, Value *x, DataType type) {
    Truncations *truncations = call->importer->truncations;
    if (!truncations || x->size > MOST_TRUNCATIONS || type == TYPE_BOOL)
        return true;
    double *numbers = NEW_FOR_VALUE(call, double, x->size);
    TRY(numbers);
    for (size_t i = 0; i < x->size; i++) {
        size_t input = 0;
        if (!find_input(call->importer->graph, value_element(x, i), &input))
            return true;
        size_t place = place_of(truncations, input);
        if (place == truncations->count && (truncations->pinned || place == MOST_TRUNCATIONS))
            return true;
        if (place == truncations->count)
            truncations->inputs[truncations->count++] = input;
        numbers[i] = truncations->values[place];
    }
    return !truncations->pinned || emit_constant(call, type, x->shape, numbers, x);
}

bool emit_varying_product(Call *call, const Value *a, const Value *b, bool divides, Value *result) {
    Value operands[] = {*a, *b};
    Shape shape = a->shape;
    TRY(shape_broadcast(&shape, &b->shape, call->error) && check_shape(&shape, call->error));
    size_t size = shape_size(&shape);
    Element *elements = NEW_FOR_GRAPH(call, Element, 2 * size);
    TRY(elements);
    for (size_t k = 0; k < 2; k++) {
        Element first = 0;
        TRY(emit_run(call, &operands[k], &first));
        Walk walk = walk_broadcast(&operands[k].shape, &shape);
        for (size_t i = 0; i < size; i++)
            elements[2 * i + k] = first + (Element)walk_next(&walk);
    }
    Node node = {
        .kind = OP_PRODUCT,
        .shape = shape,
        .rounding.run = {type_format(a->type), .products = divides ? QUOTIENT_ROUNDINGS : 1},
        .product = {elements, divides}};
    return emit_node(call, node, a->type, result);
}
