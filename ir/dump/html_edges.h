// The graph's edges. Each row draws its own slice of them, so they stay joined as blocks fold.
#ifndef MILPC_IR_DUMP_HTML_EDGES_H
#define MILPC_IR_DUMP_HTML_EDGES_H

#include "ir/dump/view.h"

enum { ROW_HEIGHT = 48, MOST_LANES = 12 };

// An edge that skips rows runs beside them, in a lane that its source holds until its last reader.
// Lanes count from 1, and past the limit they are shared.
typedef struct {
    const View *view;
    size_t *lanes; // per node, or 0
    size_t width;  // in pixels
    size_t busy_until[MOST_LANES + 1];
} EdgeDrawing;

bool edges_start(View *view, EdgeDrawing *edges, Error *error);
// These two are called in the order of the rows.
void edges_print_node(FILE *stream, EdgeDrawing *edges, size_t node);
// Draws the heading of a block both ways, and the style shows one.
void edges_print_fold(FILE *stream, const EdgeDrawing *edges, size_t first, size_t end);

#endif
