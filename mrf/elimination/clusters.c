// Which tables of a bucket share a cluster.
#include "mrf/elimination/buckets.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// A table looks for a place among this many of its bucket's latest clusters.
enum { CLUSTERS_TRIED = 48 };

// A table that waits in a bucket: a factor of the field, or what a cluster hands on.
typedef struct BucketItem {
    Factor table; // its scope is sorted as a cluster's is
    uint32_t index;
    bool is_factor;
    struct BucketItem *next;
} BucketItem;

typedef struct {
    Buckets *buckets;
    size_t largest, capacity;
    Arena scratch;
    BucketItem **waiting; // a list per position
    BucketItem *sorted;
    size_t sorted_capacity;
} Planner;

static bool put_in_bucket(Planner *planner, BucketItem item) {
    uint32_t position = planner->buckets->position[item.table.scope[item.table.arity - 1]];
    item.next = planner->waiting[position];
    planner->waiting[position] = COPY(&planner->scratch, BucketItem, &item, 1);
    return planner->waiting[position];
}

static bool put_factor(Planner *planner, uint32_t f) {
    const Buckets *buckets = planner->buckets;
    Factor table = buckets->factors[f];
    uint32_t *scope = NEW(&planner->scratch, uint32_t, table.arity);
    TRY(scope);
    for (uint32_t k = 0; k < table.arity; k++) {
        uint32_t at = k;
        for (; at && buckets->position[scope[at - 1]] < buckets->position[table.scope[k]]; at--)
            scope[at] = scope[at - 1];
        scope[at] = table.scope[k];
    }
    table.scope = scope;
    return put_in_bucket(planner, (BucketItem){table, f, true, NULL});
}

// Returns the length of a table over both scopes, and INFINITY if those are too many variables.
static double unite(const Buckets *buckets, const Factor *x, const Factor *y, uint32_t *scope,
                    uint32_t *arity) {
    double length = 1;
    *arity = 0;
    // Both end with the same variable, so they run out together.
    for (uint32_t i = 0, j = 0; i < x->arity;) {
        uint32_t a = x->scope[i];
        uint32_t b = y->scope[j];
        uint32_t later = buckets->position[a] > buckets->position[b] ? a : b;
        if (*arity == MAX_ARITY)
            return INFINITY;
        scope[(*arity)++] = later;
        length *= field_labels(buckets->field, later);
        i += a == later;
        j += b == later;
    }
    return length;
}

// Among the clusters from `first` on that can take the table, the one that shares the most with it.
static uint32_t best_cluster(const Planner *planner, uint32_t first, const Factor *table) {
    const Buckets *buckets = planner->buckets;
    uint32_t best = NO_CLUSTER;
    double most = 0;
    uint32_t count = buckets->cluster_count;
    for (uint32_t c = count - first > CLUSTERS_TRIED ? count - CLUSTERS_TRIED : first; c < count;
         c++) {
        const Factor *own = &buckets->clusters[c].table;
        uint32_t scope[MAX_ARITY];
        uint32_t arity = 0;
        double length = unite(buckets, own, table, scope, &arity);
        double shared = own->length / length;
        if (length == own->length)
            return c;
        if (length <= (double)planner->largest && shared > most) {
            most = shared;
            best = c;
        }
    }
    return best;
}

