#include "mrf/consistency.h"

#include <math.h>

typedef struct {
    const Field *field;
    double *cost;    // per node
    bool *supported; // per node; false between revisions
    const Factor *factors;
    size_t *queue, head, tail; // a ring of the factors to revise
    bool *queued;
} Propagation;

// Marks the labels of the allowed entries of a table over the scope from position `k` on.
static bool find_support(Propagation *work, const Factor *factor, uint32_t k, const double *costs,
                         uint32_t length) {
    const uint32_t *first = work->field->first_node + factor->scope[k];
    bool any = false;
    length /= first[1] - first[0];
    for (uint32_t p = first[0]; p < first[1]; p++, costs += length) {
        if (isinf(work->cost[p]))
            continue;
        if (k + 1 < factor->arity ? find_support(work, factor, k + 1, costs, length)
                                  : !isinf(*costs))
            any = work->supported[p] = true;
    }
    return any;
}

static void enqueue(Propagation *work, size_t factor) {
    if (!work->queued[factor])
        work->queue[work->tail++ % field_factor_count(work->field)] = factor;
    work->queued[factor] = true;
}

static void enqueue_around(Propagation *work, uint32_t a) {
    const Field *field = work->field;
    for (const Neighbor *n = neighbors_begin(field, a); n < neighbors_end(field, a); n++)
        enqueue(work, (size_t)field->variable_count + n->edge);
    for (size_t k = field->first_incident[a]; k < field->first_incident[a + 1]; k++)
        enqueue(work, (size_t)field->variable_count + field->edge_count + field->incident[k]);
}

static uint32_t revise(Propagation *work, const Factor *factor) {
    const Field *field = work->field;
    bool any = factor->length && find_support(work, factor, 0, factor->costs, factor->length);
    // From the last, which in a Bayesian network is the variable that the table is about.
    for (uint32_t k = factor->arity; k--;) {
        uint32_t a = factor->scope[k];
        bool shrunk = false;
        for (uint32_t p = field->first_node[a]; p < field->first_node[a + 1]; p++) {
            if (!work->supported[p] && !isinf(work->cost[p])) {
                work->cost[p] = INFINITY;
                shrunk = true;
            }
            work->supported[p] = false;
        }
        if (!any)
            return a;
        if (shrunk)
            enqueue_around(work, a);
    }
    return NO_VARIABLE;
}

bool field_propagate(const Field *field, double *node_cost, uint32_t *emptied, Error *error) {
    Arena scratch = {0};
    size_t count = field_factor_count(field);
    Propagation work = {.field = field,
                        .supported = NEW(&scratch, bool, field->node_count),
                        .factors = field_factors(field, &scratch),
                        .queue = NEW(&scratch, size_t, count),
                        .queued = NEW(&scratch, bool, count)};
    work.cost = node_cost;
    bool ok = arena_ok(&scratch, error);
    for (size_t f = 0; ok && f < count; f++)
        enqueue(&work, f);
    *emptied = NO_VARIABLE;
    while (work.head < work.tail && *emptied == NO_VARIABLE) {
        size_t f = work.queue[work.head++ % count];
        *emptied = revise(&work, &work.factors[f]);
        work.queued[f] = false;
    }
    arena_free(&scratch);
    return ok;
}
