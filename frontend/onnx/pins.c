#include "frontend/onnx/pins.h"

#include "frontend/onnx/emit.h"

static size_t place_of(const Truncations *truncations, size_t input) {
    size_t place = 0;
    while (place < truncations->count && truncations->inputs[place] != input)
        place++;
    return place;
}

bool pin_inputs(Call *call, Value *x, DataType type) {
    const Graph *graph = call->importer->graph;
    Truncations *truncations = call->importer->truncations;
    if (!truncations || x->size > MOST_TRUNCATIONS || type == TYPE_BOOL)
        return true;
    double *numbers = NEW_FOR_VALUE(call, double, x->size);
    TRY(numbers);
    for (size_t i = 0; i < x->size; i++) {
        if (graph_owner(graph, value_element(x, i))->kind != OP_INPUT)
            return true;
        size_t input = graph_input_number(graph, value_element(x, i));
        size_t place = place_of(truncations, input);
        if (place == truncations->count && (truncations->pinned || place == MOST_TRUNCATIONS))
            return true;
        if (place == truncations->count)
            truncations->inputs[truncations->count++] = input;
        numbers[i] = truncations->values[place];
    }
    return !truncations->pinned || emit_constant(call, type, x->shape, numbers, x);
}
