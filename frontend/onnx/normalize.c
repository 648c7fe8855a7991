#include "frontend/onnx/normalize.h"

#include "frontend/onnx/emit.h"

#include <math.h>

// One of --mean and --std, and how the current input reads it.
typedef struct {
    const char *option;
    const double *numbers;
    size_t count;
    Walk walk;
} Statistic;

static bool is_uniform(const Statistic *statistic) {
    for (size_t i = 1; i < statistic->count; i++)
        TRY(statistic->numbers[i] == statistic->numbers[0]);
    return true;
}

// Channels come after the batch in ONNX, last in Keras, and first in an image without a batch.
// `found` is −1 if none of these axes has the statistic's length.
static bool find_channels(Call *call, const Statistic *statistic, const Shape *shape, size_t total,
                          int *found) {
    *found = -1;
    for (int axis = 0; axis < shape->rank; axis++) {
        bool usual = axis == 1 || axis == shape->rank - 1 || (axis == 0 && shape->rank == 3);
        if (!usual || shape->dims[axis] != (int64_t)statistic->count)
            continue;
        if (*found >= 0 && !is_uniform(statistic))
            return FAIL(call->error,
                        "%s is ambiguous: its %zu values fit more than one axis of the shape %s, "
                        "axis %d and axis %d; give one value for each of the %zu input elements",
                        statistic->option, statistic->count, shape_text(shape).text, *found, axis,
                        total);
        *found = axis;
    }
    return true;
}

static bool align(Call *call, Statistic *statistic, const Value *x, size_t offset, size_t total) {
    int axis = -1;
    TRY(find_channels(call, statistic, &x->shape, total, &axis));
    statistic->walk = (Walk){0};
    if (statistic->count == total) {
        statistic->walk.index = (int64_t)offset;
        walk_add(&statistic->walk, (int64_t)x->size, 1);
    } else if (axis >= 0) {
        walk_add(&statistic->walk, x->shape.dims[axis], 1);
        walk_add(&statistic->walk, shape_stride(&x->shape, axis), 0);
    } else if (statistic->count > 1) {
        return FAIL(call->error,
                    "%s has %zu values, but the shape is %s; give one value, one per channel, or "
                    "one for each of the %zu input elements",
                    statistic->option, statistic->count, shape_text(&x->shape).text, total);
    }
    return true;
}

bool normalize_input(Call *call, const OnnxOptions *options, Value *x, size_t offset,
                     size_t total) {
    Statistic mean = {"--mean", options->mean, options->mean_count, {0}};
    Statistic std = {"--std", options->std, options->std_count, {0}};
    if (!mean.count && !std.count)
        return true;
    Rows rows;
    TRY(align(call, &mean, x, offset, total) && align(call, &std, x, offset, total) &&
        rows_begin(call, x->shape, 1, &rows));
    RunError *run = &rows.rounding.run;
    run->products = 2; // each statistic is rounded to the input's type
    for (size_t i = 0; i < x->size; i++) {
        double center = mean.count ? mean.numbers[walk_next(&mean.walk)] : 0;
        double spread = std.count ? std.numbers[walk_next(&std.walk)] : 1;
        if (!isfinite(center) || !isfinite(spread) || spread <= 0)
            return FAIL(call->error, "--mean must be finite, and --std finite and positive");
        rows_add_scaled(&rows, number_reciprocal(spread), x, i);
        rows_add_constant(&rows, number_divide(number_exact(-center), number_exact(spread)));
        rows_refine(call, &rows, wide_divide(1, (Wide){spread, 0}), center, 0);
        rows_next(&rows, 0);
        run->early_gain = greater(greater(fabs(center), 1), run->early_gain);
        run->late_scale = greater(1 / spread, run->late_scale);
    }
    call->op = "Normalize";
    return rows_finish(call, &rows, x->type, x);
}
