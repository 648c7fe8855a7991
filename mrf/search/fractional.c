#include "mrf/search/fractional.h"

#include "support/rounding.h"

#define INTEGRALITY_TOLERANCE 1e-6
enum { MIN_CUT_LIMIT = 500 };

// Variable a gets the vertices from first[a] up to first[a + 1].
static void list_vertices(const FieldModel *model, const double *values, uint32_t *first,
                          FractionalGraph *graph) {
    const Field *field = model->field;
    for (uint32_t a = 0; a < field->variable_count; a++) {
        uint32_t labels = field_labels(field, a);
        for (uint32_t i = 0; i < (labels == 2 ? 1 : labels); i++) {
            double weight = model_weight(model, values, a, i);
            if (lesser(weight, 1 - weight) > INTEGRALITY_TOLERANCE)
                graph->vertices[graph->count++] = (Vertex){a, i, weight, NULL, NULL};
        }
        first[a + 1] = graph->count;
    }
}

bool fractional_graph(const FieldModel *model, const double *values, Arena *arena,
                      FractionalGraph *graph, Error *error) {
    const Field *field = model->field;
    *graph = (FractionalGraph){.vertices = NEW(arena, Vertex, field->node_count)};
    uint32_t *first = NEW(arena, uint32_t, field->variable_count + 1);
    TRY(arena_ok(arena, error));
    list_vertices(model, values, first, graph);
    size_t links = 0;
    for (const Edge *edge = field->edges; edge < field->edges + field->edge_count; edge++)
        links += (first[edge->a + 1] - first[edge->a]) * (first[edge->b + 1] - first[edge->b]);
    graph->cut_limit = MIN_CUT_LIMIT + 2 * links;
    Arc *arc = NEW(arena, Arc, 2 * links);
    TRY(arena_ok(arena, error));

    for (Vertex *vertex = graph->vertices; vertex < graph->vertices + graph->count; vertex++) {
        uint32_t a = vertex->variable;
        vertex->arcs = arc;
        for (const Neighbor *n = neighbors_begin(field, a); n < neighbors_end(field, a); n++)
            for (uint32_t to = first[n->variable]; to < first[n->variable + 1]; to++) {
                uint32_t other = graph->vertices[to].label;
                Link link = a < n->variable ? (Link){n->edge, vertex->label, other}
                                            : (Link){n->edge, other, vertex->label};
                double z = model_disagreement(model, values, link);
                *arc++ = (Arc){to, link, lesser(greater(z, 0), 1)};
            }
        vertex->arcs_end = arc;
    }
    return true;
}
