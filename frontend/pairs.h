// The Python literal by which VNN-COMP names several networks: [('f', 'a.onnx'), ('g', 'b.onnx')].
#ifndef MILPC_FRONTEND_PAIRS_H
#define MILPC_FRONTEND_PAIRS_H

#include "support/arena.h"

typedef struct {
    const char *name, *file;
} Pair;

// Tells such a literal from a file's name.
bool looks_like_pairs(const char *text);
// Takes lists and tuples, either kind of quotes, and trailing commas.
bool pairs_parse(const char *text, Arena *arena, Pair **pairs, size_t *count, Error *error);

#endif
