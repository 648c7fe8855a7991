// Visits a tensor's elements in a strided order: a broadcast, a transpose, a slice or a tiling.
#ifndef MILPC_FRONTEND_ONNX_WALK_H
#define MILPC_FRONTEND_ONNX_WALK_H

#include "ir/shape.h"

enum { MAX_WALK_RANK = 2 * MAX_RANK };

typedef struct {
    int rank;
    int64_t counts[MAX_WALK_RANK], strides[MAX_WALK_RANK], at[MAX_WALK_RANK];
    int64_t index;
} Walk;

// The product of the dimensions from `from` up to, but without, `to`.
static inline int64_t shape_span(const Shape *shape, int from, int to) {
    int64_t product = 1;
    for (int axis = from; axis < to; axis++)
        product *= shape->dims[axis];
    return product;
}

static inline int64_t shape_stride(const Shape *shape, int axis) {
    return shape_span(shape, axis + 1, shape->rank);
}

// Adds an innermost loop.
static inline void walk_add(Walk *walk, int64_t count, int64_t stride) {
    walk->counts[walk->rank] = count;
    walk->strides[walk->rank++] = stride;
}

// Reads `from` as if it had the shape `to`, to which it broadcasts.
static inline Walk walk_broadcast(const Shape *from, const Shape *to) {
    Walk walk = {0};
    for (int axis = 0; axis < to->rank; axis++) {
        int own = axis - (to->rank - from->rank);
        walk_add(&walk, to->dims[axis],
                 own < 0 || from->dims[own] == 1 ? 0 : shape_stride(from, own));
    }
    return walk;
}

// Returns the current index and moves on. After the last, the walk starts again.
static inline size_t walk_next(Walk *walk) {
    size_t index = (size_t)walk->index;
    for (int axis = walk->rank - 1; axis >= 0; axis--) {
        walk->index += walk->strides[axis];
        if (++walk->at[axis] < walk->counts[axis])
            break;
        walk->index -= walk->strides[axis] * walk->counts[axis];
        walk->at[axis] = 0;
    }
    return index;
}

#endif
