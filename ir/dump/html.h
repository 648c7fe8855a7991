// The parts of the HTML page. It loads nothing, so it can be mailed or archived.
#ifndef MILPC_IR_DUMP_HTML_H
#define MILPC_IR_DUMP_HTML_H

#include "ir/dump/view.h"

// Only the first smooth nodes get a card.
enum { MOST_CARDS = 200 };

void html_style(FILE *stream);
// The page's one script, the controls that it shows, and the policy's source that allows only it.
void html_script(FILE *stream);
void html_controls(FILE *stream);
void html_script_source(FILE *stream);

// Each writes sections of the page.
bool html_layers(FILE *stream, View *view, Error *error);
bool html_points(FILE *stream, View *view, Error *error);
void html_binaries(FILE *stream, const View *view);
void html_smooth(FILE *stream, const View *view);
void html_trees(FILE *stream, const View *view);

// A node's number, kind and name, which lead to its row. That row leads back to the id "d<index>"
// of a smooth unit or an ensemble.
void html_node_link(FILE *stream, const View *view, size_t index);
// Writes an input as pictures, or returns false if its shape is not that of an image.
// `counterexample` may be NULL.
bool html_pictures(FILE *stream, const Shape *shape, const double *center,
                   const double *counterexample);

static inline void html_text(FILE *stream, const char *text) {
    print_escaped(stream, SYNTAX_HTML, text, SIZE_MAX);
}

#endif
