// What every format shows of a problem, worked out once.
#ifndef MILPC_IR_DUMP_VIEW_H
#define MILPC_IR_DUMP_VIEW_H

#include "ir/census.h"
#include "ir/dump/dump.h"
#include "ir/dump/spelling.h"

#include <jansson.h>

// All text here has been through `printable`.
typedef struct {
    const Node *node;
    const char *name, *origin;
    const char *kind; // the IR operator, with an activation's kind in its place
    const size_t *operands;
    size_t operand_count;
    size_t last_reader;     // 0 if no node reads it
    const char *attributes; // as in "kernel=[3,3] stride=[1,1]"
    const char *decisions;  // as in "12 of 64 open"; empty for a node that decides nothing
    Census census;
    // Over all its elements. Only if the view has bounds.
    double lower, upper, least_width, median_width, greatest_width;
} NodeView;

typedef struct {
    const Port *port;
    const char *name;
    const char *variables; // as in "Y_0..Y_9"
    size_t first_variable;
    size_t node;
} PortView;

typedef struct {
    const Dump *dump;
    const Problem *problem;
    const char *title;
    NodeView *nodes;
    PortView *ports;
    size_t node_count, port_count;
    bool has_bounds;
    Census census;
    Arena arena;
} View;

// The caller frees `view->arena`, after a failure too.
bool view_build(const Dump *dump, View *view, Error *error);

// A new JSON object, or NULL without memory.
json_t *node_attributes(const Node *node);
json_t *json_integers(const int64_t *values, int count);
// The name itself if it is UTF-8, and otherwise its `printable` form.
json_t *json_name(const char *bytes);

// Each format's file defines its own.
bool write_text(FILE *stream, View *view, Error *error);
bool write_json(FILE *stream, View *view, Error *error);
bool write_dot(FILE *stream, View *view, Error *error);
bool write_html(FILE *stream, View *view, Error *error);

#endif
