// AveragePool and MaxPool.
#include "frontend/onnx/emit.h"
#include "frontend/onnx/operators.h"
#include "frontend/onnx/padded.h"
#include "frontend/onnx/window.h"

// The taps of every position of one channel, which all channels share.
typedef struct {
    Window window;
    Shape shape;
    size_t positions, input_plane, most_taps;
    uint32_t *starts;
    Tap *taps;
} Pooling;

static bool read_pooling(Call *call, Pooling *pooling) {
    Window *window = &pooling->window;
    TRY(read_window(call, NULL, call->inputs[0]->shape.dims[1], window, &pooling->shape));
    pooling->positions = window_volume(window, window->output);
    pooling->input_plane = window_volume(window, window->input);
    pooling->most_taps = window_volume(window, window->kernel);
    pooling->starts = NEW_SCRATCH(call, uint32_t, pooling->positions + 1);
    pooling->taps = NEW_SCRATCH(call, Tap, pooling->positions * pooling->most_taps);
    TRY(pooling->starts && pooling->taps);
    for (size_t p = 0; p < pooling->positions; p++)
        pooling->starts[p + 1] =
            pooling->starts[p] +
            (uint32_t)window_taps(window, p, pooling->taps + pooling->starts[p]);
    return true;
}

static bool refuse_empty_window(Call *call) {
    return REFUSE(call, "one of its windows lies wholly in the padding");
}

// The window's positions in the padded input. Under ceil_mode it can reach beyond that.
static size_t padded_volume(const Window *window, size_t position) {
    size_t volume = 1;
    for (int axis = window->rank - 1; axis >= 0; axis--) {
        int64_t start = (int64_t)position % window->output[axis] * window->stride[axis];
        int64_t room =
            window->pad_begin[axis] + window->input[axis] + window->pad_end[axis] - start;
        int64_t count = (room + window->dilation[axis] - 1) / window->dilation[axis];
        volume *= (size_t)(count < window->kernel[axis] ? count : window->kernel[axis]);
        position /= (size_t)window->output[axis];
    }
    return volume;
}

bool lower_average_pool(Call *call) {
    const Value *x = call->inputs[0];
    bool counts_padding = attribute_integer(call, "count_include_pad", 0);
    Pooling pooling = {0};
    Rows rows;
    TRY(read_pooling(call, &pooling) && rows_begin(call, pooling.shape, pooling.most_taps, &rows));
    rows_divide_late(&rows);
    for (size_t i = 0; i < rows.size; i++) {
        size_t p = i % pooling.positions;
        size_t plane = i / pooling.positions * pooling.input_plane;
        size_t divisor = counts_padding ? padded_volume(&pooling.window, p)
                                        : pooling.starts[p + 1] - pooling.starts[p];
        if (!divisor)
            return refuse_empty_window(call);
        Number weight = number_reciprocal((double)divisor);
        for (uint32_t k = pooling.starts[p]; k < pooling.starts[p + 1]; k++)
            rows_add_scaled(&rows, weight, x, plane + pooling.taps[k].element);
        rows_next(&rows, 0);
    }
    return rows_finish(call, &rows, x->type, call->outputs);
}

bool check_max_pool_attributes(Call *call) {
    Integers dilations;
    TRY(read_integers(call, "dilations", NO_INPUT, &dilations));
    for (size_t i = 0; i < dilations.count; i++)
        if (dilations.at[i] != 1)
            return REFUSE(call, POOL_DILATION_REFUSAL);
    return !attribute_integer(call, "ceil_mode", 0) || REFUSE(call, POOL_CEIL_MODE_REFUSAL);
}

// Lists each window's elements, counted from the input's first. `mask` marks −∞, and may be NULL.
static bool list_candidates(Call *call, const Pooling *pooling, const double *mask,
                            uint32_t *starts, Element *candidates) {
    uint32_t count = 0;
    for (size_t i = 0, size = shape_size(&pooling->shape); i < size; i++) {
        size_t p = i % pooling->positions;
        size_t plane = i / pooling->positions * pooling->input_plane;
        for (uint32_t k = pooling->starts[p]; k < pooling->starts[p + 1]; k++) {
            size_t element = plane + pooling->taps[k].element;
            if (!mask || mask[element] == 0)
                candidates[count++] = (Element)element;
        }
        if (count == starts[i])
            return check_max_pool_attributes(call) && refuse_empty_window(call);
        starts[i + 1] = count;
    }
    return true;
}

bool lower_max_pool(Call *call) {
    Value *x = call->inputs[0];
    const double *mask = NULL;
    Value data;
    if (x->kind == VALUE_PADDED) {
        mask = x->items[PADDED_MASK].numbers;
        data = x->items[PADDED_DATA];
        x = &data;
    }
    Pooling pooling = {0};
    TRY(read_pooling(call, &pooling));
    size_t size = shape_size(&pooling.shape);
    size_t planes = (size_t)shape_span(&pooling.shape, 0, 2);
    Pool *pool = NEW_FOR_GRAPH(call, Pool, 1);
    uint32_t *starts = NEW_FOR_GRAPH(call, uint32_t, size + 1);
    Element *candidates = NEW_FOR_GRAPH(call, Element, planes * pooling.starts[pooling.positions]);
    TRY(pool && starts && candidates && list_candidates(call, &pooling, mask, starts, candidates));
    *pool = (Pool){.input_shape = x->shape,
                   .window = pooling.window,
                   .ceil_mode = attribute_integer(call, "ceil_mode", 0)};
    TRY(emit_run(call, x, &pool->source));
    for (uint32_t k = 0; k < starts[size]; k++)
        candidates[k] += pool->source;
    Node node = {.kind = OP_MAX, .shape = pooling.shape, .max = {starts, candidates, pool, 0}};
    TRY(emit_node(call, node, x->type, call->outputs));
    if (call->output_count > 1)
        call->outputs[1] = (Value){
            .kind = VALUE_UNKNOWN, .first = call->outputs[0].first, .read = &pool->indices_used};
    return true;
}
