// The runs of nodes that the page can fold into one row.
#ifndef MILPC_IR_DUMP_FOLDS_H
#define MILPC_IR_DUMP_FOLDS_H

#include "ir/dump/view.h"

typedef struct {
    size_t first, end; // at least two nodes
    const char *label; // has been through `printable`
} NodeFold;

// Two folds are apart or nested, and a fold comes before those in it.
typedef struct {
    NodeFold *at;
    size_t count, capacity;
} Folds;

// They live in the view's arena.
bool find_folds(View *view, Folds *folds, Error *error);

#endif
