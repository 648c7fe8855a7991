// Tensor shapes. Elements are always numbered in row-major order.
#ifndef MILPC_IR_SHAPE_H
#define MILPC_IR_SHAPE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MAX_RANK = 8 };

typedef struct {
    int rank;
    int64_t dims[MAX_RANK];
} Shape;

typedef struct {
    char text[MAX_RANK * 21 + 3];
} ShapeText;

// SIZE_MAX if a dimension is negative or the product overflows.
size_t shape_size(const Shape *shape);
bool shape_equal(const Shape *a, const Shape *b);
// Without its axes of length 1, which do not change how elements are numbered.
Shape shape_squeeze(const Shape *shape);
void shape_coordinates(const Shape *shape, size_t index, int64_t coordinates[MAX_RANK]);
// As in "[1,3,32,32]".
ShapeText shape_text(const Shape *shape);

static inline Shape shape_vector(size_t size) {
    return (Shape){1, {(int64_t)size}};
}

#endif
