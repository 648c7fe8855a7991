#include "mrf/field.h"

#include "support/rounding.h"

#include <stdlib.h>

static int compare_edges(const void *left, const void *right) {
    const Edge *x = left;
    const Edge *y = right;
    if (x->a != y->a)
        return x->a < y->a ? -1 : 1;
    return (x->b > y->b) - (x->b < y->b);
}

static bool lay_out_nodes(Field *field, const uint32_t *label_counts, Error *error) {
    field->first_node = NEW(&field->arena, uint32_t, field->variable_count + 1);
    TRY(arena_ok(&field->arena, error));
    for (uint32_t a = 0; a < field->variable_count; a++)
        field->first_node[a + 1] = field->first_node[a] + label_counts[a];
    field->node_count = field->first_node[field->variable_count];
    field->label = NEW(&field->arena, uint32_t, field->node_count);
    field->node_cost = NEW(&field->arena, double, field->node_count);
    return arena_ok(&field->arena, error);
}

// Numbers the links of the sorted edges and lists each variable's neighbours.
static bool lay_out_links(Field *field, Error *error) {
    uint32_t *first = NEW(&field->arena, uint32_t, field->variable_count + 2);
    field->first_neighbor = first;
    field->neighbors = NEW(&field->arena, Neighbor, 2 * (size_t)field->edge_count);
    TRY(arena_ok(&field->arena, error));
    for (uint32_t e = 0; e < field->edge_count; e++) {
        first[field->edges[e].a + 2]++;
        first[field->edges[e].b + 2]++;
    }
    for (uint32_t a = 0; a < field->variable_count; a++)
        first[a + 2] += first[a + 1];
    for (uint32_t e = 0; e < field->edge_count; e++) {
        Edge *edge = &field->edges[e];
        uint32_t link = field->link_count;
        uint32_t width = field_labels(field, edge->b);
        field->neighbors[first[edge->a + 1]++] = (Neighbor){edge->b, e, link, width, 1};
        field->neighbors[first[edge->b + 1]++] = (Neighbor){edge->a, e, link, 1, width};
        edge->first_link = link;
        field->link_count += edge_link_count(field, edge);
    }
    field->link_cost = NEW(&field->arena, double, field->link_count);
    return arena_ok(&field->arena, error);
}

static void add_factor(Field *field, const Factor *factor) {
    const double *cost = factor->costs;
    uint32_t a = factor->scope[0];
    uint32_t b = factor->scope[1];
    if (factor->arity == 0) {
        field->constant += *cost;
    } else if (factor->arity == 1) {
        for (uint32_t p = field->first_node[a]; p < field->first_node[a + 1]; p++)
            field->node_cost[p] += *cost++;
    } else {
        const Neighbor *neighbor = field_neighbor(field, a, b);
        for (uint32_t i = 0; i < field_labels(field, a); i++)
            for (uint32_t j = 0; j < field_labels(field, b); j++)
                field->link_cost[neighbor_link(neighbor, i, j)] += *cost++;
    }
}

bool field_build(const uint32_t *label_counts, uint32_t variable_count, const Factor *factors,
                 size_t factor_count, Field *field, Error *error) {
    *field = (Field){.variable_count = variable_count};
    Edge *edges = field->edges = NEW(&field->arena, Edge, factor_count);
    TRY(lay_out_nodes(field, label_counts, error));
    for (uint32_t a = 0; a < variable_count; a++)
        for (uint32_t i = 0; i < label_counts[a]; i++)
            field->label[field->first_node[a] + i] = i;

    size_t pairs = 0;
    for (const Factor *factor = factors; factor < factors + factor_count; factor++) {
        bool turned = factor->scope[0] > factor->scope[1];
        if (factor->arity == 2)
            edges[pairs++] = (Edge){.a = factor->scope[turned], .b = factor->scope[!turned]};
    }
    qsort(edges, pairs, sizeof *edges, compare_edges);
    for (size_t k = 0; k < pairs; k++)
        if (!k || compare_edges(&edges[k], &edges[field->edge_count - 1]))
            edges[field->edge_count++] = edges[k];
    TRY(lay_out_links(field, error));
    for (size_t k = 0; k < factor_count; k++)
        add_factor(field, &factors[k]);
    return true;
}

