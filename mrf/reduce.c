#include "mrf/reduce.h"

#include "mrf/consistency.h"

#include <math.h>

typedef struct {
    const Field *field;
    double *cost;      // per node
    uint32_t *allowed; // per variable, how many labels
    bool *folded;      // per edge
    uint32_t *waiting; // the variables of one label that still have their edges
    size_t waiting_count;
} Presolve;

static void fold_variable(Presolve *work, uint32_t a) {
    const Field *field = work->field;
    uint32_t i = 0;
    while (isinf(work->cost[field->first_node[a] + i]))
        i++;
    for (const Neighbor *n = neighbors_begin(field, a); n < neighbors_end(field, a); n++) {
        if (work->folded[n->edge])
            continue;
        work->folded[n->edge] = true;
        double *cost = work->cost + field->first_node[n->variable];
        for (uint32_t j = 0; j < field_labels(field, n->variable); j++) {
            if (isinf(cost[j]))
                continue;
            cost[j] += field->link_cost[neighbor_link(n, i, j)];
            if (isinf(cost[j]) && --work->allowed[n->variable] == 1)
                work->waiting[work->waiting_count++] = n->variable;
        }
    }
}

// Copies the entries of a table over the scope from position `k` on whose labels are allowed.
static double *copy_entries(const Presolve *work, const Factor *factor, uint32_t k,
                            const double *from, uint32_t length, double *to) {
    const Field *field = work->field;
    uint32_t labels = field_labels(field, factor->scope[k]);
    const double *cost = work->cost + field->first_node[factor->scope[k]];
    length /= labels;
    for (uint32_t i = 0; i < labels; i++, from += length) {
        if (isinf(cost[i]))
            continue;
        if (k + 1 < factor->arity)
            to = copy_entries(work, factor, k + 1, from, length, to);
        else
            *to++ = *from;
    }
    return to;
}

static void restrict_factor(const Presolve *work, bool fold, Arena *arena, Factor *factor) {
    uint32_t scope[MAX_ARITY];
    Factor kept = {0, 1, factor->scope, factor->costs};
    for (uint32_t k = 0; k < factor->arity; k++) {
        uint32_t a = factor->scope[k];
        kept.length *= work->allowed[a];
        if (!fold || factor->arity < 3 || work->allowed[a] != 1)
            scope[kept.arity++] = a;
    }
    if (kept.arity < factor->arity)
        kept.scope = COPY(arena, uint32_t, scope, kept.arity);
    if (kept.length < factor->length) {
        double *costs = NEW(arena, double, kept.length);
        if (costs && kept.length)
            copy_entries(work, factor, 0, factor->costs, factor->length, costs);
        kept.costs = costs;
    }
    *factor = kept;
}

static bool copy_allowed(const Presolve *work, bool fold, Arena *scratch, Field *reduced,
                         Error *error) {
    const Field *field = work->field;
    Factor *factors = field_factors(field, scratch);
    TRY(arena_ok(scratch, error));
    uint32_t variables = field->variable_count;
    size_t count = 0;
    for (size_t f = 0; f < field_factor_count(field); f++) {
        if (f < variables)
            factors[f].costs = work->cost + field->first_node[f];
        else if (f - variables < field->edge_count && work->folded[f - variables])
            continue;
        factors[count] = factors[f];
        restrict_factor(work, fold, scratch, &factors[count++]);
    }
    TRY(arena_ok(scratch, error) &&
        field_build(work->allowed, variables, factors, count, reduced, error));
    reduced->constant += field->constant;
    for (uint32_t p = 0, kept = 0; p < field->node_count; p++)
        if (!isinf(work->cost[p]))
            reduced->label[kept++] = field->label[p];
    return true;
}

static void count_and_fold(Presolve *work, bool fold) {
    const Field *field = work->field;
    for (uint32_t a = 0; a < field->variable_count; a++) {
        for (uint32_t p = field->first_node[a]; p < field->first_node[a + 1]; p++)
            work->allowed[a] += !isinf(work->cost[p]);
        if (work->allowed[a] == 1)
            work->waiting[work->waiting_count++] = a;
    }
    while (fold && work->waiting_count) {
        uint32_t a = work->waiting[--work->waiting_count];
        if (work->allowed[a])
            fold_variable(work, a);
    }
}

bool field_reduce(const Field *field, bool fold, Field *reduced, Error *error) {
    *reduced = (Field){0};
    Arena scratch = {0};
    Presolve work = {.field = field,
                     .cost = COPY(&scratch, double, field->node_cost, field->node_count),
                     .allowed = NEW(&scratch, uint32_t, field->variable_count),
                     .folded = NEW(&scratch, bool, field->edge_count),
                     .waiting = NEW(&scratch, uint32_t, field->variable_count)};
    bool ok = arena_ok(&scratch, error);
    // Otherwise a hyperedge that shrinks to one variable could forbid labels of the copy.
    uint32_t emptied = NO_VARIABLE;
    if (ok && fold && field->hyperedge_count)
        ok = field_propagate(field, work.cost, &emptied, error);
    if (ok)
        count_and_fold(&work, fold);
    ok = ok && copy_allowed(&work, fold, &scratch, reduced, error);
    arena_free(&scratch);
    return ok;
}
