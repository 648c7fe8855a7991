// A CSV file of numbers as people save it: with or without a title, a header and an index column.
#ifndef MILPC_FRONTEND_SHEET_H
#define MILPC_FRONTEND_SHEET_H

#include "support/arena.h"

enum { MAX_DATA_BYTES = 1 << 30, MAX_DATA_VALUES = 1 << 27, MAX_SAMPLES = 1 << 20 };

typedef struct {
    double *values; // row after row
    size_t rows, columns;
    const char **titles; // of each column; NULL without a header
    size_t *lines;       // of each row; may be NULL
} Sheet;

// `data` has a NUL after its `size` bytes. Messages get `path` and the line.
bool sheet_parse(const char *path, const char *data, size_t size, Arena *arena, Sheet *sheet,
                 Error *error);
// Whether that is what people call a column of labels.
bool sheet_is_label_title(const char *title);

#endif
