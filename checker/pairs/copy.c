#include "checker/pairs/copy.h"

#include "checker/statement/spelling.h"
#include "ir/feed.h"
#include "ir/operator.h"

// A copy with one rounding would count as exact.
enum { CAST_ROUNDINGS = 2 };

static bool add_new_inputs(Graph *graph, const Graph *part, const Node *old, const uint32_t *feeds,
                           Error *error) {
    Node node = *old;
    bool *whole = NEW(&graph->arena, bool, old->size);
    TRY(arena_ok(&graph->arena, error));
    size_t count = 0;
    for (Element i = 0; i < old->size; i++)
        if (feeds[i] == graph->variable_count[ROLE_INPUT] + count)
            whole[count++] = graph_is_whole(part, old->first + i);
    node.shape = count == old->size ? old->shape : shape_vector(count);
    node.whole = old->whole ? whole : NULL;
    Port port = *graph_port_of(part, ROLE_INPUT, old->first);
    port.shape = node.shape;
    port.first = (Element)graph->element_count;
    return count == 0 || (graph_add(graph, &node, error) && graph_add_port(graph, port, error));
}

// The graph's last elements are then those of the old input node.
static bool feed_input(Graph *graph, const Graph *part, const Node *old, const uint32_t *feeds,
                       Error *error) {
    size_t before = graph->element_count;
    TRY(add_new_inputs(graph, part, old, feeds, error));
    if (graph->element_count - before == old->size)
        return true;
    const FloatFormat *format = old->rounding.run.format;
    SumList sums = {.graph = graph};
    Rounding rounding = {0};
    for (Element i = 0; i < old->size; i++) {
        Element source = graph->variables[ROLE_INPUT][feeds[i]];
        if (graph_is_whole(part, old->first + i) && !graph_is_whole(graph, source))
            return FAIL(error, "X_%u is a whole number in the second model alone", feeds[i]);
        if (format &&
            format->unit > float_format(graph_port_of(graph, ROLE_INPUT, source)->type)->unit)
            rounding.run = (RunError){format, .products = CAST_ROUNDINGS};
        sums_term(&sums, source, 1);
        sums_end(&sums, (Inexact){0});
    }
    TRY(sums_add(&sums, old, rounding, error));
    graph->nodes[graph->node_count - 1].shape = old->shape;
    return true;
}

static bool copy_nodes(Graph *graph, const Graph *part, const uint32_t *feeds, Element *map,
                       Error *error) {
    for (const Node *old = part->nodes; old < part->nodes + part->node_count; old++) {
        Node node = *old;
        if (old->kind == OP_INPUT)
            TRY(feed_input(graph, part, old, feeds + graph_input_number(part, old->first), error));
        else
            TRY((node_operator(old)->redirect(&node, map, &graph->arena) || FAIL_MEMORY(error)) &&
                (node.kind != OP_ENSEMBLE ||
                 ensemble_bypass_copies(graph, &node.ensemble, error)) &&
                graph_add(graph, &node, error));
        for (Element i = 0; i < old->size; i++)
            map[old->first + i] = (Element)(graph->element_count - old->size + i);
    }
    return true;
}

bool graph_append_copy(Graph *graph, const Graph *part, const uint32_t *feeds,
                       const Outputs *outputs, Error *error) {
    Element *map = NEW(&graph->arena, Element, part->element_count + 1);
    TRY(arena_ok(&graph->arena, error) && copy_nodes(graph, part, feeds, map, error));
    for (size_t p = 0; p < part->port_count; p++) {
        Port port = part->ports[p];
        port.first = map[port.first];
        TRY(port.role == ROLE_INPUT || (outputs && port.role == ROLE_OUTPUT) ||
            graph_add_port(graph, port, error));
    }
    for (size_t j = 0; outputs && j < outputs->count; j++) {
        const Port *own = graph_port_of(part, ROLE_OUTPUT, outputs->elements[j]);
        TRY(graph_add_port(graph,
                           (Port){ROLE_OUTPUT, "output", shape_vector(1),
                                  own ? own->type : FLOAT_64, map[outputs->elements[j]]},
                           error));
    }
    return true;
}

uint32_t *feeds_in_order(size_t count, Arena *arena) {
    uint32_t *feeds = NEW(arena, uint32_t, count);
    for (uint32_t i = 0; feeds && i < count; i++)
        feeds[i] = i;
    return feeds;
}
