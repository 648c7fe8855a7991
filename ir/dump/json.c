// Jansson's "o" takes a reference and fails on NULL, so a lack of memory travels up as NULL.
#include "ir/dump/view.h"

// Takes both, and returns the longer array.
static json_t *appended(json_t *array, json_t *item) {
    if (json_array_append_new(array, item) == 0)
        return array;
    json_decref(array);
    return NULL;
}

static json_t *element_values(const double *values, const Node *node) {
    json_t *array = values ? json_array() : json_null();
    for (size_t i = 0; values && array && i < node->size; i++)
        array = appended(array, json_real(values[node->first + i]));
    return array;
}

static json_t *census_json(const Census *census) {
    return json_pack("{sI sI sI sI sI sI}", "activations", (json_int_t)census->activations,
                     "unstable", (json_int_t)census->open, "maxima", (json_int_t)census->maxima,
                     "candidates", (json_int_t)census->candidates, "survivors",
                     (json_int_t)census->survivors, "binaries",
                     (json_int_t)census_binaries(census));
}

static json_t *node_json(const View *view, size_t index) {
    const NodeView *shown = &view->nodes[index];
    const Node *node = shown->node;
    const Bounds *bounds = &view->problem->bounds;
    json_t *operands = json_array();
    for (size_t k = 0; k < shown->operand_count; k++)
        operands = appended(operands, json_integer((json_int_t)shown->operands[k]));
    return json_pack("{sI so so ss so so so so so so}", "id", (json_int_t)index, "name",
                     json_name(node->name), "onnx_operator", json_name(node->origin), "operator",
                     shown->kind, "shape", json_integers(node->shape.dims, node->shape.rank),
                     "operands", operands, "attributes", node_attributes(node), "census",
                     census_json(&shown->census), "lower", element_values(bounds->lower, node),
                     "upper", element_values(bounds->upper, node));
}

static json_t *port_json(const View *view, const PortView *shown) {
    const Port *port = shown->port;
    return json_pack("{ss so so ss sI sI sI}", "role", role_name(port->role), "name",
                     json_name(port->name), "shape",
                     json_integers(port->shape.dims, port->shape.rank), "type",
                     float_type_name(port->type), "node", (json_int_t)shown->node, "offset",
                     (json_int_t)(port->first - view->nodes[shown->node].node->first),
                     "first_variable", (json_int_t)shown->first_variable);
}

static json_t *comparison_json(const char *kind, const Expression *expression) {
    json_t *terms = json_array();
    for (size_t k = 0; k < expression->count; k++) {
        const Term *term = &expression->terms[k];
        json_t *variable = json_sprintf("%c_%u", role_letter(term->role), term->index);
        terms = appended(terms, json_pack("[of]", variable, term->coefficient));
    }
    return json_pack("{ss so sf}", "kind", kind, "terms", terms, "constant", expression->constant);
}

static json_t *formula_json(const Formula *formula) {
    static const char *const KINDS[] = {[FORMULA_AT_MOST] = "<=",
                                        [FORMULA_BELOW] = "<",
                                        [FORMULA_EQUAL] = "=",
                                        [FORMULA_AND] = "and",
                                        [FORMULA_OR] = "or"};
    if (formula_is_comparison(formula))
        return comparison_json(KINDS[formula->kind], &formula->expression);
    json_t *children = json_array();
    for (size_t c = 0; c < formula->child_count; c++)
        children = appended(children, formula_json(&formula->children[c]));
    return json_pack("{ss so}", "kind", KINDS[formula->kind], "children", children);
}

bool write_json(FILE *stream, View *view, Error *error) {
    const Problem *problem = view->problem;
    json_t *nodes = json_array();
    json_t *ports = json_array();
    for (size_t n = 0; n < view->node_count; n++)
        nodes = appended(nodes, node_json(view, n));
    for (size_t p = 0; p < view->port_count; p++)
        ports = appended(ports, port_json(view, &view->ports[p]));
    json_t *root = json_pack("{so so so so sb}", "nodes", nodes, "tensors", ports, "census",
                             census_json(&view->census), "property",
                             formula_json(&problem->property), "empty", problem->bounds.empty);
    bool ok = root && (json_dumpf(root, stream, JSON_COMPACT) == 0 || ferror(stream));
    json_decref(root);
    fputc('\n', stream);
    return ok || FAIL_MEMORY(error);
}
