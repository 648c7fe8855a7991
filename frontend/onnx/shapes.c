#include "frontend/onnx/shapes.h"

#include "frontend/onnx/limits.h"

bool check_shape(const Shape *shape, Error *error) {
    int64_t size = 1;
    for (int axis = 0; axis < shape->rank; axis++) {
        int64_t dimension = shape->dims[axis];
        if (dimension < 0)
            return FAIL(error, "the shape %s has a negative dimension", shape_text(shape).text);
        if (dimension > MAX_TENSOR_ELEMENTS / size)
            return FAIL(error, "the shape %s passes the limit of %d elements in a tensor",
                        shape_text(shape).text, MAX_TENSOR_ELEMENTS);
        size *= dimension ? dimension : 1;
    }
    return true;
}

bool shape_append(Shape *shape, int64_t dimension, Error *error) {
    if (shape->rank == MAX_RANK)
        return FAIL(error, "a tensor passes the limit of %d dimensions", MAX_RANK);
    shape->dims[shape->rank++] = dimension;
    return true;
}

bool shape_from(const int64_t *dims, size_t count, Shape *shape, Error *error) {
    *shape = (Shape){0};
    for (size_t i = 0; i < count; i++)
        TRY(shape_append(shape, dims[i], error));
    return check_shape(shape, error);
}

bool shape_broadcast(Shape *shape, const Shape *other, Error *error) {
    const Shape *shorter = shape->rank < other->rank ? shape : other;
    Shape result = shorter == shape ? *other : *shape;
    for (int axis = 0; axis < shorter->rank; axis++) {
        int64_t *dimension = &result.dims[result.rank - shorter->rank + axis];
        if (*dimension == 1)
            *dimension = shorter->dims[axis];
        else if (shorter->dims[axis] != 1 && shorter->dims[axis] != *dimension)
            return FAIL(error, "the shapes %s and %s do not broadcast", shape_text(shape).text,
                        shape_text(other).text);
    }
    *shape = result;
    return check_shape(shape, error);
}

bool check_broadcasts_to(const Shape *from, const Shape *to, Error *error) {
    Shape both = *to;
    TRY(shape_broadcast(&both, from, error));
    return shape_equal(&both, to) || FAIL(error, "the shape %s does not broadcast to %s",
                                          shape_text(from).text, shape_text(to).text);
}

bool check_products(const Shape *output, size_t terms, Error *error) {
    return (double)shape_size(output) * (double)terms <= MAX_LAYER_PRODUCTS ||
           FAIL(error, "it passes the limit of %.0f multiplications", MAX_LAYER_PRODUCTS);
}
