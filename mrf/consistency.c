#include "mrf/consistency.h"

#include <math.h>

static void enqueue(Propagation *propagation, size_t factor) {
    if (!propagation->queued[factor])
        propagation->queue[propagation->tail++ % field_factor_count(propagation->field)] = factor;
    propagation->queued[factor] = true;
}

static void enqueue_around(Propagation *propagation, uint32_t a) {
    const Field *field = propagation->field;
    size_t first_edge = field->variable_count;
    for (const Neighbor *n = neighbors_begin(field, a); n < neighbors_end(field, a); n++)
        enqueue(propagation, first_edge + n->edge);
    for (size_t k = field->first_incident[a]; k < field->first_incident[a + 1]; k++)
        enqueue(propagation, first_edge + field->edge_count + field->incident[k]);
}

bool propagation_begin(const Field *field, Propagation *propagation, Error *error) {
    *propagation = (Propagation){.field = field};
    Arena *arena = &propagation->arena;
    size_t count = field_factor_count(field);
    propagation->factors = field_factors(field, arena);
    propagation->removed = NEW(arena, bool, field->node_count);
    propagation->left = NEW(arena, uint32_t, field->variable_count);
    propagation->trail = NEW(arena, Removal, field->node_count);
    propagation->queue = NEW(arena, size_t, count);
    propagation->queued = NEW(arena, bool, count);
    propagation->supported = NEW(arena, bool, field->node_count);
    TRY(arena_ok(arena, error));
    for (uint32_t a = 0; a < field->variable_count; a++)
        propagation->left[a] = field_labels(field, a);
    for (size_t f = 0; f < count; f++)
        enqueue(propagation, f);
    return true;
}

static void strike(Propagation *propagation, uint32_t variable, uint32_t node) {
    propagation->removed[node] = true;
    propagation->left[variable]--;
    propagation->trail[propagation->trail_length++] = (Removal){variable, node};
}

void propagation_remove(Propagation *propagation, uint32_t variable, uint32_t node) {
    strike(propagation, variable, node);
    enqueue_around(propagation, variable);
}

void propagation_fix(Propagation *propagation, uint32_t variable, uint32_t node) {
    const uint32_t *first = propagation->field->first_node + variable;
    for (uint32_t p = first[0]; p < first[1]; p++)
        if (p != node && !propagation->removed[p])
            strike(propagation, variable, p);
    enqueue_around(propagation, variable);
}

// Marks the labels of the allowed entries of a table over the scope from position `k` on.
static bool find_support(Propagation *propagation, const Factor *factor, uint32_t k,
                         const double *costs, uint32_t length) {
    const uint32_t *first = propagation->field->first_node + factor->scope[k];
    bool any = false;
    length /= first[1] - first[0];
    propagation->work += first[1] - first[0];
    for (uint32_t p = first[0]; p < first[1]; p++, costs += length) {
        if (propagation->removed[p])
            continue;
        if (k + 1 < factor->arity ? find_support(propagation, factor, k + 1, costs, length)
                                  : !isinf(*costs))
            any = propagation->supported[p] = true;
    }
    return any;
}

static uint32_t revise(Propagation *propagation, const Factor *factor) {
    const Field *field = propagation->field;
    bool any =
        factor->length && find_support(propagation, factor, 0, factor->costs, factor->length);
    // From the last, which in a Bayesian network is the variable that the table is about.
    for (uint32_t k = factor->arity; k--;) {
        uint32_t a = factor->scope[k];
        uint32_t before = propagation->left[a];
        for (uint32_t p = field->first_node[a]; p < field->first_node[a + 1]; p++) {
            if (!propagation->supported[p] && !propagation->removed[p])
                strike(propagation, a, p);
            propagation->supported[p] = false;
        }
        if (!any) {
            propagation->culprit = factor;
            return a;
        }
        if (propagation->left[a] < before)
            enqueue_around(propagation, a);
    }
    return NO_VARIABLE;
}

uint32_t propagation_run(Propagation *propagation) {
    uint32_t emptied = NO_VARIABLE;
    while (propagation->head < propagation->tail) {
        size_t f = propagation->queue[propagation->head++ % field_factor_count(propagation->field)];
        if (emptied == NO_VARIABLE)
            emptied = revise(propagation, &propagation->factors[f]);
        propagation->queued[f] = false;
    }
    return emptied;
}

void propagation_undo(Propagation *propagation, size_t trail_length) {
    while (propagation->trail_length > trail_length) {
        Removal removal = propagation->trail[--propagation->trail_length];
        propagation->removed[removal.node] = false;
        propagation->left[removal.variable]++;
    }
}

bool field_propagate(const Field *field, double *node_cost, uint32_t *emptied, Error *error) {
    Propagation propagation;
    bool ok = propagation_begin(field, &propagation, error);
    *emptied = ok ? propagation_run(&propagation) : NO_VARIABLE;
    for (size_t k = 0; node_cost && k < propagation.trail_length; k++)
        node_cost[propagation.trail[k].node] = INFINITY;
    arena_free(&propagation.arena);
    return ok;
}
