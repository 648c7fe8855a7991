#include "ir/dump/view.h"

#include "ir/curves/curve.h"
#include "ir/operator.h"
#include "ir/units/unit.h"
#include "support/rounding.h"

#include <stdlib.h>
#include <string.h>

static const char *kind_of(const Node *node) {
    if (node->kind == OP_CURVE)
        return curve_row(&node->curve)->name;
    return node->kind == OP_ACTIVATION ? unit_of(&node->activation)->name
                                       : node_operator(node)->name;
}

// `marks` has an entry per node, all false before and after.
static void find_operands(const Graph *graph, bool *marks, Arena *arena, NodeView *view) {
    size_t earlier = (size_t)(view->node - graph->nodes);
    graph_mark_operands(graph, view->node, marks);
    size_t *operands = NULL;
    size_t capacity = 0;
    for (bool *mark = marks; (mark = memchr(mark, true, earlier - (size_t)(mark - marks)));) {
        *mark = false;
        operands =
            arena_grow(arena, operands, &capacity, view->operand_count + 1, sizeof *operands);
        if (!operands)
            return;
        operands[view->operand_count++] = (size_t)(mark - marks);
    }
    view->operands = operands;
}

// A flag is shown by its name alone, and only when it is set.
static const char *attribute_text(Arena *arena, const char *key, const json_t *value) {
    if (json_is_boolean(value))
        return json_is_true(value) ? key : "";
    if (json_is_real(value))
        return arena_format(arena, "%s=%s", key, number_text(json_real_value(value)).text);
    char *dumped = json_is_string(value) ? NULL : json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY);
    const char *text = NULL;
    if (dumped)
        text = arena_format(arena, "%s=%s", key, dumped);
    else if (json_is_string(value) && (text = printable(arena, json_string_value(value))))
        text = arena_format(arena, "%s=\"%s\"", key, text);
    free(dumped);
    return text;
}

static const char *attributes_text(const Node *node, Arena *arena) {
    json_t *attributes = node_attributes(node);
    const char *text = attributes ? "" : NULL;
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(attributes, key, value) {
        const char *next = text ? attribute_text(arena, key, value) : NULL;
        text = next ? arena_format(arena, "%s%s%s", text, *text && *next ? " " : "", next) : NULL;
    }
    json_decref(attributes);
    return text;
}

static const char *decisions_text(const Census *census, bool has_bounds, Arena *arena) {
    if (census->activations && has_bounds)
        return arena_format(arena, "%zu of %zu open", census->open, census->activations);
    if (census->candidates && has_bounds)
        return arena_format(arena, "%zu of %zu candidates compete", census->selectors,
                            census->candidates);
    if (census->candidates)
        return arena_format(arena, "%zu candidates", census->candidates);
    return census->activations ? arena_format(arena, "%zu activations", census->activations) : "";
}

// `widths` is scratch, with an entry per element of the graph.
static void summarize_bounds(const Bounds *bounds, double *widths, NodeView *view) {
    const Node *node = view->node;
    if (!node->size)
        return;
    view->lower = INFINITY;
    view->upper = -INFINITY;
    for (size_t i = 0; i < node->size; i++) {
        view->lower = lesser(view->lower, bounds->lower[node->first + i]);
        view->upper = greater(view->upper, bounds->upper[node->first + i]);
        widths[i] =
            lesser(bounds->upper[node->first + i] - bounds->lower[node->first + i], DBL_MAX);
    }
    qsort(widths, node->size, sizeof *widths, compare_doubles);
    view->least_width = widths[0];
    view->median_width = widths[node->size / 2];
    view->greatest_width = widths[node->size - 1];
}

static bool build_nodes(View *view, Error *error) {
    const Graph *graph = &view->problem->graph;
    const Bounds *bounds = &view->problem->bounds;
    Arena *arena = &view->arena;
    view->nodes = NEW(arena, NodeView, view->node_count);
    bool *marks = NEW(arena, bool, view->node_count);
    double *widths = NEW(arena, double, view->has_bounds ? graph->element_count : 0);
    for (size_t n = 0; n < view->node_count && view->nodes && marks && widths; n++) {
        const Node *node = &graph->nodes[n];
        NodeView *shown = &view->nodes[n];
        *shown = (NodeView){node, printable(arena, node->name), printable(arena, node->origin),
                            kind_of(node), .census = census_of_node(node, bounds)};
        shown->attributes = attributes_text(node, arena);
        if (!shown->attributes)
            return FAIL_MEMORY(error);
        shown->decisions = decisions_text(&shown->census, view->has_bounds, arena);
        find_operands(graph, marks, arena, shown);
        for (size_t k = 0; shown->operands && k < shown->operand_count; k++)
            view->nodes[shown->operands[k]].last_reader = n;
        if (view->has_bounds)
            summarize_bounds(bounds, widths, shown);
    }
    return arena_ok(arena, error);
}

static bool build_ports(View *view, Error *error) {
    const Graph *graph = &view->problem->graph;
    Arena *arena = &view->arena;
    size_t counts[ROLE_COUNT] = {0};
    view->ports = NEW(arena, PortView, view->port_count);
    for (size_t p = 0; view->ports && p < view->port_count; p++) {
        const Port *port = &graph->ports[p];
        char letter = role_letter(port->role);
        size_t first = counts[port->role];
        size_t end = counts[port->role] += shape_size(&port->shape);
        const char *variables =
            end - first > 1 ? arena_format(arena, "%c_%zu..%c_%zu", letter, first, letter, end - 1)
                            : arena_format(arena, "%c_%zu", letter, first);
        view->ports[p] = (PortView){port, printable(arena, port->name), variables, first,
                                    (size_t)(graph_owner(graph, port->first) - graph->nodes)};
    }
    return arena_ok(arena, error);
}

bool view_build(const Dump *dump, View *view, Error *error) {
    const Problem *problem = dump->problem;
    *view = (View){.dump = dump,
                   .problem = problem,
                   .node_count = problem->graph.node_count,
                   .port_count = problem->graph.port_count,
                   .has_bounds = problem->bounds.lower != NULL,
                   .census = census_of_graph(&problem->graph, &problem->bounds)};
    view->title = printable(&view->arena, dump->title ? basename(dump->title) : "network");
    return build_nodes(view, error) && build_ports(view, error);
}
