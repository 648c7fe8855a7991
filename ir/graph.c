#include "ir/graph.h"

#include "ir/operator.h"
#include "ir/units/unit.h"

const char *role_name(Role role) {
    static const char *const NAMES[] = {
        [ROLE_INPUT] = "input", [ROLE_OUTPUT] = "output", [ROLE_HIDDEN] = "hidden"};
    return NAMES[role];
}

bool graph_add(Graph *graph, Node *node, Error *error) {
    node->size = shape_size(&node->shape);
    if (node->size > MAX_GRAPH_ELEMENTS - graph->element_count)
        return FAIL(error, "the network's tensors pass the limit of %d elements in all",
                    MAX_GRAPH_ELEMENTS);
    Node *nodes = arena_grow(&graph->arena, graph->nodes, &graph->node_capacity,
                             graph->node_count + 1, sizeof *nodes);
    if (!nodes)
        return FAIL_MEMORY(error);
    node->first = (Element)graph->element_count;
    graph->element_count += node->size;
    if (node->kind == OP_MAX) {
        node->max.first_candidate = graph->candidate_count;
        graph->candidate_count += node->max.starts[node->size];
    }
    graph->nodes = nodes;
    nodes[graph->node_count++] = *node;
    return true;
}

bool graph_add_port(Graph *graph, Port port, Error *error) {
    size_t size = shape_size(&port.shape);
    size_t *count = &graph->variable_count[port.role];
    if (size > MAX_GRAPH_ELEMENTS - *count)
        return FAIL(error, "the network's named tensors pass the limit of %d elements in all",
                    MAX_GRAPH_ELEMENTS);
    Port *ports = arena_grow(&graph->arena, graph->ports, &graph->port_capacity,
                             graph->port_count + 1, sizeof *ports);
    Element *variables =
        arena_grow(&graph->arena, graph->variables[port.role], &graph->variable_capacity[port.role],
                   *count + size, sizeof *variables);
    if (!ports || !variables)
        return FAIL_MEMORY(error);
    graph->ports = ports;
    ports[graph->port_count++] = port;
    graph->variables[port.role] = variables;
    for (size_t i = 0; i < size; i++)
        variables[(*count)++] = port.first + (Element)i;
    return true;
}

const Node *graph_owner(const Graph *graph, Element element) {
    size_t low = 0;
    size_t high = graph->node_count - 1;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (graph->nodes[middle].first + graph->nodes[middle].size <= element)
            low = middle + 1;
        else
            high = middle;
    }
    return &graph->nodes[low];
}

size_t graph_input_number(const Graph *graph, Element element) {
    size_t low = 0;
    for (size_t end = graph->variable_count[ROLE_INPUT]; low < end;) {
        size_t middle = (low + end) / 2;
        if (graph->variables[ROLE_INPUT][middle] < element)
            low = middle + 1;
        else
            end = middle;
    }
    return low;
}

bool graph_has_trees(const Graph *graph) {
    for (const Node *node = graph->nodes; node < graph->nodes + graph->node_count; node++)
        if (node_has_trees(node))
            return true;
    return false;
}

const Port *graph_port_of(const Graph *graph, Role role, Element element) {
    for (const Port *port = graph->ports; port < graph->ports + graph->port_count; port++)
        if (port->role == role && element - port->first < shape_size(&port->shape))
            return port;
    return NULL;
}

const Node *graph_find(const Graph *graph, OpKind kind) {
    for (size_t n = 0; n < graph->node_count; n++)
        if (graph->nodes[n].kind == kind)
            return &graph->nodes[n];
    return NULL;
}

const Node *graph_find_smooth(const Graph *graph) {
    for (size_t n = 0; n < graph->node_count; n++)
        if (node_is_smooth(&graph->nodes[n]))
            return &graph->nodes[n];
    return NULL;
}

bool graph_has_circuit(const Graph *graph) {
    return !graph_find(graph, OP_LINK) && !graph_find(graph, OP_LABEL);
}

bool graph_is_network(const Graph *graph) {
    return graph_has_circuit(graph) && !graph_find(graph, OP_ENSEMBLE);
}

bool graph_jumps(const Graph *graph) {
    for (const Node *node = graph->nodes; node < graph->nodes + graph->node_count; node++)
        if (node->kind == OP_SELECT || node_is_staircase(node))
            return true;
    return false;
}

