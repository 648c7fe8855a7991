// Mini-bucket elimination (Dechter and Rish) with cost shifting on its join graph (Ihler et al.).
//
// A variable's bucket holds the tables in which it is the first to be eliminated. They are summed
// into clusters of a limited size, and each cluster hands its least cost over that variable to a
// later one. All of this only moves ticks between tables, so every labelling keeps its total. With
// one cluster to a bucket the elimination is exact; with the smallest clusters it is an ascent on
// the dual of LP-S.
#ifndef MILPC_MRF_ELIMINATION_BUCKETS_H
#define MILPC_MRF_ELIMINATION_BUCKETS_H

#include "mrf/field.h"
#include "support/job.h"

#define NO_CLUSTER UINT32_MAX

typedef struct {
    Factor table;    // the scope is in reverse order of elimination, so it ends with its bucket's
    double *costs;   // those of `table`, to change
    uint32_t parent; // gets what this one hands on; NO_CLUSTER where that is a constant
    uint32_t first_child, next_sibling;
    uint32_t lossy_children;
    bool lossy; // its bucket is split, or it has a lossy child
} Cluster;

typedef struct {
    Arena arena;
    const Field *field;      // in ticks, and borrowed
    const uint32_t *order;   // borrowed
    uint32_t *position;      // per variable, in that order
    uint32_t *first_cluster; // per position, and one more
    Cluster *clusters;
    uint32_t cluster_count;
    Factor *factors;   // the field's
    uint32_t *home;    // per factor, its cluster
    size_t entries;    // of all clusters
    bool exact;        // no bucket is split
    bool eliminated;   // at least once
    double bound;      // the ticks that have left the tables; INFINITY if nothing is allowed
    double limit;      // labellings of this many ticks are of no interest; it may be lowered
    double *marginals; // scratch
} Buckets;

// Lays out clusters of at most `largest` entries, or as large as a given table, and allocates none
// of their costs. Every variable has a label. The caller frees the arena even on failure.
bool buckets_plan(const Field *field, const uint32_t *order, size_t largest, Buckets *buckets,
                  Error *error);
// Fills the planned clusters.
bool buckets_fill(Buckets *buckets, double limit, const Job *job, Error *error);
// These two may stop once the job has expired, after which only `bound` means anything.
// Eliminates: afterwards every cluster has a label that costs nothing, whatever the later ones are.
void buckets_forward(Buckets *buckets, const Job *job);
// Hands costs back towards the split buckets, so that the next elimination loses less.
void buckets_backward(Buckets *buckets, const Job *job);

// What each label of the variable at `position` costs in its bucket, given those of later ones.
void buckets_price(const Buckets *buckets, uint32_t position, const uint32_t *labels,
                   double *costs);
uint32_t buckets_cheapest(const Buckets *buckets, uint32_t position, const uint32_t *labels,
                          double *costs);
// Gives each variable its cheapest label, from the last to the first.
void buckets_decode(Buckets *buckets, uint32_t *labels);
// Forbids in `node_cost` the labels that reach the limit, and returns how many those are.
size_t buckets_prune(Buckets *buckets, double *node_cost);
// The clusters as a field of their own. The caller frees it even on failure.
bool buckets_to_field(const Buckets *buckets, Field *field, Error *error);

// The shape of what a cluster hands on.
static inline Factor cluster_message(const Field *field, const Cluster *cluster) {
    Factor table = cluster->table;
    table.length /= field_labels(field, table.scope[--table.arity]);
    table.costs = NULL;
    return table;
}

static inline bool buckets_are_spent(const Buckets *buckets) {
    return buckets->bound >= buckets->limit;
}

#endif
