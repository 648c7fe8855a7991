#include "mrf/elimination/buckets.h"

#include "mrf/elimination/table.h"
#include "mrf/elimination/ticks.h"
#include "support/rounding.h"

#include <string.h>

enum { ENTRIES_PER_CLOCK_READING = 1 << 16 };

// Beside one part for each lossy child. As in TRW-S, keeping little converges fastest.
#define KEPT_PART 0.05

static double demand(const Cluster *cluster) {
    return KEPT_PART + cluster->lossy_children;
}

// No entry that reaches this is of interest, since the other tables are nonnegative.
static double room_of(const Buckets *buckets) {
    return buckets->limit - buckets->bound;
}

static bool time_is_up(const Job *job, size_t *unclocked, size_t entries) {
    *unclocked += entries + 64;
    if (*unclocked < ENTRIES_PER_CLOCK_READING)
        return false;
    *unclocked = 0;
    return job_expired(job);
}

static size_t bucket_entries(const Buckets *buckets, uint32_t position) {
    size_t entries = 0;
    for (uint32_t c = buckets->first_cluster[position]; c < buckets->first_cluster[position + 1];
         c++)
        entries += buckets->clusters[c].table.length;
    return entries;
}

bool buckets_fill(Buckets *buckets, double limit, const Job *job, Error *error) {
    const Field *field = buckets->field;
    buckets->limit = limit;
    size_t scratch = 0;
    for (uint32_t k = 0; k < field->variable_count; k++) {
        size_t entries = 2 * bucket_entries(buckets, k);
        scratch = entries > scratch ? entries : scratch;
    }
    buckets->marginals = NEW(&buckets->arena, double, scratch + field->node_count);
    double *costs = NEW(&buckets->arena, double, buckets->entries);
    TRY(arena_ok(&buckets->arena, error));
    for (uint32_t c = 0; c < buckets->cluster_count; costs += buckets->clusters[c++].table.length)
        buckets->clusters[c].table.costs = buckets->clusters[c].costs = costs;
    size_t unclocked = 0;
    for (size_t f = 0; f < field_factor_count(field); f++) {
        Cluster *cluster = &buckets->clusters[buckets->home[f]];
        if (time_is_up(job, &unclocked, cluster->table.length))
            break;
        Projection projection;
        projection_begin(field, &cluster->table, &buckets->factors[f], &projection);
        table_add(&projection, buckets->factors[f].costs, room_of(buckets), cluster->costs);
    }
    return true;
}

// The variables that all the clusters have.
static Factor common_scope(const Buckets *buckets, const Cluster *begin, const Cluster *end,
                           uint32_t *scope) {
    Factor common = {begin->table.arity, 1, scope, NULL};
    memcpy(scope, begin->table.scope, common.arity * sizeof *scope);
    for (const Cluster *cluster = begin + 1; cluster < end && common.arity > 1; cluster++) {
        uint32_t kept = 0;
        const uint32_t *other = cluster->table.scope;
        for (uint32_t k = 0; k < common.arity; k++) {
            while (buckets->position[*other] > buckets->position[scope[k]])
                other++;
            if (*other == scope[k])
                scope[kept++] = scope[k];
        }
        common.arity = kept;
    }
    for (uint32_t k = 0; k < common.arity; k++)
        common.length *= field_labels(buckets->field, scope[k]);
    return common;
}

