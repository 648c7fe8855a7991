#include "frontend/text.h"
#include "frontend/vnnlib/vnnlib.h"

#include <string.h>

// A property that only describes a region may leave the outputs out, but none may declare a part
// of them: that is how one written for another model looks.
static bool bind_constants(const Query *query, const Graph *graph, Role role, Error *error) {
    size_t declared = query->variable_count[role];
    size_t found = graph->variable_count[role];
    if (!declared || declared == found)
        return true;
    return FAIL(error, "%s: the property declares %ss up to %c_%zu, but the model has %zu %s%s",
                query->source, role_name(role), role == ROLE_INPUT ? 'X' : 'Y', declared - 1, found,
                role_name(role), found == 1 ? "" : "s");
}

static bool bind_tensor(const DeclaredTensor *tensor, const Port *port, Error *error) {
    Shape declared = shape_squeeze(&tensor->shape);
    Shape found = shape_squeeze(&port->shape);
    Excerpt name = text_excerpt(port->name, strlen(port->name));
    if (!shape_equal(&declared, &found))
        return FAIL(error, "%s has the shape %s, but the model's %s tensor '%s' has %s",
                    tensor->name, shape_text(&tensor->shape).text, role_name(port->role), name.text,
                    shape_text(&port->shape).text);
    if (strcmp(tensor->type, "real") != 0 && strcmp(tensor->type, float_type_name(port->type)) != 0)
        return FAIL(error, "%s is %s, but the model's %s tensor '%s' is %s", tensor->name,
                    tensor->type, role_name(port->role), name.text, float_type_name(port->type));
    return true;
}

static bool bind_role(const Query *query, const DeclaredNetwork *network, Role role,
                      const Port *ports, size_t port_count, Error *error) {
    size_t declared = 0;
    size_t found = 0;
    while (network_tensor(network, role, declared))
        declared++;
    for (size_t p = 0; p < port_count; p++)
        found += ports[p].role == role;
    if (declared != found)
        return FAIL(error, "%s:%zu: network '%s' declares %zu %s tensor%s, but its model has %zu",
                    query->source, network->line, network->name, declared, role_name(role),
                    declared == 1 ? "" : "s", found);
    for (size_t p = 0, position = 0; p < port_count; p++) {
        if (ports[p].role != role)
            continue;
        const DeclaredTensor *tensor = network_tensor(network, role, position++);
        if (!bind_tensor(tensor, &ports[p], error)) {
            error_prefix(error, "%s:%zu: ", query->source, tensor->line);
            return false;
        }
    }
    return true;
}

// The next model's ports start with the first input that follows any other port.
static size_t end_of_model(const Graph *graph, size_t port) {
    while (port < graph->port_count && graph->ports[port].role == ROLE_INPUT)
        port++;
    while (port < graph->port_count && graph->ports[port].role != ROLE_INPUT)
        port++;
    return port;
}

static bool bind_networks(const Query *query, const Graph *graph, Error *error) {
    size_t first = 0;
    for (size_t n = 0; n < query->network_count; n++) {
        const DeclaredNetwork *network = &query->networks[n];
        size_t end = end_of_model(graph, first);
        if (end == first)
            return FAIL(error, "%s:%zu: network '%s' has no model", query->source, network->line,
                        network->name);
        for (Role role = ROLE_INPUT; role < ROLE_COUNT; role++)
            TRY(bind_role(query, network, role, &graph->ports[first], end - first, error));
        first = end;
    }
    return first == graph->port_count ||
           FAIL(error, "%s: there are more models than declared networks", query->source);
}

bool vnnlib_bind(const Query *query, const Graph *graph, Formula *property, Error *error) {
    if (query->network_count)
        TRY(bind_networks(query, graph, error));
    else
        TRY(bind_constants(query, graph, ROLE_INPUT, error) &&
            bind_constants(query, graph, ROLE_OUTPUT, error));
    *property = query->property;
    return true;
}
