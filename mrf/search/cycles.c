// Barahona and Mahjoub's separation. A labelling disagrees across an even number of a cycle's
// links, so for any odd set of crossed links, Σ_crossed (1 − z) + Σ_others z ≥ 1. Each vertex gets
// two states, a crossed link changes between them, and a path shorter than 1 from one state of a
// vertex to its other is a violated inequality. The two halves of such a path mirror each other, so
// Dijkstra's search need only go half way.
#include "mrf/search/fractional.h"

#include "support/random.h"
#include "support/rounding.h"

// Among equally violated cycles, prefers those of few links.
#define HOP_LENGTH 1e-10

enum {
    CUTS_PER_SOURCE = 8,
    // A vertex that this many fruitful searches have passed is no source, as it would mostly find
    // their cycles again, at a cost that is quadratic in all.
    MAX_VISITS = 30,
};

// A state is twice its vertex, plus its side.
typedef struct {
    double distance;
    uint32_t state;
} QueuedState;

typedef struct {
    double distance;
    uint32_t reached, settled; // the last search that did so, counted from 1
    uint32_t parent;
    const Arc *arc; // from the parent; NULL at the source
} State;

typedef struct {
    const Arc *arc;
    bool crossed;
    uint32_t to;
} WalkStep;

typedef struct {
    const FractionalGraph *graph;
    FieldModel *model;
    State *states;
    QueuedState *heap;
    size_t heap_count;
    uint32_t *settled, settled_count, search;
    uint32_t *visits; // per vertex
    bool *clear;      // per vertex: no violated cycle passes through it
    WalkStep *walk;
    uint32_t *position; // per vertex: 1 + the number of steps after which the walk was there
    uint64_t *seen;     // fingerprints of this round's cuts, in an open-addressed table
    size_t seen_capacity, cut_count;
} Separator;

static void heap_push(Separator *work, QueuedState entry) {
    size_t at = work->heap_count++;
    for (; at && work->heap[(at - 1) / 2].distance > entry.distance; at = (at - 1) / 2)
        work->heap[at] = work->heap[(at - 1) / 2];
    work->heap[at] = entry;
}

static QueuedState heap_pop(Separator *work) {
    QueuedState *heap = work->heap;
    QueuedState top = heap[0];
    QueuedState last = heap[--work->heap_count];
    size_t at = 0;
    for (size_t child = 1; child < work->heap_count; at = child, child = 2 * child + 1) {
        child += child + 1 < work->heap_count && heap[child + 1].distance < heap[child].distance;
        if (heap[child].distance >= last.distance)
            break;
        heap[at] = heap[child];
    }
    heap[at] = last;
    return top;
}

static bool is_new(Separator *work, const WalkStep *steps, size_t count) {
    const Field *field = work->model->field;
    uint64_t fingerprint = 0;
    for (const WalkStep *step = steps; step < steps + count; step++) {
        Link link = step->arc->link;
        uint64_t index = edge_link(field, &field->edges[link.edge], link.i, link.j);
        fingerprint += random_bits(&(Random){2 * index + step->crossed});
    }
    size_t slot = fingerprint % work->seen_capacity;
    for (; work->seen[slot]; slot = (slot + 1) % work->seen_capacity)
        if (work->seen[slot] == fingerprint)
            return false;
    work->seen[slot] = fingerprint;
    return true;
}

static void add_cycle(Separator *work, const WalkStep *steps, size_t count) {
    if (work->cut_count >= work->graph->cut_limit || !is_new(work, steps, count))
        return;
    double limit = -1;
    for (const WalkStep *step = steps; step < steps + count; step++) {
        model_sum_disagreement(work->model, step->arc->link, step->crossed ? 1 : -1);
        limit += step->crossed;
    }
    model_add_cut(work->model, limit);
    work->cut_count++;
}

// Erases the even loops of a closed walk with an odd number of crossings, until it meets an odd
// one.
static void add_odd_loop(Separator *work, size_t length) {
    WalkStep *walk = work->walk;
    uint32_t start = walk[length - 1].to;
    uint32_t kept = 0;
    work->position[start] = 1;
    for (size_t k = 0; k < length; k++) {
        walk[kept++] = walk[k];
        uint32_t to = walk[k].to;
        if (!work->position[to]) {
            work->position[to] = kept + 1;
            continue;
        }
        uint32_t first = work->position[to] - 1;
        bool odd = false;
        for (uint32_t s = first; s < kept; s++)
            odd ^= walk[s].crossed;
        if (odd) {
            add_cycle(work, walk + first, kept - first);
            break;
        }
        for (kept--; kept > first; kept--)
            work->position[walk[kept - 1].to] = 0;
    }
    work->position[start] = 0;
    for (uint32_t s = 0; s < kept; s++)
        work->position[walk[s].to] = 0;
}

