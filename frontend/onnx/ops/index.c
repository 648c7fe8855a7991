// Operators that pick or place elements by indices.
#include "frontend/onnx/jumps.h"
#include "frontend/onnx/operators.h"

#include <inttypes.h>

static bool resolve_index(Call *call, double given, int64_t length, int64_t *index) {
    *index = saturate(given);
    if (*index < -length || *index >= length)
        return FAIL(call->error, "index %g is outside an axis of length %" PRId64, given, length);
    *index += *index < 0 ? length : 0;
    return true;
}

static bool append_dims(Call *call, Shape *shape, const Shape *from, int start, int end) {
    for (int axis = start; axis < end; axis++)
        TRY(shape_append(shape, from->dims[axis], call->error));
    return true;
}

// Each element of a tensor of this shape stands for the element of the data at its position.
typedef struct {
    Shape shape;
    size_t size;
    uint32_t *positions;
} Selection;

static bool reserve(Call *call, Selection *selection) {
    TRY(check_shape(&selection->shape, call->error));
    selection->size = shape_size(&selection->shape);
    selection->positions = NEW_SCRATCH(call, uint32_t, selection->size);
    return selection->positions;
}

static bool select_slices(Call *call, int axis, const Value *indices, Selection *selection) {
    const Shape *data = &call->inputs[0]->shape;
    Shape *shape = &selection->shape;
    TRY(require_constant(call, indices, "indices") && append_dims(call, shape, data, 0, axis) &&
        append_dims(call, shape, &indices->shape, 0, indices->shape.rank) &&
        append_dims(call, shape, data, axis + 1, data->rank) && reserve(call, selection));
    int64_t length = data->dims[axis];
    int64_t inner = shape_stride(data, axis);
    for (size_t i = 0, slice = 0; i < selection->size; slice++) {
        int64_t index = 0;
        TRY(resolve_index(call, indices->numbers[slice % indices->size], length, &index));
        int64_t start = ((int64_t)(slice / indices->size) * length + index) * inner;
        for (int64_t k = 0; k < inner; k++)
            selection->positions[i++] = (uint32_t)(start + k);
    }
    return true;
}

static bool select_elements(Call *call, const Value *indices, Selection *selection) {
    const Shape *data = &call->inputs[0]->shape;
    int axis = 0;
    selection->shape = indices->shape;
    TRY(require_constant(call, indices, "indices") && reserve(call, selection) &&
        resolve_axis(call, attribute_integer(call, "axis", 0), data->rank, &axis));
    Walk walk = {0};
    for (int a = 0; a < data->rank; a++) {
        if (indices->shape.rank != data->rank ||
            (a != axis && indices->shape.dims[a] > data->dims[a]))
            return FAIL(call->error, "its indices do not fit the shape %s", shape_text(data).text);
        walk_add(&walk, indices->shape.dims[a], a == axis ? 0 : shape_stride(data, a));
    }
    for (size_t i = 0; i < selection->size; i++) {
        int64_t index = 0;
        TRY(resolve_index(call, indices->numbers[i], data->dims[axis], &index));
        selection->positions[i] =
            (uint32_t)(walk_next(&walk) + (size_t)(index * shape_stride(data, axis)));
    }
    return true;
}

static bool select_tuples(Call *call, Selection *selection) {
    const Shape *data = &call->inputs[0]->shape;
    const Value *indices = call->inputs[1];
    TRY(require_constant(call, indices, "indices"));
    int last = indices->shape.rank - 1;
    int batch = (int)attribute_integer(call, "batch_dims", 0);
    int width = last < 0 ? 0 : (int)indices->shape.dims[last];
    if (batch < 0 || batch > last || width < 1 || batch + width > data->rank ||
        shape_span(data, 0, batch) != shape_span(&indices->shape, 0, batch))
        return FAIL(call->error, "its indices do not fit the shape %s", shape_text(data).text);
    TRY(append_dims(call, &selection->shape, &indices->shape, 0, last) &&
        append_dims(call, &selection->shape, data, batch + width, data->rank) &&
        reserve(call, selection));
    int64_t inner = shape_span(data, batch + width, data->rank);
    int64_t per_batch = shape_span(&indices->shape, batch, last);
    for (int64_t i = 0, tuple = 0; i < (int64_t)selection->size; tuple++) {
        int64_t slice = tuple / per_batch;
        for (int k = 0; k < width; k++) {
            int64_t index = 0;
            int64_t length = data->dims[batch + k];
            TRY(resolve_index(call, indices->numbers[tuple * width + k], length, &index));
            slice = slice * length + index;
        }
        for (int64_t k = 0; k < inner; k++)
            selection->positions[i++] = (uint32_t)(slice * inner + k);
    }
    return true;
}

