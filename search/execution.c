#include "search/execution.h"

#include "passes/passes.h"
#include "search/domains.h"
#include "search/tighten/tighten.h"

bool execution_check_finite(const Bounds *bounds, Error *error) {
    const Node *node = bounds->empty ? NULL : bounds->overflow;
    return !node || FAIL(error,
                         "as far as its bounds show, node '%.200s' may overflow %s in this region; "
                         "--real asks about the real numbers alone",
                         node->name, float_type_name(node->rounding.run.format->type));
}

static bool check_arithmetic(const Problem *problem, const Formula *formula, Error *error) {
    const Expression *expression = &formula->expression;
    for (size_t i = 0; i < formula->child_count; i++)
        TRY(check_arithmetic(problem, &formula->children[i], error));
    for (size_t k = 0; expression->largest_variable > 0 && k < expression->count; k++) {
        Element element = term_element(&problem->graph, &expression->terms[k]);
        if (greater(-problem->bounds.lower[element], problem->bounds.upper[element]) >
            expression->largest_variable)
            return FAIL(error, "the query's own arithmetic may overflow in this region; --real "
                               "asks about the real numbers alone");
    }
    return true;
}

static bool check_nothing_overflows(const Problem *problem, Error *error) {
    return execution_check_finite(&problem->bounds, error) &&
           check_arithmetic(problem, &problem->property, error);
}

bool execution_prove(Problem *problem, const SearchSettings *settings, const Job *job,
                     Answer *answer, Error *error) {
    // A written proof must show that first.
    bool tightens = graph_is_network(&problem->graph);
    if (problem->prover && tightens && !check_nothing_overflows(problem, error))
        TRY(tighten_bounds(problem, LEVEL_AUTO, job, error));
    TRY(search_solve(problem, settings, job, answer, error));
    if (answer->outcome != OUTCOME_INFEASIBLE || check_nothing_overflows(problem, error))
        return true;
    TRY(!tightens || problem->prover || tighten_bounds(problem, LEVEL_AUTO, job, error));
    if (check_nothing_overflows(problem, error))
        return true;
    if (job_expired(job))
        answer->outcome = OUTCOME_TIMED_OUT;
    else
        answer_give_up(answer, "the property holds unless a value overflows, but %s",
                       error->message);
    return true;
}

bool execution_set_aside(const Problem *problem, Problem *real, Error *error) {
    *real = *problem;
    real->graph = graph_borrow(&problem->graph);
    real->imported = problem_imported(problem);
    real->bounds = (Bounds){0};
    return graph_keep_to_reals(&real->graph, error);
}

static const char *coarsest_type(const Graph *graph) {
    const FloatFormat *coarsest = float_format(FLOAT_64);
    for (const Node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        const FloatFormat *format = node->rounding.run.format;
        coarsest = format && format->unit > coarsest->unit ? format : coarsest;
    }
    return float_type_name(coarsest->type);
}

bool execution_verify(Problem *problem, const SearchSettings *settings, const Job *job,
                      Answer *answer, Error *error) {
    TRY(execution_prove(problem, settings, job, answer, error));
    if (answer->outcome != OUTCOME_UNKNOWN || !answer->obstructed ||
        !graph_covers_execution(&problem->graph))
        return true;
    Obstacle obstacle = answer->obstacle;
    size_t subproblems = answer->subproblems;
    Problem real;
    bool ok = execution_set_aside(problem, &real, error) &&
              bound_within_domains(&real, job, error) &&
              search_solve(&real, settings, job, answer, error);
    graph_free(&real.graph);
    TRY(ok);
    answer->subproblems += subproblems;
    if (answer->outcome != OUTCOME_INFEASIBLE && answer->outcome != OUTCOME_UNKNOWN)
        return true;
    const char *type = coarsest_type(&problem->graph);
    // Then a run fails at a kink, or as the input is rounded, and the bound would explain nothing.
    if (answer->outcome == OUTCOME_UNKNOWN && -obstacle.margin > obstacle.rounding)
        answer_give_up(answer,
                       "one point is a counterexample over the reals, by a margin of %.2g, but not "
                       "in every run with rounding in %s; --real asks about the real numbers alone",
                       -obstacle.margin, type);
    else
        answer_give_up(answer,
                       "%s: one point has a margin of %.2g, and the bound on rounding in %s is "
                       "%.2g there; --real asks about the real numbers alone",
                       answer->outcome == OUTCOME_INFEASIBLE
                           ? "there is no counterexample over the reals, but rounding may make one"
                           : "no counterexample is clear of rounding",
                       obstacle.margin + 0.0, type, obstacle.rounding);
    return true;
}
