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

static bool copy_hyperedges(Field *field, const Factor *factors, size_t count, Error *error) {
    Arena *arena = &field->arena;
    size_t *first = field->first_incident = NEW(arena, size_t, field->variable_count + 2);
    size_t wanted = 0;
    for (size_t f = 0; f < count; f++)
        wanted += factors[f].arity > 2;
    field->hyperedges = NEW(arena, Factor, wanted);
    TRY(arena_ok(arena, error));
    for (const Factor *factor = factors; factor < factors + count; factor++) {
        if (factor->arity <= 2)
            continue;
        field->hyperedges[field->hyperedge_count++] = (Factor){
            factor->arity, factor->length, COPY(arena, uint32_t, factor->scope, factor->arity),
            COPY(arena, double, factor->costs, factor->length)};
        for (uint32_t k = 0; k < factor->arity; k++)
            first[factor->scope[k] + 2]++;
    }
    for (uint32_t a = 0; a < field->variable_count; a++)
        first[a + 2] += first[a + 1];
    field->incident = NEW(arena, uint32_t, first[field->variable_count + 1]);
    TRY(arena_ok(arena, error));
    for (uint32_t h = 0; h < field->hyperedge_count; h++)
        for (uint32_t k = 0; k < field->hyperedges[h].arity; k++)
            field->incident[first[field->hyperedges[h].scope[k] + 1]++] = h;
    return true;
}

static void add_factor(Field *field, const Factor *factor) {
    const double *cost = factor->costs;
    if (factor->arity == 0) {
        field->constant += *cost;
    } else if (factor->arity == 1) {
        uint32_t a = factor->scope[0];
        for (uint32_t p = field->first_node[a]; p < field->first_node[a + 1]; p++)
            field->node_cost[p] += *cost++;
    } else if (factor->arity == 2) {
        uint32_t a = factor->scope[0];
        uint32_t b = factor->scope[1];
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
        if (factor->arity != 2)
            continue;
        bool turned = factor->scope[0] > factor->scope[1];
        edges[pairs++] = (Edge){.a = factor->scope[turned], .b = factor->scope[!turned]};
    }
    qsort(edges, pairs, sizeof *edges, compare_edges);
    for (size_t k = 0; k < pairs; k++)
        if (!k || compare_edges(&edges[k], &edges[field->edge_count - 1]))
            edges[field->edge_count++] = edges[k];
    TRY(lay_out_links(field, error));
    for (size_t k = 0; k < factor_count; k++)
        add_factor(field, &factors[k]);
    return copy_hyperedges(field, factors, factor_count, error);
}

bool field_rebuild(const Field *like, const Factor *factors, size_t factor_count, Field *field,
                   Error *error) {
    *field = (Field){0};
    uint32_t *counts = calloc(like->variable_count + 1, sizeof *counts);
    if (!counts)
        return FAIL_MEMORY(error);
    for (uint32_t a = 0; a < like->variable_count; a++)
        counts[a] = field_labels(like, a);
    bool ok = field_build(counts, like->variable_count, factors, factor_count, field, error);
    for (uint32_t p = 0; ok && p < like->node_count; p++)
        field->label[p] = like->label[p];
    free(counts);
    return ok;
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

Factor *field_factors(const Field *field, Arena *arena) {
    Factor *factors = NEW(arena, Factor, field_factor_count(field));
    uint32_t *scope = NEW(arena, uint32_t, field->variable_count + 2 * (size_t)field->edge_count);
    if (!factors || !scope)
        return NULL;
    Factor *next = factors;
    for (uint32_t a = 0; a < field->variable_count; a++, scope++) {
        *scope = a;
        *next++ =
            (Factor){1, field_labels(field, a), scope, field->node_cost + field->first_node[a]};
    }
    for (uint32_t e = 0; e < field->edge_count; e++, scope += 2) {
        const Edge *edge = &field->edges[e];
        scope[0] = edge->a;
        scope[1] = edge->b;
        *next++ =
            (Factor){2, edge_link_count(field, edge), scope, field->link_cost + edge->first_link};
    }
    for (uint32_t h = 0; h < field->hyperedge_count; h++)
        *next++ = field->hyperedges[h];
    return factors;
}

size_t field_entry_count(const Field *field) {
    size_t count = (size_t)field->node_count + field->link_count;
    for (uint32_t h = 0; h < field->hyperedge_count; h++)
        count += field->hyperedges[h].length;
    return count;
}

double field_energy(const Field *field, const uint32_t *labels) {
    double energy = field->constant;
    for (uint32_t a = 0; a < field->variable_count; a++)
        energy += field->node_cost[field->first_node[a] + labels[a]];
    for (const Edge *edge = field->edges; edge < field->edges + field->edge_count; edge++)
        energy += field->link_cost[edge_link(field, edge, labels[edge->a], labels[edge->b])];
    for (uint32_t h = 0; h < field->hyperedge_count; h++)
        energy += field->hyperedges[h].costs[factor_entry(field, &field->hyperedges[h], labels)];
    return energy;
}

static double least_of(const double *costs, uint32_t count) {
    double least = INFINITY;
    for (uint32_t k = 0; k < count; k++)
        least = lesser(costs[k], least);
    return least;
}

double factor_least(const Factor *factor) {
    return least_of(factor->costs, factor->length);
}

// It adds in the order of `field_energy`, and rounding is monotone, so no slack is needed.
double field_floor(const Field *field) {
    double sum = field->constant;
    for (uint32_t a = 0; a < field->variable_count; a++)
        sum += least_of(field->node_cost + field->first_node[a], field_labels(field, a));
    for (const Edge *edge = field->edges; edge < field->edges + field->edge_count; edge++)
        sum += least_of(field->link_cost + edge->first_link, edge_link_count(field, edge));
    for (uint32_t h = 0; h < field->hyperedge_count; h++)
        sum += factor_least(&field->hyperedges[h]);
    return sum;
}

static double largest_of(const double *costs, uint32_t count) {
    double largest = 0;
    for (uint32_t k = 0; k < count; k++)
        largest = isinf(costs[k]) ? largest : greater(fabs(costs[k]), largest);
    return largest;
}

double field_largest_cost(const Field *field) {
    double largest = greater(largest_of(field->node_cost, field->node_count),
                             largest_of(field->link_cost, field->link_count));
    for (const Factor *h = field->hyperedges; h < field->hyperedges + field->hyperedge_count; h++)
        largest = greater(largest_of(h->costs, h->length), largest);
    return largest;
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
