// The parts of the HTML page. It has no script and loads nothing, so it can be mailed or archived.
#ifndef MILPC_IR_DUMP_HTML_H
#define MILPC_IR_DUMP_HTML_H

#include "ir/dump/view.h"

extern const char PAGE_STYLE[];

// Each writes sections of the page.
bool html_layers(FILE *stream, View *view, Error *error);
bool html_points(FILE *stream, View *view, Error *error);
// Writes an input as pictures, or returns false if its shape is not that of an image.
// `counterexample` may be NULL.
bool html_pictures(FILE *stream, const Shape *shape, const double *center,
                   const double *counterexample);

static inline void html_text(FILE *stream, const char *text) {
    print_escaped(stream, SYNTAX_HTML, text, SIZE_MAX);
}

#endif
