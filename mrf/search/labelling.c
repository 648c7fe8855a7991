#include "mrf/search/labelling.h"

#include "support/random.h"
#include "support/rounding.h"

#include <string.h>

// Rounding errors could otherwise make two labels of nearly equal cost take turns for ever.
enum { MAX_PASSES = 100 };
// A solver's zero is not quite zero.
#define WEIGHT_NOISE 1e-7

typedef struct {
    double forbidden, cost;
} Price;

// Adds what the entries of a table over the scope from position `k` on cost with label i of `a`.
static void price_entries(const Field *field, const Factor *factor, uint32_t k, uint32_t entry,
                          double weight, uint32_t a, uint32_t i, const double *y, Price *price) {
    if (k == factor->arity) {
        if (isinf(factor->costs[entry]))
            price->forbidden += weight;
        else
            price->cost += factor->costs[entry] * weight;
        return;
    }
    uint32_t b = factor->scope[k];
    uint32_t labels = field_labels(field, b);
    if (b == a) {
        price_entries(field, factor, k + 1, entry * labels + i, weight, a, i, y, price);
        return;
    }
    const double *own = y + field->first_node[b];
    for (uint32_t j = 0; j < labels; j++)
        if (own[j] >= WEIGHT_NOISE)
            price_entries(field, factor, k + 1, entry * labels + j, weight * own[j], a, i, y,
                          price);
}

static Price price_against_weights(const Field *field, uint32_t a, uint32_t i, const double *y) {
    Price price = {0, field->node_cost[field->first_node[a] + i]};
    for (const Neighbor *n = neighbors_begin(field, a); n < neighbors_end(field, a); n++) {
        const double *weight = y + field->first_node[n->variable];
        for (uint32_t j = 0; j < field_labels(field, n->variable); j++) {
            if (weight[j] < WEIGHT_NOISE)
                continue;
            double cost = field->link_cost[neighbor_link(n, i, j)];
            if (isinf(cost))
                price.forbidden += weight[j];
            else
                price.cost += cost * weight[j];
        }
    }
    for (size_t k = field->first_incident[a]; k < field->first_incident[a + 1]; k++)
        price_entries(field, &field->hyperedges[field->incident[k]], 0, 0, 1, a, i, y, &price);
    return price;
}

static uint32_t cheapest_label(const Field *field, uint32_t a, const double *y) {
    uint32_t label = 0;
    Price best = {INFINITY, INFINITY};
    for (uint32_t i = 0; i < field_labels(field, a); i++) {
        Price price = price_against_weights(field, a, i, y);
        if (price.forbidden < best.forbidden - WEIGHT_NOISE ||
            (price.forbidden < best.forbidden + WEIGHT_NOISE && price.cost < best.cost)) {
            best = price;
            label = i;
        }
    }
    return label;
}

void labelling_round(const Field *field, double *y, const Job *job, uint32_t *labels) {
    for (int pass = 0; pass < MAX_PASSES; pass++) {
        bool changed = false;
        for (uint32_t a = 0; a < field->variable_count; a++) {
            double *weight = y + field->first_node[a];
            labels[a] = cheapest_label(field, a, y);
            changed |= weight[labels[a]] != 1;
            memset(weight, 0, field_labels(field, a) * sizeof *weight);
            weight[labels[a]] = 1;
        }
        if (!changed || job_expired(job))
            return;
    }
}

// What variable `a` pays for its label, given the others. A forbidden entry costs `penalty`.
static double local_cost(const Field *field, uint32_t a, const uint32_t *labels, double penalty) {
    double sum = field->node_cost[field->first_node[a] + labels[a]];
    for (const Neighbor *n = neighbors_begin(field, a); n < neighbors_end(field, a); n++) {
        double cost = field->link_cost[neighbor_link(n, labels[a], labels[n->variable])];
        sum += isinf(cost) ? penalty : cost;
    }
    for (size_t k = field->first_incident[a]; k < field->first_incident[a + 1]; k++) {
        const Factor *factor = &field->hyperedges[field->incident[k]];
        double cost = factor->costs[factor_entry(field, factor, labels)];
        sum += isinf(cost) ? penalty : cost;
    }
    return sum;
}

static double allowed_spread(const double *costs, uint32_t count) {
    double least = INFINITY;
    double greatest = -INFINITY;
    for (uint32_t k = 0; k < count; k++) {
        least = lesser(costs[k], least);
        greatest = isinf(costs[k]) ? greatest : greater(costs[k], greatest);
    }
    return greater(greatest - least, 0);
}

// The mean over the edges and hyperedges of the spread of their allowed costs; 1 if there is none.
static double typical_coupling(const Field *field) {
    double sum = 0;
    for (const Edge *edge = field->edges; edge < field->edges + field->edge_count; edge++)
        sum += allowed_spread(field->link_cost + edge->first_link, edge_link_count(field, edge));
    for (uint32_t h = 0; h < field->hyperedge_count; h++)
        sum += allowed_spread(field->hyperedges[h].costs, field->hyperedges[h].length);
    return sum > 0 ? sum / (field->edge_count + field->hyperedge_count) : 1;
}

void labelling_anneal(const Field *field, size_t sweeps, const Job *job, uint32_t *labels) {
    Random random = {sweeps};
    double coupling = typical_coupling(field);
    for (size_t sweep = 0; sweep < sweeps && !job_expired(job); sweep++) {
        double cooled = (double)(sweep + 1) / (double)sweeps;
        double temperature = coupling * (1 - cooled);
        double penalty = coupling * (2 + 20 * cooled * cooled);
        for (uint32_t a = 0; a < field->variable_count; a++) {
            uint32_t count = field_labels(field, a);
            if (count == 1)
                continue;
            uint32_t own = labels[a];
            double before = local_cost(field, a, labels, penalty);
            labels[a] = (own + 1 + random_below(&random, count - 1)) % count;
            double rise = local_cost(field, a, labels, penalty) - before;
            if (rise >= 0 && rise >= -temperature * log(random_between(&random, 0, 1)))
                labels[a] = own;
        }
    }
}
