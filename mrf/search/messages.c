#include "mrf/search/messages.h"

#include "support/rounding.h"

enum { VARIABLES_PER_CLOCK_READING = 64 };

bool messages_start(Field *field, Messages *messages, Error *error) {
    *messages = (Messages){.field = field, .bound = -INFINITY};
    Arena *arena = &messages->arena;
    size_t *first = messages->first = NEW(arena, size_t, field->edge_count + 1);
    TRY(arena_ok(arena, error));
    for (uint32_t e = 0; e < field->edge_count; e++)
        first[e + 1] = first[e] + field_labels(field, field->edges[e].a) +
                       field_labels(field, field->edges[e].b);
    messages->moved = NEW(arena, double, first[field->edge_count]);
    messages->share = NEW(arena, double, first[field->edge_count]);
    messages->excess = NEW(arena, double, field->node_count);
    messages->edge_least = NEW(arena, double, field->edge_count);
    return arena_ok(arena, error);
}

// Where the messages between an edge and one of its ends start.
static size_t slot(const Messages *messages, uint32_t edge, uint32_t variable) {
    uint32_t a = messages->field->edges[edge].a;
    return messages->first[edge] + (variable == a ? 0 : field_labels(messages->field, a));
}

// Moves all that it can from the edge to variable `a`.
static void collect(Messages *messages, uint32_t a, const Neighbor *n) {
    Field *field = messages->field;
    double *own = messages->moved + slot(messages, n->edge, a);
    const double *other = messages->moved + slot(messages, n->edge, n->variable);
    uint32_t labels = field_labels(field, a);
    uint32_t other_labels = field_labels(field, n->variable);
    double lowest = INFINITY;
    for (uint32_t i = 0; i < labels; i++) {
        double least = INFINITY;
        for (uint32_t j = 0; j < other_labels; j++)
            least = lesser(field->link_cost[neighbor_link(n, i, j)] - other[j], least);
        if (isinf(least))
            field->node_cost[field->first_node[a] + i] = INFINITY;
        own[i] = least;
        lowest = lesser(least, lowest);
    }
    for (uint32_t i = 0; i < labels && !isinf(lowest); i++)
        own[i] -= lowest;
}

static bool comes_before(uint32_t variable, uint32_t other, bool forwards) {
    return (variable < other) == forwards;
}

// The best label given the labels behind and the messages from ahead.
static uint32_t decode(const Messages *messages, uint32_t a, const uint32_t *labels) {
    const Field *field = messages->field;
    uint32_t label = 0;
    double least = INFINITY;
    for (uint32_t i = 0; i < field_labels(field, a); i++) {
        double cost = field->node_cost[field->first_node[a] + i];
        for (const Neighbor *n = neighbors_begin(field, a); n < neighbors_end(field, a); n++)
            cost += n->variable > a ? field->link_cost[neighbor_link(n, i, labels[n->variable])]
                                    : messages->moved[slot(messages, n->edge, a) + i];
        if (cost < least) { // a forbidden node's cost is NaN or infinite
            least = cost;
            label = i;
        }
    }
    return label;
}

// Collects from the edges behind, and hands equal parts of the node costs to those ahead.
static void update(Messages *messages, uint32_t a, bool forwards) {
    const Field *field = messages->field;
    const Neighbor *begin = neighbors_begin(field, a);
    const Neighbor *end = neighbors_end(field, a);
    double behind = 0;
    for (const Neighbor *n = begin; n < end; n++)
        if (comes_before(n->variable, a, forwards)) {
            collect(messages, a, n);
            behind++;
        }
    double part = 1 / greater(greater(behind, (double)(end - begin) - behind), 1);
    for (uint32_t i = 0; i < field_labels(field, a); i++) {
        double cost = field->node_cost[field->first_node[a] + i];
        bool forbidden = isinf(cost);
        for (const Neighbor *n = begin; n < end; n++)
            cost += messages->moved[slot(messages, n->edge, a) + i];
        for (const Neighbor *n = begin; n < end; n++) {
            double *moved = &messages->moved[slot(messages, n->edge, a) + i];
            if (forbidden)
                *moved = -INFINITY;
            else if (comes_before(a, n->variable, forwards))
                *moved -= part * cost;
        }
    }
}

