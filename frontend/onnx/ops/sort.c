// TopK, which is also how sorting is exported. A sorting network takes one ReLU for each
// comparison.
#include "frontend/onnx/emit.h"
#include "frontend/onnx/operators.h"

// One round of Batcher's merge sort, which compares places `distance` apart while it merges sorted
// runs of `run` places, on every line of `length` places.
typedef struct {
    size_t length, run, distance;
} Round;

static bool leads_a_pair(const Round *round, size_t element) {
    size_t place = element % round->length;
    size_t partner = place + round->distance;
    bool in_turn = (place / round->distance % 2 == 0) == (round->distance == round->run);
    return in_turn && partner < round->length &&
           place / (2 * round->run) == partner / (2 * round->run);
}

// With the larger first (sign 1), the pair (a, b) becomes (a + e, b − e), where e = relu(b − a).
static bool exchange(Call *call, const Round *round, double sign, Value *x) {
    size_t *pair_of = NEW_SCRATCH(call, size_t, x->size); // counted from 1
    TRY(pair_of);
    size_t pairs = 0;
    for (size_t i = 0; i < x->size; i++)
        if (leads_a_pair(round, i))
            pair_of[i] = pair_of[i + round->distance] = ++pairs;
    if (!pairs)
        return true;
    Rows rows;
    TRY(rows_begin(call, shape_vector(pairs), 2, &rows));
    rows.selects = true;
    for (size_t i = 0; i < x->size; i++)
        if (leads_a_pair(round, i)) {
            rows_add(&rows, sign, x, i + round->distance);
            rows_add(&rows, -sign, x, i);
            rows_next(&rows, 0);
        }
    Value excess;
    TRY(rows_finish(call, &rows, TYPE_DOUBLE, &excess) && emit_relu(call, &excess, &excess) &&
        rows_begin(call, x->shape, 2, &rows));
    rows.selects = true;
    for (size_t i = 0; i < x->size; i++) {
        rows_add(&rows, 1, x, i);
        if (pair_of[i])
            rows_add(&rows, leads_a_pair(round, i) ? sign : -sign, &excess, pair_of[i] - 1);
        rows_next(&rows, 0);
    }
    return rows_finish(call, &rows, x->type, x);
}

// Sorts along the last axis, and keeps the first `count` places.
static bool keep_first(Call *call, double sign, int64_t count, Value *x) {
    Shape shape = x->shape;
    int last = shape.rank - 1;
    size_t length = (size_t)shape.dims[last];
    shape.dims[last] = count;
    if (count == 1)
        return emit_extremum(call, x, sign, shape, x);
    for (size_t run = 1; run < length; run *= 2)
        for (size_t distance = run; distance > 0; distance /= 2)
            TRY(exchange(call, &(Round){length, run, distance}, sign, x));
    Walk walk = walk_broadcast(&x->shape, &x->shape);
    walk.counts[last] = count;
    return emit_walk(call, x, walk, shape, x);
}

// The indices stay unset.
bool lower_top_k(Call *call) {
    Value *x = call->outputs;
    *x = *call->inputs[0];
    int rank = x->shape.rank;
    int axis = 0;
    double wanted = (double)attribute_integer(call, "k", 0);
    TRY(resolve_axis(call, attribute_integer(call, "axis", -1), rank, &axis) &&
        read_scalar(call, "K", 1, &wanted));
    int64_t count = saturate(wanted);
    if (count < 1 || count > x->shape.dims[axis])
        return FAIL(call->error, "it takes %g elements along an axis of the shape %s", wanted,
                    shape_text(&x->shape).text);
    if (count > 1 && !attribute_integer(call, "sorted", 1))
        return REFUSE(call, "with sorted=0 the order of its values is not defined");
    int order[MAX_RANK] = {0, 1, 2, 3, 4, 5, 6, 7};
    order[axis] = rank - 1;
    order[rank - 1] = axis;
    return emit_transpose(call, x, order, x) &&
           keep_first(call, attribute_integer(call, "largest", 1) ? 1 : -1, count, x) &&
           emit_transpose(call, x, order, x);
}
