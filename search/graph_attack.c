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

// How far a formula is from holding, and the comparison that decides that.
typedef struct {
    double margin;
    const Formula *comparison;
} Margin;

static Margin margin_of(const GraphAttack *attack, const Formula *formula) {
    if (formula_is_input_bound(formula))
        return (Margin){-INFINITY, NULL};
    for (size_t k = 0; k < attack->tried_count; k++)
        if (formula == attack->tried[k])
            return (Margin){INFINITY, NULL};
    if (formula_is_comparison(formula)) {
        double value =
            expression_value(&attack->problem->graph, &formula->expression, attack->values);
        return (Margin){formula->kind == FORMULA_EQUAL ? fabs(value) : value, formula};
    }
    bool all = formula->kind == FORMULA_AND;
    Margin margin = {all ? -INFINITY : INFINITY, NULL};
    for (size_t i = 0; i < formula->child_count; i++) {
        Margin part = margin_of(attack, &formula->children[i]);
        if (all ? part.margin > margin.margin : part.margin < margin.margin)
            margin = part;
    }
    return margin;
}

// Moves `x` downhill, and sets `promise` to what the gradient says that the whole box can gain.
static bool step(GraphAttack *attack, const Formula *comparison, double share, double *promise,
                 Error *error) {
    const Graph *graph = &attack->problem->graph;
    const Expression *expression = &comparison->expression;
    const Box *box = attack->box;
    bool below = comparison->kind == FORMULA_EQUAL &&
                 expression_value(graph, expression, attack->values) < 0;
    memset(attack->gradient, 0, graph->element_count * sizeof *attack->gradient);
    for (const Term *term = expression->terms; term < expression->terms + expression->count; term++)
        attack->gradient[term_element(graph, term)] += (below ? -1 : 1) * term->coefficient;
    TRY(graph_backpropagate(graph, attack->values, 1, attack->gradient, error));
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
        Margin margin = margin_of(attack, &problem->property);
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
