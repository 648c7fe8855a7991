// NumPy's .npy format, versions 1 to 3, for arrays of real numbers.
#ifndef MILPC_FRONTEND_NPY_H
#define MILPC_FRONTEND_NPY_H

#include "frontend/vector.h"

#include <stdio.h>
#include <string.h>

#define NPY_MAGIC "\x93NUMPY"

static inline bool is_npy(const char *data) {
    return strncmp(data, NPY_MAGIC, strlen(NPY_MAGIC)) == 0;
}

// `data` starts with NPY_MAGIC, and has a NUL after its `size` bytes. There may be `most` values,
// which need not be finite.
bool npy_parse(const char *data, size_t size, size_t most, Arena *arena, Vector *vector,
               Error *error);
// Writes float32 or float16 if `type` says so and that is exact, and otherwise a wider type.
void npy_print(FILE *stream, const double *values, const Shape *shape, FloatType type);

#endif
