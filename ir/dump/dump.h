// A problem written out for people and their tools. The same problem always gives the same bytes.
#ifndef MILPC_IR_DUMP_DUMP_H
#define MILPC_IR_DUMP_DUMP_H

#include "ir/problem.h"

#include <stdio.h>

typedef enum { DUMP_TEXT, DUMP_JSON, DUMP_DOT, DUMP_HTML } DumpFormat;

typedef struct {
    const Problem *problem; // need not have passed validation; bounds are shown if it has them
    DumpFormat format;
    const char *title; // the model's path, shown without its folder; may be NULL
    // A value per input, or NULL. Given bounds, HTML shows them, as pictures where an input is an
    // image; without a centre it takes the middle of the input's bounds.
    const double *center, *counterexample;
} Dump;

// Errors of the stream are left for the caller to find.
bool dump_write(FILE *stream, const Dump *dump, Error *error);

#endif