void messages_sweep(Messages *messages, const Job *job, uint32_t *labels) {
    uint32_t count = messages->field->variable_count;
    for (uint32_t step = 0; step < 2 * count; step++) {
        if (step % VARIABLES_PER_CLOCK_READING == 0 && job_expired(job))
            return;
        bool forwards = step < count;
        uint32_t a = forwards ? step : 2 * count - 1 - step;
        if (!forwards)
            labels[a] = decode(messages, a, labels);
        update(messages, a, forwards);
    }
}

// What is left of a link's cost, rounded down.
static double residual(double cost, double first_moved, double second_moved) {
    double left = cost - first_moved - second_moved;
    double magnitude = fabs(cost) + fabs(first_moved) + fabs(second_moved);
    return isinf(left) ? left : left - sum_error(2) * magnitude;
}

static double assess_variable(Messages *messages, uint32_t a) {
    const Field *field = messages->field;
    const Neighbor *begin = neighbors_begin(field, a);
    const Neighbor *end = neighbors_end(field, a);
    double *excess = messages->excess + field->first_node[a];
    double least = INFINITY;
    for (uint32_t i = 0; i < field_labels(field, a); i++) {
        double cost = field->node_cost[field->first_node[a] + i];
        double magnitude = fabs(cost);
        for (const Neighbor *n = begin; n < end && !isinf(cost); n++) {
            double moved = messages->moved[slot(messages, n->edge, a) + i];
            cost += moved;
            magnitude += fabs(moved);
        }
        excess[i] = isinf(cost) ? cost : cost - sum_error((size_t)(end - begin)) * magnitude;
        least = lesser(excess[i], least);
    }
    for (uint32_t i = 0; i < field_labels(field, a); i++)
        excess[i] -= least;
    return least;
}

static double assess_edge(Messages *messages, uint32_t e) {
    const Field *field = messages->field;
    const Edge *edge = &field->edges[e];
    uint32_t height = field_labels(field, edge->a);
    uint32_t width = field_labels(field, edge->b);
    const double *moved = messages->moved + messages->first[e];
    const double *cost = field->link_cost + edge->first_link;
    double *share = messages->share + messages->first[e];
    double least = INFINITY;
    for (uint32_t k = 0; k < height + width; k++)
        share[k] = INFINITY;
    for (uint32_t i = 0; i < height; i++) {
        for (uint32_t j = height; j < height + width; j++) {
            double left = residual(*cost++, moved[i], moved[j]);
            share[i] = lesser(left, share[i]);
            share[j] = lesser(left, share[j]);
        }
        least = lesser(share[i], least);
    }
    for (uint32_t k = 0; k < height + width; k++) {
        uint32_t node =
            k < height ? field->first_node[edge->a] + k : field->first_node[edge->b] + k - height;
        share[k] -= least;
        messages->excess[node] += share[k];
    }
    messages->edge_least[e] = least;
    return least;
}

void messages_assess(Messages *messages) {
    const Field *field = messages->field;
    uint32_t tables = field->variable_count + field->edge_count;
    double sum = field->constant;
    double error = 0;
    for (uint32_t k = 0; k < tables; k++) {
        sum += k < field->variable_count ? assess_variable(messages, k)
                                         : assess_edge(messages, k - field->variable_count);
        error += DBL_EPSILON * fabs(sum);
    }
    messages->bound = isinf(sum) ? sum : sum - error;
}

void messages_prune(Messages *messages, double limit) {
    Field *field = messages->field;
    // The margin covers the rounding of the excesses, which are sums of nonnegative terms.
    double room = (limit - messages->bound) * (1 + 1e-6);
    for (uint32_t p = 0; p < field->node_count; p++)
        if (messages->excess[p] > room || isinf(messages->excess[p]))
            field->node_cost[p] = INFINITY;
    for (uint32_t e = 0; e < field->edge_count; e++) {
        const Edge *edge = &field->edges[e];
        uint32_t height = field_labels(field, edge->a);
        uint32_t width = field_labels(field, edge->b);
        const double *moved = messages->moved + messages->first[e];
        const double *share = messages->share + messages->first[e];
        const double *at_a = messages->excess + field->first_node[edge->a];
        const double *at_b = messages->excess + field->first_node[edge->b];
        double *cost = field->link_cost + edge->first_link;
        for (uint32_t i = 0; i < height; i++)
            for (uint32_t j = 0; j < width; j++, cost++) {
                double own = residual(*cost, moved[i], moved[height + j]) - messages->edge_least[e];
                if (own + (at_a[i] - share[i]) + (at_b[j] - share[height + j]) > room)
                    *cost = INFINITY;
            }
    }
}
