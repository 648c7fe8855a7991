// Operators that combine the elements along axes.
#include "frontend/onnx/emit.h"
#include "frontend/onnx/operators.h"
#include "frontend/onnx/smooth.h"

#include <math.h>

// Combines each run of `run` elements of a constant. Integers make the order of steps matter.
static Number fold_run(Reduction reduction, const Value *x, size_t first, size_t run) {
    bool squares = reduction == REDUCE_L2 || reduction == REDUCE_SQUARES;
    Number total = number_exact(reduction == REDUCE_PROD);
    for (size_t k = first; k < first + run; k++) {
        Number term = value_number(x, k);
        term = squares ? number_multiply(term, term) : term;
        total = reduction == REDUCE_PROD ? number_multiply(total, term) : number_add(total, term);
    }
    if (reduction == REDUCE_L2)
        return number_sqrt(total);
    return reduction == REDUCE_MEAN ? number_divide(total, number_exact((double)run)) : total;
}

static bool reduce(Call *call, const bool reduced[MAX_RANK], bool keep_dims) {
    Reduction reduction = (Reduction)call->variant;
    Value x = *call->inputs[0];
    // Moving the reduced axes to the end makes every group a run.
    int order[MAX_RANK];
    int placed = 0;
    Shape shape = {0};
    for (int axis = 0; axis < x.shape.rank; axis++) {
        if (!reduced[axis])
            order[placed++] = axis;
        if (!reduced[axis] || keep_dims)
            shape.dims[shape.rank++] = reduced[axis] ? 1 : x.shape.dims[axis];
    }
    size_t run = 1;
    for (int axis = 0; axis < x.shape.rank; axis++)
        if (reduced[axis]) {
            order[placed++] = axis;
            run *= (size_t)x.shape.dims[axis];
        }
    bool squares = !is_constant(&x) && (reduction == REDUCE_L2 || reduction == REDUCE_SQUARES);
    TRY(!squares || emit_curve(call, &x, CURVE_SQUARE, &x));
    TRY((reduction != REDUCE_L1 || emit_abs(call, &x, &x)) && emit_transpose(call, &x, order, &x));
    if (reduction == REDUCE_MAX || reduction == REDUCE_MIN)
        return emit_extremum(call, &x, reduction == REDUCE_MAX ? 1 : -1, shape, call->outputs);
    Rows rows;
    TRY(rows_begin(call, shape, run, &rows));
    Number weight = number_reciprocal(reduction == REDUCE_MEAN ? (double)run : 1);
    if (reduction == REDUCE_MEAN)
        rows_divide_late(&rows);
    if (is_constant(&x))
        rows.rounding.run.products = (unsigned)run + 2;
    for (size_t i = 0; i < rows.size; i++) {
        for (size_t k = 0; k < run && !is_constant(&x); k++)
            rows_add_scaled(&rows, weight, &x, i * run + k);
        if (is_constant(&x))
            rows_add_constant(&rows, fold_run(reduction, &x, i * run, run));
        rows_next(&rows, 0);
    }
    return rows_finish(call, &rows, x.type, call->outputs) &&
           (!squares || reduction != REDUCE_L2 ||
            emit_curve(call, call->outputs, CURVE_SQRT, call->outputs));
}

bool lower_reduce(Call *call) {
    Integers given;
    int axes[MAX_RANK];
    size_t count = 0;
    TRY(read_integers(call, "axes", 1, &given));
    given.given = given.count || attribute_integer(call, "noop_with_empty_axes", 0);
    TRY(resolve_axes(call, given, call->inputs[0]->shape.rank, axes, &count));
    bool reduced[MAX_RANK] = {0};
    for (size_t i = 0; i < count; i++)
        reduced[axes[i]] = true;
    return reduce(call, reduced, attribute_integer(call, "keepdims", 1));
}

bool lower_global_pool(Call *call) {
    bool reduced[MAX_RANK] = {0};
    for (int axis = 2; axis < MAX_RANK; axis++)
        reduced[axis] = true;
    return reduce(call, reduced, true);
}

bool lower_cumsum(Call *call) {
    const Value *x = call->inputs[0];
    double given = 0;
    int axis = 0;
    TRY(read_scalar(call, "axis", 1, &given) &&
        resolve_axis(call, saturate(given), x->shape.rank, &axis));
    size_t length = (size_t)x->shape.dims[axis];
    size_t stride = (size_t)shape_stride(&x->shape, axis);
    bool exclusive = attribute_integer(call, "exclusive", 0);
    bool reverse = attribute_integer(call, "reverse", 0);
    Rows rows;
    TRY(rows_begin(call, x->shape, length / 2 + 1, &rows));
    for (size_t i = 0; i < rows.size; i++) {
        size_t at = i / stride % length;
        size_t end = reverse ? length : at + !exclusive;
        for (size_t k = reverse ? at + exclusive : 0; k < end; k++)
            rows_add(&rows, 1, x, i - at * stride + k * stride);
        rows_next(&rows, 0);
    }
    return rows_finish(call, &rows, x->type, call->outputs);
}