static bool gather(Call *call, const Selection *selection) {
    Rows rows;
    TRY(rows_begin(call, selection->shape, 1, &rows));
    for (size_t i = 0; i < selection->size; i++)
        rows_copy(&rows, call->inputs[0], selection->positions[i]);
    return rows_finish(call, &rows, call->inputs[0]->type, call->outputs);
}

// `selection` is that of the index 0, and `index_of` gives each element's place among the indices.
// Each is the sum over the axis of the data where a table finds the index, and else zero.
static bool gather_varying(Call *call, int axis, const Selection *selection, Walk index_of) {
    const Value *data = call->inputs[0];
    size_t length = (size_t)data->shape.dims[axis];
    size_t stride = (size_t)shape_stride(&data->shape, axis);
    Shape pairs = {2, {(int64_t)selection->size, (int64_t)length}};
    Value hot;
    Rows rows;
    TRY(emit_one_hot(call, call->inputs[1], length, true, &hot) &&
        rows_begin(call, selection->shape, length, &rows));
    rows.selects = true;
    if (is_constant(data)) {
        for (size_t i = 0; i < selection->size; i++) {
            size_t first = walk_next(&index_of) * length;
            for (size_t k = 0; k < length; k++)
                rows_add_scaled(&rows, value_number(data, selection->positions[i] + k * stride),
                                &hot, first + k);
            rows_next(&rows, 0);
        }
        return rows_finish(call, &rows, data->type, call->outputs);
    }
    Rows conditions;
    Rows options;
    TRY(rows_begin(call, pairs, 1, &conditions) && rows_begin(call, pairs, 1, &options));
    for (size_t i = 0; i < selection->size; i++)
        for (size_t k = 0, first = walk_next(&index_of) * length; k < length; k++) {
            rows_copy(&conditions, &hot, first + k);
            rows_copy(&options, data, selection->positions[i] + k * stride);
        }
    Value chosen;
    Value zero = constant_value(data->type, (Shape){0}, &(double){0});
    TRY(rows_finish(call, &conditions, TYPE_BOOL, &hot) &&
        rows_finish(call, &options, data->type, &chosen) &&
        emit_select(call, &hot, &chosen, &zero, &chosen));
    for (size_t i = 0; i < selection->size; i++) {
        for (size_t k = 0; k < length; k++)
            rows_add(&rows, 1, &chosen, i * length + k);
        rows_next(&rows, 0);
    }
    return rows_finish(call, &rows, data->type, call->outputs);
}

// The indices themselves, or zeros in place of those that vary.
static bool constant_indices(Call *call, Value *indices) {
    *indices = *call->inputs[1];
    if (is_constant(indices))
        return true;
    *indices =
        constant_value(indices->type, indices->shape, NEW_SCRATCH(call, double, indices->size));
    return indices->numbers;
}

bool lower_gather(Call *call) {
    Selection selection = {0};
    int axis = 0;
    TRY(resolve_axis(call, attribute_integer(call, "axis", 0), call->inputs[0]->shape.rank, &axis));
    Value indices;
    TRY(constant_indices(call, &indices) && select_slices(call, axis, &indices, &selection));
    if (is_constant(call->inputs[1]))
        return gather(call, &selection);
    Walk index_of = {0};
    walk_add(&index_of, shape_span(&call->inputs[0]->shape, 0, axis), 0);
    walk_add(&index_of, (int64_t)indices.size, 1);
    walk_add(&index_of, shape_stride(&call->inputs[0]->shape, axis), 0);
    return gather_varying(call, axis, &selection, index_of);
}