bool graph_is_whole(const Graph *graph, Element element) {
    const Node *node = graph_owner(graph, element);
    return node->kind == OP_INPUT && node->whole && node->whole[element - node->first];
}

bool graph_has_whole_input(const Graph *graph) {
    for (const Node *node = graph->nodes; node < graph->nodes + graph->node_count; node++)
        for (size_t i = 0; node->kind == OP_INPUT && node->whole && i < node->size; i++)
            if (node->whole[i])
                return true;
    return false;
}

void graph_mark_operands(const Graph *graph, const Node *node, bool *is_operand) {
    Reads reads = node_operator(node)->reads(node);
    const Node *owner = node;
    for (size_t k = 0; k < reads.count; k++) {
        Element element = reads_at(reads, k);
        if (element - owner->first >= owner->size) {
            owner = graph_owner(graph, element);
            is_operand[owner - graph->nodes] = true;
        }
    }
}

static bool inside_one_node(const Graph *graph, Element first, size_t count) {
    if (first >= graph->element_count)
        return false;
    const Node *owner = graph_owner(graph, first);
    return first + count <= owner->first + owner->size;
}

static bool reads_earlier_nodes(const Graph *graph, const Node *node) {
    Reads reads = node_operator(node)->reads(node);
    for (size_t k = 0; k < reads.count; k++)
        TRY(reads_at(reads, k) < node->first);
    return reads.list || !reads.count || inside_one_node(graph, reads.first, reads.count);
}

bool graph_check(const Graph *graph, Error *error) {
    size_t inputs = 0;
    for (const Node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        if (!node_operator(node)->well_formed(node))
            return FAIL(error, "node '%s' has coefficients that are not finite or do not fit it",
                        node->name);
        if (!reads_earlier_nodes(graph, node))
            return FAIL(error, "node '%s' reads what is not a tensor before it", node->name);
        for (size_t i = 0; node->kind == OP_INPUT && i < node->size; i++, inputs++)
            if (inputs >= graph->variable_count[ROLE_INPUT] ||
                graph->variables[ROLE_INPUT][inputs] != node->first + i)
                return FAIL(error, "input '%s' does not match the input ports", node->name);
    }
    if (inputs != graph->variable_count[ROLE_INPUT])
        return FAIL(error, "an input port is not an input node");
    for (const Port *port = graph->ports; port < graph->ports + graph->port_count; port++)
        if (!inside_one_node(graph, port->first, shape_size(&port->shape)))
            return FAIL(error, "tensor '%s' does not lie inside one node", port->name);
    return true;
}

bool graph_evaluate(const Graph *graph, const double *x, double *values, Error *error) {
    Arena arena = {0};
    Scratch scratch;
    bool ok = scratch_reserve(graph, &arena, &scratch, error);
    for (size_t i = 0; i < graph->variable_count[ROLE_INPUT]; i++)
        values[graph->variables[ROLE_INPUT][i]] = x[i];
    for (size_t n = 0; ok && n < graph->node_count; n++)
        node_evaluate(&graph->nodes[n], &scratch, values);
    arena_free(&arena);
    return ok;
}

bool graph_covers_execution(const Graph *graph) {
    return graph->node_count && graph->nodes->rounding.run.format;
}

bool graph_keep_to_reals(Graph *graph, Error *error) {
    Node *nodes = COPY(&graph->arena, Node, graph->nodes, graph->node_count);
    TRY(arena_ok(&graph->arena, error));
    for (size_t n = 0; n < graph->node_count; n++)
        nodes[n].rounding.run = (RunError){0};
    graph->nodes = nodes;
    graph->node_capacity = graph->node_count;
    return true;
}

// With no spare capacity, every addition goes into a new array.
Graph graph_borrow(const Graph *graph) {
    Graph copy = *graph;
    copy.arena = (Arena){0};
    copy.node_capacity = copy.node_count;
    copy.port_capacity = copy.port_count;
    for (Role role = 0; role < ROLE_COUNT; role++)
        copy.variable_capacity[role] = copy.variable_count[role];
    return copy;
}

void graph_free(Graph *graph) {
    arena_free(&graph->arena);
    *graph = (Graph){0};
}