// Pools what the labels of a bucket's common variables cost in its clusters, and deals that out
// again: evenly on the way forwards, and on the way back by what each cluster has to hand back.
static void match(Buckets *buckets, uint32_t position, bool forwards) {
    Cluster *clusters = buckets->clusters + buckets->first_cluster[position];
    uint32_t count = buckets->first_cluster[position + 1] - buckets->first_cluster[position];
    if (count == 1)
        return;
    uint32_t scope[MAX_ARITY];
    Factor common = common_scope(buckets, clusters, clusters + count, scope);
    size_t length = common.length;
    double *shifts = buckets->marginals;
    double room = room_of(buckets);
    Projection projection;
    double total = 0;
    for (uint32_t c = 0; c < count; c++) {
        total += forwards ? 1 : demand(&clusters[c]);
        projection_begin(buckets->field, &clusters[c].table, &common, &projection);
        table_marginalize(&projection, clusters[c].costs, shifts + c * length);
    }
    for (size_t k = 0; k < length; k++) {
        double sum = 0;
        for (uint32_t c = 0; c < count; c++)
            sum += shifts[c * length + k];
        bool allowed = sum < room;
        double left = allowed ? sum : 0;
        double share = left / total;
        for (uint32_t c = count; c--;) {
            double due = whole_ticks(forwards ? share : share * demand(&clusters[c]));
            double own = c ? lesser(due, left) : left;
            left -= own;
            shifts[c * length + k] = allowed ? own - shifts[c * length + k] : INFINITY;
        }
    }
    for (uint32_t c = 0; c < count; c++) {
        projection_begin(buckets->field, &clusters[c].table, &common, &projection);
        table_add(&projection, shifts + c * length, room, clusters[c].costs);
    }
}

static void hand_on(Buckets *buckets, Cluster *cluster) {
    Factor message = cluster_message(buckets->field, cluster);
    uint32_t labels = cluster->table.length / message.length;
    double *costs = cluster->costs;
    for (uint32_t k = 0; k < message.length; k++, costs += labels) {
        double least = costs[0];
        for (uint32_t i = 1; i < labels; i++)
            least = lesser(costs[i], least);
        buckets->marginals[k] = least;
        least = lesser(least, DBL_MAX); // what is forbidden stays so
        for (uint32_t i = 0; i < labels; i++)
            costs[i] -= least;
    }
    if (cluster->parent == NO_CLUSTER) {
        buckets->bound += buckets->marginals[0];
        return;
    }
    Cluster *parent = &buckets->clusters[cluster->parent];
    Projection projection;
    projection_begin(buckets->field, &parent->table, &message, &projection);
    table_add(&projection, buckets->marginals, room_of(buckets), parent->costs);
}

void buckets_forward(Buckets *buckets, const Job *job) {
    size_t unclocked = 0;
    for (uint32_t k = 0; k < buckets->field->variable_count && !buckets_are_spent(buckets); k++) {
        // Nothing is handed back to a cluster that loses nothing.
        if (buckets->eliminated && !buckets->clusters[buckets->first_cluster[k]].lossy)
            continue;
        if (time_is_up(job, &unclocked, bucket_entries(buckets, k)))
            return;
        match(buckets, k, true);
        for (uint32_t c = buckets->first_cluster[k]; c < buckets->first_cluster[k + 1]; c++)
            hand_on(buckets, &buckets->clusters[c]);
    }
    buckets->eliminated = true;
}

static void hand_back(Buckets *buckets, Cluster *parent, Cluster *child, double share) {
    Factor message = cluster_message(buckets->field, child);
    uint32_t labels = child->table.length / message.length;
    double room = room_of(buckets);
    double *moved = buckets->marginals;
    Projection projection;
    projection_begin(buckets->field, &parent->table, &message, &projection);
    table_marginalize(&projection, parent->costs, moved);
    double *costs = child->costs;
    for (uint32_t k = 0; k < message.length; k++, costs += labels) {
        bool allowed = moved[k] < room;
        double amount = allowed ? whole_ticks(share * moved[k]) : INFINITY;
        for (uint32_t i = 0; i < labels; i++)
            costs[i] = costs[i] + amount < room ? costs[i] + amount : INFINITY;
        moved[k] = allowed ? -amount : INFINITY;
    }
    table_add(&projection, moved, room, parent->costs);
}