static bool place(Planner *planner, uint32_t first, const BucketItem *item) {
    Buckets *buckets = planner->buckets;
    uint32_t c = best_cluster(planner, first, &item->table);
    if (c == NO_CLUSTER) {
        c = buckets->cluster_count++;
        buckets->clusters = arena_grow(&planner->scratch, buckets->clusters, &planner->capacity,
                                       buckets->cluster_count, sizeof(Cluster));
        TRY(buckets->clusters);
        buckets->clusters[c] =
            (Cluster){.table = item->table, .parent = NO_CLUSTER, .first_child = NO_CLUSTER};
    }
    Cluster *cluster = &buckets->clusters[c];
    uint32_t scope[MAX_ARITY];
    uint32_t arity = 0;
    double length = unite(buckets, &cluster->table, &item->table, scope, &arity);
    if (arity > cluster->table.arity)
        cluster->table = (Factor){arity, (uint32_t)length,
                                  COPY(&planner->scratch, uint32_t, scope, arity), NULL};
    if (item->is_factor) {
        buckets->home[item->index] = c;
    } else {
        Cluster *child = &buckets->clusters[item->index];
        child->parent = c;
        child->next_sibling = cluster->first_child;
        cluster->first_child = item->index;
        cluster->lossy_children += child->lossy;
    }
    return cluster->table.scope;
}

static int compare_items(const void *left, const void *right) {
    const BucketItem *x = left;
    const BucketItem *y = right;
    if (x->table.length != y->table.length)
        return x->table.length > y->table.length ? -1 : 1;
    // Equal scopes come together, so that they find each other in a crowded bucket.
    if (x->table.arity != y->table.arity)
        return x->table.arity > y->table.arity ? -1 : 1;
    return memcmp(x->table.scope, y->table.scope, x->table.arity * sizeof *x->table.scope);
}

static bool plan_bucket(Planner *planner, uint32_t position) {
    Buckets *buckets = planner->buckets;
    size_t count = 0;
    for (const BucketItem *item = planner->waiting[position]; item; item = item->next) {
        planner->sorted = arena_grow(&planner->scratch, planner->sorted, &planner->sorted_capacity,
                                     count + 1, sizeof *item);
        TRY(planner->sorted);
        planner->sorted[count++] = *item;
    }
    if (count > 1)
        qsort(planner->sorted, count, sizeof(BucketItem), compare_items);
    uint32_t first = buckets->cluster_count;
    for (size_t k = 0; k < count; k++)
        TRY(place(planner, first, &planner->sorted[k]));
    buckets->first_cluster[position + 1] = buckets->cluster_count;
    bool split = buckets->cluster_count - first > 1;
    buckets->exact &= !split;
    for (uint32_t c = first; c < buckets->cluster_count; c++) {
        Factor *table = &buckets->clusters[c].table;
        table->scope = COPY(&buckets->arena, uint32_t, table->scope, table->arity);
        TRY(table->scope);
        buckets->clusters[c].lossy = split || buckets->clusters[c].lossy_children;
        buckets->entries += table->length;
        Factor message = cluster_message(buckets->field, &buckets->clusters[c]);
        if (message.arity)
            TRY(put_in_bucket(planner, (BucketItem){message, c, false, NULL}));
    }
    return true;
}

bool buckets_plan(const Field *field, const uint32_t *order, size_t largest, Buckets *buckets,
                  Error *error) {
    *buckets = (Buckets){.field = field, .order = order, .exact = true, .bound = field->constant};
    Arena *arena = &buckets->arena;
    Planner planner = {.buckets = buckets, .largest = largest};
    uint32_t count = field->variable_count;
    buckets->position = NEW(arena, uint32_t, count);
    buckets->first_cluster = NEW(arena, uint32_t, count + 1);
    buckets->factors = field_factors(field, arena);
    buckets->home = NEW(arena, uint32_t, field_factor_count(field));
    planner.waiting = NEW(&planner.scratch, BucketItem *, count);
    bool ok = !arena->exhausted && planner.waiting;
    for (uint32_t k = 0; ok && k < count; k++)
        buckets->position[order[k]] = k;
    for (uint32_t f = 0; ok && f < field_factor_count(field); f++)
        ok = put_factor(&planner, f);
    for (uint32_t k = 0; ok && k < count; k++)
        ok = plan_bucket(&planner, k);
    buckets->clusters = ok ? COPY(arena, Cluster, buckets->clusters, buckets->cluster_count) : NULL;
    arena_free(&planner.scratch);
    return buckets->clusters || FAIL_MEMORY(error);
}