// From the source to `from`, over `bridge`, and from `mirror` back to the source.
static void close_walk(Separator *work, uint32_t from, WalkStep bridge, uint32_t mirror) {
    const State *states = work->states;
    size_t length = 0;
    for (uint32_t s = from; states[s].arc; s = states[s].parent)
        length++;
    size_t at = length;
    for (uint32_t s = from; states[s].arc; s = states[s].parent)
        work->walk[--at] = (WalkStep){states[s].arc, (s ^ states[s].parent) & 1U, s / 2};
    work->walk[length++] = bridge;
    for (uint32_t s = mirror; states[s].arc; s = states[s].parent)
        work->walk[length++] =
            (WalkStep){states[s].arc, (s ^ states[s].parent) & 1U, states[s].parent / 2};
    add_odd_loop(work, length);
}

static void reach(Separator *work, uint32_t state, double distance, uint32_t parent,
                  const Arc *arc) {
    State *known = &work->states[state];
    if (distance >= 0.5 || (known->reached == work->search && known->distance <= distance))
        return;
    *known = (State){distance, work->search, known->settled, parent, arc};
    heap_push(work, (QueuedState){distance, state});
}

// Returns whether a violated cycle was in reach.
static bool search_from(Separator *work, uint32_t source) {
    work->search++;
    work->heap_count = work->settled_count = 0;
    reach(work, 2 * source, 0, 0, NULL);
    double shortest = 1 - CUT_TOLERANCE;
    int found = 0;
    while (work->heap_count && 2 * work->heap->distance < shortest && found < CUTS_PER_SOURCE) {
        QueuedState entry = heap_pop(work);
        if (work->states[entry.state].settled == work->search)
            continue;
        work->states[entry.state].settled = work->search;
        work->settled[work->settled_count++] = entry.state;
        const Vertex *vertex = &work->graph->vertices[entry.state / 2];
        for (const Arc *arc = vertex->arcs; arc < vertex->arcs_end; arc++)
            for (uint32_t crossed = 0; crossed < 2 && !work->clear[arc->to]; crossed++) {
                double distance = entry.distance + HOP_LENGTH +
                                  (crossed ? 1 - arc->disagreement : arc->disagreement);
                uint32_t state = 2 * arc->to + ((entry.state & 1U) ^ crossed);
                const State *mirror = &work->states[state ^ 1U];
                if (mirror->settled == work->search &&
                    distance + mirror->distance < 1 - CUT_TOLERANCE) {
                    close_walk(work, entry.state, (WalkStep){arc, crossed, arc->to}, state ^ 1U);
                    shortest = lesser(distance + mirror->distance, shortest);
                    found++;
                }
                reach(work, state, distance, entry.state, arc);
            }
    }
    return found;
}

bool separate_cycles(const FractionalGraph *graph, FieldModel *model, const Job *job, Arena *arena,
                     Error *error) {
    if (!graph->count)
        return true;
    size_t count = graph->count;
    size_t arcs = (size_t)(graph->vertices[count - 1].arcs_end - graph->vertices->arcs);
    Separator work = {.graph = graph,
                      .model = model,
                      .states = NEW(arena, State, 2 * count),
                      .heap = NEW(arena, QueuedState, 4 * arcs + 1),
                      .settled = NEW(arena, uint32_t, 2 * count),
                      .visits = NEW(arena, uint32_t, count),
                      .clear = NEW(arena, bool, count),
                      .walk = NEW(arena, WalkStep, 4 * count),
                      .position = NEW(arena, uint32_t, count),
                      .seen = NEW(arena, uint64_t, 2 * graph->cut_limit),
                      .seen_capacity = 2 * graph->cut_limit};
    TRY(arena_ok(arena, error));
    for (uint32_t source = 0; source < count && work.cut_count < graph->cut_limit; source++) {
        if (work.clear[source] || work.visits[source] >= MAX_VISITS)
            continue;
        if (job_expired(job))
            break;
        bool found = search_from(&work, source);
        // A violated cycle through a vertex at no distance would have been in reach.
        for (const uint32_t *s = work.settled; s < work.settled + work.settled_count; s++) {
            work.visits[*s / 2] += found;
            work.clear[*s / 2] |= !found && work.states[*s].distance < CUT_TOLERANCE / 4;
        }
    }
    return true;
}
