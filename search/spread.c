#include "search/spread.h"

#include "ir/operator.h"
#include "ir/replay.h"
#include "passes/bounds/intervals.h"
#include "search/answer.h"
#include "support/random.h"

enum { SAMPLES = 8 };
// Constraints may keep the objective to a small part of what it does over the box.
#define FEASIBLE_SHARE 1e-2
// A flat objective has no spread, so its interval and its size must serve.
#define FLAT_SHARE 1e-9
#define NEGLIGIBLE 1e-280
// A bias of this many spreads starts to cost digits of the gap.
#define LARGE_OFFSET 100

// Opposite corners first, then points of which many coordinates lie on faces.
static void draw_point(const Problem *problem, int sample, Random *random, double *x) {
    const Graph *graph = &problem->graph;
    for (size_t i = 0; i < graph->variable_count[ROLE_INPUT]; i++) {
        Element input = graph->variables[ROLE_INPUT][i];
        double share =
            sample < 2 ? sample : lesser(greater(random_between(random, -0.2, 1.2), 0), 1);
        x[i] = (1 - share) * problem->bounds.lower[input] + share * problem->bounds.upper[input];
    }
}

bool spread_measure(const Problem *problem, Spread *spread, Error *error) {
    const Graph *graph = &problem->graph;
    Arena arena = {0};
    double *x = NEW(&arena, double, graph->variable_count[ROLE_INPUT]);
    double *values = NEW(&arena, double, graph->element_count);
    bool ok = arena_ok(&arena, error);
    Random random = {1};
    double least = INFINITY;
    double greatest = -INFINITY;
    *spread = (Spread){.worst = -INFINITY};
    for (int sample = 0; ok && sample < SAMPLES; sample++) {
        bool feasible = false;
        draw_point(problem, sample, &random, x);
        ok = replay_point(problem, NULL, NULL, x, values, &feasible, error);
        double value =
            sense_sign(problem->sense) * expression_value(graph, &problem->objective, values);
        least = lesser(value, least);
        greatest = greater(value, greatest);
        spread->worst = feasible ? greater(value, spread->worst) : spread->worst;
    }
    arena_free(&arena);
    spread->least = isfinite(greatest - least) ? FEASIBLE_SHARE * (greatest - least) : 0;
    expression_range(graph, &problem->objective, problem->bounds.lower, problem->bounds.upper,
                     &least, &greatest);
    spread->flat = FLAT_SHARE * lesser(greatest - least, 1) + NEGLIGIBLE;
    return ok;
}

double spread_allowance(const Spread *spread, double gap, double best) {
    double seen = greater(spread->worst - best, spread->least);
    // A few units in the last place are no spread, but the rounding of a constant.
    if (seen <= 16 * DBL_EPSILON * fabs(best))
        return spread->flat + FLAT_SHARE * fabs(best);
    return greater(gap, SMALLEST_GAP) * seen;
}

// Adds a copy of a linear node without its biases, as hidden variables from `first`.
static bool add_unbiased(Graph *graph, Node node, size_t *first, Error *error) {
    const double *zeros = NEW(&graph->arena, double, node.size);
    TRY(arena_ok(&graph->arena, error));
    if (node.kind == OP_DENSE)
        node.dense.bias = zeros;
    else if (node.kind == OP_CONV)
        node.conv.bias = zeros;
    else
        node.affine.bias = zeros;
    *first = graph->variable_count[ROLE_HIDDEN];
    return graph_add(graph, &node, error) &&
           graph_add_port(graph, (Port){ROLE_HIDDEN, node.name, node.shape, FLOAT_64, node.first},
                          error);
}

bool spread_without_offset(const Problem *problem, const Spread *spread, Problem *centered,
                           Inexact *offset, Error *error) {
    const Expression *objective = &problem->objective;
    *centered = *problem;
    centered->graph = graph_borrow(&problem->graph);
    Graph *graph = &centered->graph;
    Term *terms = COPY(&graph->arena, Term, objective->terms, objective->count);
    TRY(arena_ok(&graph->arena, error));
    *offset = (Inexact){objective->constant, objective->constant_error};
    centered->objective =
        (Expression){terms, objective->count, .relative_error = objective->relative_error};
    const Node *copied = NULL;
    size_t first = 0;
    for (Term *term = terms; term < terms + objective->count; term++) {
        Element element = term_element(graph, term);
        const Node *node = graph_owner(&problem->graph, element);
        double bias = node_is_linear(node) ? node_bias_row(node, element - node->first).lower : 0;
        if (FEASIBLE_SHARE * fabs(term->coefficient * bias) <= LARGE_OFFSET * spread->least)
            continue;
        TRY(node == copied || add_unbiased(graph, *node, &first, error));
        copied = node;
        Inexact coefficient = inexact_relative(term->coefficient, objective->relative_error);
        *offset = inexact_add(*offset, inexact_multiply(coefficient, (Inexact){bias, 0}));
        *term = (Term){ROLE_HIDDEN, (uint32_t)(first + element - node->first), term->coefficient};
    }
    return !copied || intervals_extend(graph, &problem->graph, &centered->bounds, error);
}
