// Vectors of finite numbers, such as a centre or a counterexample, as .npy or as text.
#ifndef MILPC_FRONTEND_VECTOR_H
#define MILPC_FRONTEND_VECTOR_H

#include "ir/graph.h"

enum { MAX_VECTOR_BYTES = 256 << 20, MAX_VECTOR_VALUES = 1 << 24 };

typedef struct {
    double *values; // in row-major order
    size_t count;
    Shape shape;   // that of a .npy array; flat for text
    bool is_bytes; // a .npy array of uint8
} Vector;

// Reads a plain or gzipped file, which its content shows to be .npy or text. Messages name it.
bool vector_read(const char *path, Arena *arena, Vector *vector, Error *error);
// The same for a file's bytes or a "V,V,…" string, with a NUL after the `size` bytes.
bool vector_parse(const char *data, size_t size, Arena *arena, Vector *vector, Error *error);
// Checks that it has a value per input, and not the input's axes in another order.
bool vector_fits_inputs(const Vector *vector, const Graph *graph, Error *error);
// Writes a .npy file, whole or not at all. Its type is `type` if that holds every value exactly,
// and otherwise the next wider one that does.
bool vector_write(const char *path, const double *values, const Shape *shape, FloatType type,
                  Error *error);

#endif
