#include "ir/dump/view.h"

static void print_node(FILE *stream, const View *view, size_t index) {
    const NodeView *node = &view->nodes[index];
    fprintf(stream, "%%%zu = %s", index, node->kind);
    for (size_t k = 0; k < node->operand_count; k++)
        fprintf(stream, "%s%%%zu", k ? ", " : "(", node->operands[k]);
    fprintf(stream, "%s %s  from %s \"%s\"\n", node->operand_count ? ")" : "",
            shape_text(&node->node->shape).text, node->origin, node->name);
    if (*node->attributes)
        fprintf(stream, "    %s\n", node->attributes);
    if (view->has_bounds)
        fprintf(stream, "    bounds [%s, %s]\n", number_text(node->lower).text,
                number_text(node->upper).text);
    if (*node->decisions)
        fprintf(stream, "    %s\n", node->decisions);
}

static void print_port(FILE *stream, const View *view, const PortView *shown) {
    const Port *port = shown->port;
    fprintf(stream, "%s %s = %%%zu", role_name(port->role), shown->variables, shown->node);
    Element offset = port->first - view->nodes[shown->node].node->first;
    if (offset)
        fprintf(stream, "+%u", offset);
    fprintf(stream, " %s %s \"%s\"\n", shape_text(&port->shape).text, float_type_name(port->type),
            shown->name);
}

bool write_text(FILE *stream, View *view, Error *error) {
    (void)error;
    for (size_t n = 0; n < view->node_count; n++)
        print_node(stream, view, n);
    fputc('\n', stream);
    for (size_t p = 0; p < view->port_count; p++)
        print_port(stream, view, &view->ports[p]);
    print_property(stream, SYNTAX_PLAIN, view->problem);
    return true;
}