bool lower_array_feature_extractor(Call *call) {
    Selection selection = {0};
    Value indices = *call->inputs[1];
    indices.shape = shape_vector(indices.size);
    int axis = 0;
    TRY(resolve_axis(call, -1, call->inputs[0]->shape.rank, &axis) &&
        select_slices(call, axis, &indices, &selection));
    if (axis == 0)
        selection.shape = (Shape){2, {1, (int64_t)indices.size}};
    return gather(call, &selection);
}

bool lower_gather_elements(Call *call) {
    Selection selection = {0};
    Value indices;
    int axis = 0;
    TRY(constant_indices(call, &indices) && select_elements(call, &indices, &selection) &&
        resolve_axis(call, attribute_integer(call, "axis", 0), indices.shape.rank, &axis));
    return is_constant(call->inputs[1])
               ? gather(call, &selection)
               : gather_varying(call, axis, &selection,
                                walk_broadcast(&indices.shape, &indices.shape));
}

bool lower_gather_nd(Call *call) {
    Selection selection = {0};
    return select_tuples(call, &selection) && gather(call, &selection);
}

static bool scatter(Call *call, const Selection *selection, bool in_any_order) {
    static const char *const reductions[] = {"none", "add", NULL};
    const Value *data = call->inputs[0];
    const Value *updates = call->inputs[2];
    int adds = 0;
    expect_shape(call, &data->shape);
    TRY(attribute_choice(call, "reduction", reductions, &adds));
    if (updates->size != selection->size)
        return FAIL(call->error, "its updates do not have the shape %s",
                    shape_text(&selection->shape).text);
    // Each element's updates form a list, latest first. Links count from 1.
    uint32_t *latest = NEW_SCRATCH(call, uint32_t, data->size);
    uint32_t *earlier = NEW_SCRATCH(call, uint32_t, updates->size);
    Rows rows;
    TRY(latest && earlier &&
        rows_begin(call, data->shape, data->size ? 2 + updates->size / data->size : 0, &rows));
    for (uint32_t k = 0; k < updates->size; k++) {
        if (!adds && in_any_order && latest[selection->positions[k]])
            return REFUSE(call, "its indices name an element twice, and either update may win");
        earlier[k] = adds ? latest[selection->positions[k]] : 0;
        latest[selection->positions[k]] = k + 1;
    }
    for (size_t i = 0; i < data->size; i++) {
        if (adds || !latest[i])
            rows_add(&rows, 1, data, i);
        for (uint32_t link = latest[i]; link; link = earlier[link - 1])
            rows_add(&rows, 1, updates, link - 1);
        rows_next(&rows, 0);
    }
    return rows_finish(call, &rows, data->type, call->outputs);
}

bool lower_scatter_elements(Call *call) {
    Selection selection = {0};
    return select_elements(call, call->inputs[1], &selection) && scatter(call, &selection, false);
}

// onnxruntime shares its updates among threads.
bool lower_scatter_nd(Call *call) {
    Selection selection = {0};
    return select_tuples(call, &selection) && scatter(call, &selection, true);
}

bool lower_trilu(Call *call) {
    const Value *x = call->inputs[0];
    double diagonal = 0;
    int row_axis = 0;
    Rows rows;
    TRY(resolve_axis(call, -2, x->shape.rank, &row_axis) && read_scalar(call, "k", 1, &diagonal) &&
        rows_begin(call, x->shape, 1, &rows));
    bool upper = attribute_integer(call, "upper", 1);
    int64_t height = x->shape.dims[row_axis];
    int64_t width = x->shape.dims[row_axis + 1];
    for (int64_t i = 0; i < (int64_t)x->size; i++) {
        int64_t above = i % width - i / width % height - saturate(diagonal);
        if (upper ? above >= 0 : above <= 0)
            rows_add(&rows, 1, x, (size_t)i);
        rows_next(&rows, 0);
    }
    return rows_finish(call, &rows, x->type, call->outputs);
}
