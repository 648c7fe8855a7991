#include "search/graph_attack.h"

#include "ir/gradient.h"
#include "ir/replay.h"
#include "support/tuning.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const Problem *problem;
    const Box *box;
    double *x, *values, *gradient;
    const Formula *tried[GRAPH_ATTACK_TARGETS]; // comparisons that earlier descents began with
    size_t tried_count;
} GraphAttack;

static Margin margin_of(const Graph *graph, const Formula *formula, const double *values,
                        const Formula *const *barred, size_t count) {
    if (formula_is_input_bound(formula))
        return (Margin){-INFINITY, NULL};
    for (size_t k = 0; k < count; k++)
        if (formula == barred[k])
            return (Margin){INFINITY, NULL};
    if (formula_is_comparison(formula)) {
        double value = expression_value(graph, &formula->expression, values);
        return (Margin){formula->kind == FORMULA_EQUAL ? fabs(value) : value, formula};
    }
    bool all = formula->kind == FORMULA_AND;
    Margin margin = {all ? -INFINITY : INFINITY, NULL};
    for (size_t i = 0; i < formula->child_count; i++) {
        Margin part = margin_of(graph, &formula->children[i], values, barred, count);
        if (all ? part.margin > margin.margin : part.margin < margin.margin)
            margin = part;
    }
    return margin;
}

Margin property_margin(const Problem *problem, const double *values, const Formula *const *barred,
                       size_t count) {
    return margin_of(&problem->graph, &problem->property, values, barred, count);
}

bool comparison_gradient(const Graph *graph, const Formula *comparison, const double *values,
                         double softness, double *gradient, Error *error) {
    const Expression *expression = &comparison->expression;
    bool below =
        comparison->kind == FORMULA_EQUAL && expression_value(graph, expression, values) < 0;
    memset(gradient, 0, graph->element_count * sizeof *gradient);
    for (const Term *term = expression->terms; term < expression->terms + expression->count; term++)
        gradient[term_element(graph, term)] += (below ? -1 : 1) * term->coefficient;
    return graph_backpropagate(graph, values, softness, gradient, error);
}

// Moves `x` downhill, and sets `promise` to what the gradient says that the whole box can gain.
static bool step(GraphAttack *attack, const Formula *comparison, double share, double *promise,
                 Error *error) {
    const Graph *graph = &attack->problem->graph;
    const Box *box = attack->box;
    TRY(comparison_gradient(graph, comparison, attack->values, RAMP_WIDTH, attack->gradient,
                            error));
    *promise = 0;
    for (size_t i = 0; i < box->size; i++) {
        double slope = attack->gradient[graph->variables[ROLE_INPUT][i]];
        double reach = greater(box->upper[i] - box->lower[i], 0) / 2;
        double moved = attack->x[i] - (slope == 0 ? 0 : copysign(share * reach, slope));
        attack->x[i] = lesser(greater(moved, box->lower[i]), box->upper[i]);
        *promise += fabs(slope) * reach;
    }
    return true;
}

// Sets `first` to the comparison that it began with, or to NULL if further targets are no use.
static bool descend(GraphAttack *attack, const Job *job, const Formula **first, bool *holds,
                    Error *error) {
    const Problem *problem = attack->problem;
    const Box *box = attack->box;
    bool varies = false;
    for (size_t i = 0; i < box->size; i++) {
        attack->x[i] = box->lower[i] / 2 + box->upper[i] / 2;
        varies |= box->lower[i] < box->upper[i];
    }
    *first = NULL;
    for (int steps = 0; !job_expired(job); steps++) {
        TRY(graph_evaluate(&problem->graph, attack->x, attack->values, error));
        Margin margin =
            property_margin(problem, attack->values, attack->tried, attack->tried_count);
        job_report(job, (Progress){"attack", (size_t)steps, GRAPH_ATTACK_STEPS, 0, NAN,
                                   .incumbent = margin.margin});
        if (margin.margin <= 0) {
            // The gradient's array is free until the next step.
            TRY(replay_point(problem, box->lower, box->upper, attack->x, attack->gradient, holds,
                             error));
            if (*holds)
                return true;
        }
        if (steps == GRAPH_ATTACK_STEPS || !margin.comparison || !varies)
            return true;
        double promise = 0;
        TRY(step(attack, margin.comparison, pow(GRAPH_ATTACK_DECAY, steps), &promise, error));
        if (margin.margin > HOPELESS_MARGIN * promise)
            return true;
        *first = steps ? *first : margin.comparison;
    }
    return true;
}

bool graph_attack(const Problem *problem, const Box *box, const Job *job, double **found,
                  Error *error) {
    size_t elements = problem->graph.element_count;
    GraphAttack attack = {problem, box, calloc(box->size, sizeof(double)),
                          calloc(elements, sizeof(double)),
                          .gradient = calloc(elements, sizeof(double))};
    bool ok = (attack.x && attack.values && attack.gradient) || FAIL_MEMORY(error);
    bool holds = false;
    while (ok && !holds && attack.tried_count < GRAPH_ATTACK_TARGETS) {
        const Formula *first = NULL;
        ok = descend(&attack, job, &first, &holds, error);
        if (!first)
            break;
        attack.tried[attack.tried_count++] = first;
    }
    *found = ok && holds ? attack.gradient : NULL;
    free(*found ? NULL : attack.gradient);
    free(attack.values);
    free(attack.x);
    return ok;
}
