#include "mrf/elimination/ordering.h"

#include "support/random.h"
#include "support/rounding.h"

// Fill is not worth keeping track of past this many neighbours, or edges beyond the field's own.
enum { HOPELESS_DEGREE = 128, MAX_FILL_EDGES = 4000000 };
#define WEIGHT_DISTURBANCE 0.3

typedef struct {
    uint32_t *others; // some may be gone
    size_t count, capacity;
    uint32_t degree;
    double weight, around; // its own, and the sum over its neighbours
    double fill;           // over the pairs of its neighbours that are not joined
    double score;          // as the tournament knows it
    bool gone, stale;
} FillVertex;

typedef struct {
    Arena arena;
    FillVertex *vertices;
    uint32_t count;
    uint64_t *edges; // a hash set, in which 0 is free
    size_t edge_count, slot_count, work;
    uint32_t *winners; // a tournament for the least score; the vertices are its second half
    uint32_t *stale, stale_count;
} FillGraph;

static uint64_t edge_key(uint32_t a, uint32_t b) {
    return a < b ? (uint64_t)a << 32U | b : (uint64_t)b << 32U | a;
}

static uint64_t *edge_slot(FillGraph *graph, uint64_t key) {
    size_t slot = (key * 0x9e3779b97f4a7c15U) >> (unsigned)__builtin_clzll(graph->slot_count - 1);
    while (graph->edges[slot] && graph->edges[slot] != key)
        slot = (slot + 1) & (graph->slot_count - 1);
    graph->work++;
    return &graph->edges[slot];
}

static bool make_room(FillGraph *graph) {
    if (3 * graph->edge_count < graph->slot_count)
        return true;
    const uint64_t *old = graph->edges;
    size_t count = graph->slot_count;
    graph->slot_count = count ? 4 * count : 1024;
    graph->edges = NEW(&graph->arena, uint64_t, graph->slot_count);
    TRY(graph->edges);
    for (size_t slot = 0; slot < count; slot++)
        if (old[slot])
            *edge_slot(graph, old[slot]) = old[slot];
    return true;
}

static void add_fill(FillGraph *graph, uint32_t a, double amount) {
    FillVertex *vertex = &graph->vertices[a];
    vertex->fill += amount;
    if (!vertex->stale)
        graph->stale[graph->stale_count++] = a;
    vertex->stale = true;
}

static void drop_gone(FillGraph *graph, FillVertex *vertex) {
    if (vertex->count == vertex->degree)
        return;
    size_t kept = 0;
    for (size_t k = 0; k < vertex->count; k++)
        if (!graph->vertices[vertex->others[k]].gone)
            vertex->others[kept++] = vertex->others[k];
    vertex->count = kept;
}

// `shared` is the weight of the neighbours that both have.
static bool add_end(FillGraph *graph, uint32_t a, uint32_t b, double shared) {
    FillVertex *vertex = &graph->vertices[a];
    vertex->others = arena_grow(&graph->arena, vertex->others, &vertex->capacity,
                                vertex->count < 4 ? 4 : vertex->count + 1, sizeof *vertex->others);
    TRY(vertex->others);
    add_fill(graph, a, graph->vertices[b].weight * (vertex->around - shared));
    vertex->others[vertex->count++] = b;
    vertex->degree++;
    vertex->around += graph->vertices[b].weight;
    return true;
}

static bool join(FillGraph *graph, uint32_t a, uint32_t b) {
    TRY(make_room(graph));
    uint64_t *slot = edge_slot(graph, edge_key(a, b));
    if (*slot)
        return true;
    *slot = edge_key(a, b);
    graph->edge_count++;
    bool turned = graph->vertices[a].degree > graph->vertices[b].degree;
    FillVertex *fewer = &graph->vertices[turned ? b : a];
    double product = graph->vertices[a].weight * graph->vertices[b].weight;
    double shared = 0;
    if (fewer->degree <= HOPELESS_DEGREE) {
        drop_gone(graph, fewer);
        for (size_t k = 0; k < fewer->count; k++)
            if (*edge_slot(graph, edge_key(fewer->others[k], turned ? a : b))) {
                add_fill(graph, fewer->others[k], -product);
                shared += graph->vertices[fewer->others[k]].weight;
            }
    }
    return add_end(graph, a, b, shared) && add_end(graph, b, a, shared);
}

