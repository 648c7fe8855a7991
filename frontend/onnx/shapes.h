// Shapes from a model, held to the importer's limits.
#ifndef MILPC_FRONTEND_ONNX_SHAPES_H
#define MILPC_FRONTEND_ONNX_SHAPES_H

#include "ir/shape.h"
#include "support/error.h"

// Checks the limits. Any product of a checked shape's dimensions is within them too.
bool check_shape(const Shape *shape, Error *error);
bool shape_append(Shape *shape, int64_t dimension, Error *error);
bool shape_from(const int64_t *dims, size_t count, Shape *shape, Error *error);
// Widens `shape` to the broadcast of itself and `other`.
bool shape_broadcast(Shape *shape, const Shape *other, Error *error);
bool check_broadcasts_to(const Shape *from, const Shape *to, Error *error);
// For a layer each of whose outputs is a sum of `terms` products.
bool check_products(const Shape *output, size_t terms, Error *error);

#endif
