#include "ir/feed.h"

#include "ir/operator.h"

bool ensemble_bypass_copies(Graph *graph, Ensemble *ensemble, Error *error) {
    Element *features =
        COPY(&graph->arena, Element, ensemble->features, ensemble->trees->feature_count);
    ensemble->features = features;
    for (size_t f = 0; features && f < ensemble->trees->feature_count; f++)
        for (const Node *node; (node = graph_owner(graph, features[f]))->kind == OP_AFFINE;) {
            size_t row = features[f] - node->first;
            uint32_t term = node->affine.starts[row];
            if (node->affine.starts[row + 1] != term + 1 ||
                !node_row_copies(node, row, node->affine.weights[term]))
                break;
            features[f] = node->affine.sources[term];
        }
    return arena_ok(&graph->arena, error);
}

typedef struct {
    Graph *graph;
    const Graph *part;
    const Affine *feed;
    Element *map;
} Joint;

static bool find_source(const Joint *joint, size_t source, const Node *input, Element *element) {
    const Graph *graph = joint->graph;
    for (Role role = ROLE_INPUT; role <= ROLE_OUTPUT; source -= graph->variable_count[role++])
        if (source < graph->variable_count[role]) {
            *element = graph->variables[role][source];
            return true;
        }
    TRY(source < joint->part->variable_count[ROLE_OUTPUT] &&
        joint->part->variables[ROLE_OUTPUT][source] < input->first);
    *element = joint->map[joint->part->variables[ROLE_OUTPUT][source]];
    return true;
}

// The rows of one input node.
static bool feed_rows(const Joint *joint, const Node *input, Affine *rows, Error *error) {
    Arena *arena = &joint->graph->arena;
    const Affine *feed = joint->feed;
    size_t first = graph_input_number(joint->part, input->first);
    uint32_t start = feed->starts[first];
    size_t count = feed->starts[first + input->size] - start;
    uint32_t *starts = NEW(arena, uint32_t, input->size + 1);
    Element *sources = NEW(arena, Element, count);
    *rows = (Affine){starts, sources, COPY(arena, double, feed->weights + start, count),
                     COPY(arena, double, feed->bias + first, input->size)};
    TRY(arena_ok(arena, error));
    for (size_t i = 0; i <= input->size; i++)
        starts[i] = feed->starts[first + i] - start;
    for (size_t k = 0; k < count; k++)
        if (!find_source(joint, feed->sources[start + k], input, &sources[k]))
            return FAIL(error, "the feed's source %u is no input, nor an earlier network's output",
                        feed->sources[start + k]);
    return true;
}

bool graph_append_fed(Graph *graph, const Graph *part, const Affine *feed, Element *map,
                      Error *error) {
    for (const Node *old = part->nodes; old < part->nodes + part->node_count; old++) {
        Node node = *old;
        if (old->kind == OP_INPUT) {
            node = (Node){OP_AFFINE, old->name, "feed", .shape = old->shape};
            TRY(feed_rows(&(Joint){graph, part, feed, map}, old, &node.affine, error));
        } else if (!node_operator(old)->redirect(&node, map, &graph->arena)) {
            return FAIL_MEMORY(error);
        }
        TRY((node.kind != OP_ENSEMBLE || ensemble_bypass_copies(graph, &node.ensemble, error)) &&
            graph_add(graph, &node, error));
        for (Element i = 0; i < old->size; i++)
            map[old->first + i] = node.first + i;
    }
    for (size_t p = 0; p < part->port_count; p++) {
        Port port = part->ports[p];
        port.first = map[port.first];
        TRY(port.role != ROLE_OUTPUT || graph_add_port(graph, port, error));
    }
    return true;
}