static bool join_all(FillGraph *graph, const uint32_t *variables, size_t count) {
    for (size_t k = 0; k < count; k++)
        for (size_t earlier = 0; earlier < k; earlier++)
            TRY(join(graph, variables[earlier], variables[k]));
    return true;
}

static uint32_t least_filling(FillGraph *graph) {
    while (graph->stale_count) {
        uint32_t a = graph->stale[--graph->stale_count];
        FillVertex *vertex = &graph->vertices[a];
        vertex->stale = false;
        // Among equals, the one with the smaller table.
        vertex->score = vertex->gone ? INFINITY : vertex->fill + 1e-3 * vertex->around;
        for (uint32_t match = (graph->count + a) / 2; match; match /= 2) {
            const uint32_t *pair = graph->winners + 2 * (size_t)match;
            graph->winners[match] =
                pair[graph->vertices[pair[1]].score < graph->vertices[pair[0]].score];
        }
    }
    return graph->winners[1];
}

static bool eliminate(FillGraph *graph, const Field *field, uint32_t a, Ordering *ordering) {
    FillVertex *vertex = &graph->vertices[a];
    drop_gone(graph, vertex);
    if (vertex->degree > HOPELESS_DEGREE || graph->edge_count > field->edge_count + MAX_FILL_EDGES)
        ordering->entries = INFINITY;
    if (isfinite(ordering->entries))
        TRY(join_all(graph, vertex->others, vertex->count));
    double entries = field_labels(field, a);
    for (size_t k = 0; k < vertex->count; k++) {
        FillVertex *other = &graph->vertices[vertex->others[k]];
        other->degree--;
        other->around -= vertex->weight;
        add_fill(graph, vertex->others[k],
                 -vertex->weight * greater(other->around - (vertex->around - other->weight), 0));
        entries *= field_labels(field, vertex->others[k]);
    }
    ordering->entries += entries;
    vertex->gone = true;
    add_fill(graph, a, 0);
    return true;
}

static bool begin(FillGraph *graph, const Field *field, uint64_t seed, const Job *job) {
    uint32_t count = graph->count = field->variable_count;
    graph->vertices = NEW(&graph->arena, FillVertex, count);
    graph->winners = NEW(&graph->arena, uint32_t, 2 * (size_t)count);
    graph->stale = NEW(&graph->arena, uint32_t, count);
    TRY(!graph->arena.exhausted);
    Random random = {seed};
    for (uint32_t a = 0; a < count; a++) {
        graph->vertices[a].weight = log2(field_labels(field, a)) *
                                    (1 + random_between(&random, 0, seed ? WEIGHT_DISTURBANCE : 0));
        graph->winners[count + a] = a;
        add_fill(graph, a, 0);
    }
    for (const Edge *edge = field->edges; edge < field->edges + field->edge_count; edge++)
        TRY(join(graph, edge->a, edge->b));
    for (uint32_t h = 0; h < field->hyperedge_count && (h % 1024 || !job_expired(job)); h++)
        TRY(join_all(graph, field->hyperedges[h].scope, field->hyperedges[h].arity));
    return true;
}

bool ordering_by_fill(const Field *field, uint64_t seed, OrderingLimits limits, const Job *job,
                      Ordering *ordering, Error *error) {
    FillGraph graph = {0};
    bool ok = begin(&graph, field, seed, job);
    ordering->entries = 0;
    for (uint32_t k = 0; ok && k < field->variable_count; k++) {
        if (ordering->entries > limits.entries || (double)graph.work > limits.work ||
            (k % 64 == 0 && job_expired(job)))
            ordering->entries = INFINITY;
        ordering->variables[k] = least_filling(&graph);
        ok = eliminate(&graph, field, ordering->variables[k], ordering);
    }
    ordering->work = graph.work + field->variable_count;
    arena_free(&graph.arena);
    return ok || FAIL_MEMORY(error);
}
