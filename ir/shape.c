#include "ir/shape.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

size_t shape_size(const Shape *shape) {
    size_t size = 1;
    for (int axis = 0; axis < shape->rank; axis++)
        if (shape->dims[axis] < 0 || __builtin_mul_overflow(size, shape->dims[axis], &size))
            return SIZE_MAX;
    return size;
}

bool shape_equal(const Shape *a, const Shape *b) {
    return a->rank == b->rank && !memcmp(a->dims, b->dims, (size_t)a->rank * sizeof *a->dims);
}

Shape shape_squeeze(const Shape *shape) {
    Shape squeezed = {0};
    for (int axis = 0; axis < shape->rank; axis++)
        if (shape->dims[axis] != 1)
            squeezed.dims[squeezed.rank++] = shape->dims[axis];
    return squeezed;
}

void shape_coordinates(const Shape *shape, size_t index, int64_t coordinates[MAX_RANK]) {
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        coordinates[axis] = (int64_t)(index % (size_t)shape->dims[axis]);
        index /= (size_t)shape->dims[axis];
    }
}

ShapeText shape_text(const Shape *shape) {
    ShapeText result = {"["};
    size_t length = 1;
    for (int axis = 0; axis < shape->rank; axis++)
        length += (size_t)snprintf(result.text + length, sizeof result.text - length, "%s%" PRId64,
                                   axis ? "," : "", shape->dims[axis]);
    result.text[length] = ']';
    return result;
}
