// Markov random fields. A node is a variable with one of its labels; a link joins two nodes across
// an edge; a hyperedge is a factor of three or more variables. Nodes, links and the entries of
// hyperedges have a cost, which is INFINITY where they are forbidden.
#ifndef MILPC_MRF_FIELD_H
#define MILPC_MRF_FIELD_H

#include "support/arena.h"

#include <stdint.h>

// Frontends refuse more nodes or entries, so that indices and their small multiples fit 32 bits.
enum { MAX_FIELD_NODES = 10000000, MAX_FIELD_ENTRIES = 100000000 };
// Only variables of one label can take a table within that limit past 26.
enum { MAX_ARITY = 64 };
#define NO_VARIABLE UINT32_MAX

// A table of costs over distinct variables, the last one fastest.
typedef struct {
    uint32_t arity, length;
    const uint32_t *scope;
    const double *costs;
} Factor;

typedef struct {
    uint32_t a, b; // a < b
    uint32_t first_link;
} Edge;

// An edge as one of its ends sees it.
typedef struct {
    uint32_t variable; // the other end
    uint32_t edge, first_link, own_stride, other_stride;
} Neighbor;

typedef struct {
    Arena arena;
    uint32_t variable_count, node_count, edge_count, link_count;
    uint32_t *first_node;     // per variable, and one more
    uint32_t *label;          // per node: its number in the file, which outlives `field_reduce`
    Edge *edges;              // sorted by (a, b)
    uint32_t *first_neighbor; // per variable, and one more
    Neighbor *neighbors;      // each variable's, sorted
    double constant, *node_cost, *link_cost;
    uint32_t hyperedge_count;
    Factor *hyperedges;     // in the order given
    size_t *first_incident; // per variable, and one more
    uint32_t *incident;     // each variable's hyperedges
} Field;

// Sums the factors on each variable and on each pair. The caller frees `field` even on failure.
bool field_build(const uint32_t *label_counts, uint32_t variable_count, const Factor *factors,
                 size_t factor_count, Field *field, Error *error);
// The same with the variables and labels of another field.
bool field_rebuild(const Field *like, const Factor *factors, size_t factor_count, Field *field,
                   Error *error);
void field_free(Field *field);

// Forbids every other label of the variable.
void field_observe(Field *field, uint32_t variable, uint32_t label);

// The tables of the variables, then of the edges, then of the hyperedges. They borrow from the
// field. NULL if the arena is exhausted.
Factor *field_factors(const Field *field, Arena *arena);
static inline size_t field_factor_count(const Field *field) {
    return (size_t)field->variable_count + field->edge_count + field->hyperedge_count;
}
size_t field_entry_count(const Field *field);

// `labels` counts within each variable's own nodes. INFINITY if the labelling is forbidden.
double field_energy(const Field *field, const uint32_t *labels);
// The sum of every table's least entry, which bounds the energy below.
double field_floor(const Field *field);
// The greatest magnitude of an allowed cost.
double field_largest_cost(const Field *field);
double factor_least(const Factor *factor);
// NULL if the two variables share no edge.
const Neighbor *field_neighbor(const Field *field, uint32_t variable, uint32_t other);

static inline uint32_t field_labels(const Field *field, uint32_t variable) {
    return field->first_node[variable + 1] - field->first_node[variable];
}

// Where in the table a labelling of all variables falls.
static inline uint32_t factor_entry(const Field *field, const Factor *factor,
                                    const uint32_t *labels) {
    uint32_t entry = 0;
    for (uint32_t k = 0; k < factor->arity; k++)
        entry = entry * field_labels(field, factor->scope[k]) + labels[factor->scope[k]];
    return entry;
}

static inline const Neighbor *neighbors_begin(const Field *field, uint32_t variable) {
    return field->neighbors + field->first_neighbor[variable];
}

static inline const Neighbor *neighbors_end(const Field *field, uint32_t variable) {
    return neighbors_begin(field, variable + 1);
}

static inline uint32_t neighbor_link(const Neighbor *neighbor, uint32_t own, uint32_t other) {
    return neighbor->first_link + own * neighbor->own_stride + other * neighbor->other_stride;
}

static inline uint32_t edge_link(const Field *field, const Edge *edge, uint32_t i, uint32_t j) {
    return edge->first_link + i * field_labels(field, edge->b) + j;
}

static inline uint32_t edge_link_count(const Field *field, const Edge *edge) {
    return field_labels(field, edge->a) * field_labels(field, edge->b);
}

#endif