void buckets_backward(Buckets *buckets, const Job *job) {
    size_t unclocked = 0;
    for (uint32_t k = buckets->field->variable_count; k--;) {
        if (time_is_up(job, &unclocked, bucket_entries(buckets, k)))
            return;
        match(buckets, k, false);
        for (uint32_t c = buckets->first_cluster[k]; c < buckets->first_cluster[k + 1]; c++) {
            Cluster *parent = &buckets->clusters[c];
            double parts = demand(parent);
            for (uint32_t next = parent->first_child; next != NO_CLUSTER;) {
                Cluster *child = &buckets->clusters[next];
                if (child->lossy)
                    hand_back(buckets, parent, child, 1 / parts--);
                next = child->next_sibling;
            }
        }
    }
}

void buckets_price(const Buckets *buckets, uint32_t position, const uint32_t *labels,
                   double *costs) {
    const Field *field = buckets->field;
    uint32_t count = field_labels(field, buckets->order[position]);
    uint32_t first = buckets->first_cluster[position];
    for (uint32_t c = first; c < buckets->first_cluster[position + 1]; c++) {
        Factor later = buckets->clusters[c].table;
        later.arity--;
        const double *row = later.costs + factor_entry(field, &later, labels) * count;
        for (uint32_t i = 0; i < count; i++)
            costs[i] = c == first ? row[i] : costs[i] + row[i];
    }
}

uint32_t buckets_cheapest(const Buckets *buckets, uint32_t position, const uint32_t *labels,
                          double *costs) {
    buckets_price(buckets, position, labels, costs);
    uint32_t label = 0;
    for (uint32_t i = 1; i < field_labels(buckets->field, buckets->order[position]); i++)
        label = costs[i] < costs[label] ? i : label;
    return label;
}

void buckets_decode(Buckets *buckets, uint32_t *labels) {
    for (uint32_t k = buckets->field->variable_count; k--;)
        labels[buckets->order[k]] = buckets_cheapest(buckets, k, labels, buckets->marginals);
}

// Adds to each node the least that the table costs with it. Each variable in turn is minimized out,
// so that all of them take two passes over the table.
static void add_excess(const Field *field, const Factor *table, double *scratch, double *excess) {
    const double *costs = table->costs;
    uint32_t length = table->length;
    double *rest = scratch;
    double *least = scratch + length;
    for (uint32_t k = table->arity; k--; costs = rest) {
        uint32_t labels = field_labels(field, table->scope[k]);
        length /= labels;
        for (uint32_t i = 0; i < labels; i++)
            least[i] = INFINITY;
        for (uint32_t row = 0; row < length; row++, costs += labels) {
            double lowest = INFINITY;
            for (uint32_t i = 0; i < labels; i++) {
                least[i] = lesser(costs[i], least[i]);
                lowest = lesser(costs[i], lowest);
            }
            rest[row] = lowest;
        }
        for (uint32_t i = 0; i < labels; i++)
            excess[field->first_node[table->scope[k]] + i] += least[i];
    }
}

size_t buckets_prune(Buckets *buckets, double *node_cost) {
    const Field *field = buckets->field;
    double *excess = buckets->marginals;
    memset(excess, 0, field->node_count * sizeof *excess);
    for (uint32_t c = 0; c < buckets->cluster_count; c++)
        add_excess(field, &buckets->clusters[c].table, excess + field->node_count, excess);
    size_t count = 0;
    for (uint32_t p = 0; p < field->node_count; p++)
        if (excess[p] >= room_of(buckets)) {
            node_cost[p] = INFINITY;
            count++;
        }
    return count;
}

bool buckets_to_field(const Buckets *buckets, Field *field, Error *error) {
    *field = (Field){0};
    Arena scratch = {0};
    Factor *factors = NEW(&scratch, Factor, buckets->cluster_count);
    for (uint32_t c = 0; factors && c < buckets->cluster_count; c++)
        factors[c] = buckets->clusters[c].table;
    bool ok = arena_ok(&scratch, error) &&
              field_rebuild(buckets->field, factors, buckets->cluster_count, field, error);
    field->constant = buckets->bound;
    arena_free(&scratch);
    return ok;
}
