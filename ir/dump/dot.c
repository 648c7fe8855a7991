#include "ir/dump/view.h"

enum { LONGEST_LINE = 120 };

static const char *const FILLS[OP_KIND_COUNT] = {
    [OP_INPUT] = "#e8eaee",      [OP_DENSE] = "#dbe8fb",   [OP_CONV] = "#dbe8fb",
    [OP_AFFINE] = "#eef3fb",     [OP_MAX] = "#ebdffa",     [OP_ACTIVATION] = "#fde8cf",
    [OP_ENSEMBLE] = "#dcf0dc",   [OP_LINK] = "#fdf3c4",    [OP_LABEL] = "#fdf3c4",
    [OP_SELECT] = "#ebdffa",     [OP_PRODUCT] = "#d9f1f2", [OP_CURVE] = "#d9f1f2",
    [OP_UNSUPPORTED] = "#fbd5d5"};

static void print_line(FILE *stream, const char *text) {
    fputs(*text ? "\\n" : "", stream);
    print_escaped(stream, SYNTAX_DOT, text, LONGEST_LINE);
}

static void print_node(FILE *stream, const View *view, size_t index) {
    const NodeView *node = &view->nodes[index];
    fprintf(stream, "  n%zu [fillcolor=\"%s\", label=\"%s %s from ", index, FILLS[node->node->kind],
            node->kind, shape_text(&node->node->shape).text);
    print_escaped(stream, SYNTAX_DOT, node->origin, LONGEST_LINE);
    print_line(stream, node->name);
    print_line(stream, node->attributes);
    if (view->has_bounds)
        fprintf(stream, "\\n[%s, %s]", number_text(node->lower).text,
                number_text(node->upper).text);
    print_line(stream, node->decisions);
    fputs("\"];\n", stream);
    for (size_t k = 0; k < node->operand_count; k++)
        fprintf(stream, "  n%zu -> n%zu;\n", node->operands[k], index);
}

static void print_port(FILE *stream, const PortView *port, size_t index) {
    fprintf(stream, "  p%zu [shape=plaintext, style=\"\", label=\"%s", index, port->variables);
    print_line(stream, port->name);
    if (port->port->role == ROLE_INPUT)
        fprintf(stream, "\"];\n  p%zu -> n%zu [style=dashed];\n", index, port->node);
    else
        fprintf(stream, "\"];\n  n%zu -> p%zu [style=dashed];\n", port->node, index);
}

bool write_dot(FILE *stream, View *view, Error *error) {
    (void)error;
    fputs("digraph network {\n  labelloc=t;\n  fontname=Helvetica;\n  label=\"", stream);
    print_escaped(stream, SYNTAX_DOT, view->title, LONGEST_LINE);
    fputs("\";\n  node [shape=box, style=\"rounded,filled\", fontname=Helvetica, fontsize=10];\n",
          stream);
    for (size_t n = 0; n < view->node_count; n++)
        print_node(stream, view, n);
    for (size_t p = 0; p < view->port_count; p++)
        print_port(stream, &view->ports[p], p);
    fputs("}\n", stream);
    return true;
}