void field_free(Field *field) {
    arena_free(&field->arena);
    *field = (Field){0};
}

void field_observe(Field *field, uint32_t variable, uint32_t label) {
    for (uint32_t i = 0; i < field_labels(field, variable); i++)
        if (i != label)
            field->node_cost[field->first_node[variable] + i] = INFINITY;
}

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

static bool copy_allowed(const Presolve *work, Field *reduced, Error *error) {
    const Field *field = work->field;
    reduced->edges = NEW(&reduced->arena, Edge, field->edge_count);
    TRY(lay_out_nodes(reduced, work->allowed, error));
    for (uint32_t p = 0, kept = 0; p < field->node_count; p++) {
        if (isinf(work->cost[p]))
            continue;
        reduced->label[kept] = field->label[p];
        reduced->node_cost[kept++] = work->cost[p];
    }
    for (uint32_t e = 0; e < field->edge_count; e++)
        if (!work->folded[e])
            reduced->edges[reduced->edge_count++] = field->edges[e];
    TRY(lay_out_links(reduced, error));
    double *next = reduced->link_cost;
    for (uint32_t e = 0; e < field->edge_count; e++) {
        const Edge *edge = &field->edges[e];
        const double *at_a = work->cost + field->first_node[edge->a];
        const double *at_b = work->cost + field->first_node[edge->b];
        for (uint32_t i = 0; i < field_labels(field, edge->a) && !work->folded[e]; i++)
            for (uint32_t j = 0; j < field_labels(field, edge->b) && !isinf(at_a[i]); j++)
                if (!isinf(at_b[j]))
                    *next++ = field->link_cost[edge_link(field, edge, i, j)];
    }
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
    *reduced = (Field){.variable_count = field->variable_count, .constant = field->constant};
    Arena scratch = {0};
    Presolve work = {.field = field,
                     .cost = COPY(&scratch, double, field->node_cost, field->node_count),
                     .allowed = NEW(&scratch, uint32_t, field->variable_count),
                     .folded = NEW(&scratch, bool, field->edge_count),
                     .waiting = NEW(&scratch, uint32_t, field->variable_count)};
    bool ok = arena_ok(&scratch, error);
    if (ok)
        count_and_fold(&work, fold);
    ok = ok && copy_allowed(&work, reduced, error);
    arena_free(&scratch);
    return ok;
}

double field_energy(const Field *field, const uint32_t *labels) {
    double energy = field->constant;
    for (uint32_t a = 0; a < field->variable_count; a++)
        energy += field->node_cost[field->first_node[a] + labels[a]];
    for (const Edge *edge = field->edges; edge < field->edges + field->edge_count; edge++)
        energy += field->link_cost[edge_link(field, edge, labels[edge->a], labels[edge->b])];
    return energy;
}

static double least_of(const double *costs, uint32_t count) {
    double least = INFINITY;
    for (uint32_t k = 0; k < count; k++)
        least = lesser(costs[k], least);
    return least;
}

// It adds in the order of `field_energy`, and rounding is monotone, so no slack is needed.
double field_floor(const Field *field) {
    double sum = field->constant;
    for (uint32_t a = 0; a < field->variable_count; a++)
        sum += least_of(field->node_cost + field->first_node[a], field_labels(field, a));
    for (const Edge *edge = field->edges; edge < field->edges + field->edge_count; edge++)
        sum += least_of(field->link_cost + edge->first_link, edge_link_count(field, edge));
    return sum;
}

static double largest_of(const double *costs, uint32_t count) {
    double largest = 0;
    for (uint32_t k = 0; k < count; k++)
        largest = isinf(costs[k]) ? largest : greater(fabs(costs[k]), largest);
    return largest;
}

double field_largest_cost(const Field *field) {
    return greater(largest_of(field->node_cost, field->node_count),
                   largest_of(field->link_cost, field->link_count));
}

const Neighbor *field_neighbor(const Field *field, uint32_t variable, uint32_t other) {
    const Neighbor *low = neighbors_begin(field, variable);
    const Neighbor *high = neighbors_end(field, variable);
    while (low < high) {
        const Neighbor *middle = low + (high - low) / 2;
        if (middle->variable == other)
            return middle;
        if (middle->variable < other)
            low = middle + 1;
        else
            high = middle;
    }
    return NULL;
}
