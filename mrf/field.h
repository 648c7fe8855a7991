// Pairwise Markov random fields. A node is a variable with one of its labels; a link joins two
// nodes across an edge. Each has a cost, which is INFINITY where it is forbidden.
#ifndef MILPC_MRF_FIELD_H
#define MILPC_MRF_FIELD_H

#include "support/arena.h"

#include <stdint.h>

// Frontends refuse more nodes or links, so that indices and their small multiples fit 32 bits.
enum { MAX_FIELD_NODES = 10000000, MAX_FIELD_LINKS = 100000000 };

// A table of costs over up to two distinct variables, the last one fastest.
typedef struct {
    uint32_t arity, scope[2];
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
} Field;

// Sums the factors on each variable and on each pair. The caller frees `field` even on failure.
bool field_build(const uint32_t *label_counts, uint32_t variable_count, const Factor *factors,
                 size_t factor_count, Field *field, Error *error);
void field_free(Field *field);

// Forbids every other label of the variable.
void field_observe(Field *field, uint32_t variable, uint32_t label);
// A copy without the forbidden labels; a variable may be left with none. With `fold`, a variable of
// one label also hands its edges' costs to its neighbours and loses the edges.
bool field_reduce(const Field *field, bool fold, Field *reduced, Error *error);

// `labels` counts within each variable's own nodes. INFINITY if the labelling is forbidden.
double field_energy(const Field *field, const uint32_t *labels);
// The sum of every table's least entry, which bounds the energy below.
double field_floor(const Field *field);
// The greatest magnitude of an allowed node's or link's cost.
double field_largest_cost(const Field *field);
// NULL if the two variables share no edge.
const Neighbor *field_neighbor(const Field *field, uint32_t variable, uint32_t other);

static inline uint32_t field_labels(const Field *field, uint32_t variable) {
    return field->first_node[variable + 1] - field->first_node[variable];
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
