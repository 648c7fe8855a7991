// The cheapest change that meets a property. Trees weigh it in their own search. A network's bounds
// are only good near the centre, so it is searched in growing balls.
#include "passes/passes.h"
#include "search/domains.h"
#include "search/ensemble/ensemble.h"
#include "support/rounding.h"
#include "support/tuning.h"

#include <stdlib.h>

static double greatest_cost(const Problem *problem, const Ball *ball) {
    double cost = 0;
    for (size_t i = 0; i < problem->graph.variable_count[ROLE_INPUT]; i++) {
        Element x = problem->graph.variables[ROLE_INPUT][i];
        cost += cost_of(ball->costs, i,
                        greater(problem->bounds.upper[x] - ball->center[i],
                                ball->center[i] - problem->bounds.lower[x]));
    }
    return cost;
}

// Adds what it finds to the answer so far. No point outside the ball costs less than its radius.
static bool search_within(const Problem *problem, const Ball *ball, SearchSettings settings,
                          const Job *job, Answer *answer, Error *error) {
    Problem near;
    Answer found = {0};
    settings.spread = ball->radius / 2;
    bool ok = ball_problem(problem, ball, &near, error) &&
              bound_within_domains(&near, job, error) &&
              search_solve(&near, &settings, job, &found, error);
    graph_free(&near.graph);
    TRY(ok);
    found.subproblems += answer->subproblems;
    found.bound = found.outcome == OUTCOME_INFEASIBLE
                      ? ball->radius
                      : fmin(ball->radius, fmax(found.bound, answer->bound));
    bool keeps = answer->values && !(found.objective <= answer->objective);
    double *best = keeps ? answer->values : found.values;
    free(keeps ? found.values : answer->values);
    found.objective = keeps ? answer->objective : found.objective;
    *answer = found;
    answer->values = best;
    return true;
}

static bool search_outwards(const Problem *problem, Ball ball, SearchSettings settings,
                            const Job *job, Answer *answer, Error *error) {
    settings.no_branching = true;
    TRY(search_within(problem, &ball, settings, job, answer, error));
    settings.no_branching = false;
    bool is_open = answer->outcome == OUTCOME_TIMED_OUT || answer->outcome == OUTCOME_UNKNOWN;
    double last = answer->values ? answer->objective * (1 + CHEAPEST_ROOM) : ball.radius;
    for (int halvings = CHEAPEST_HALVINGS; is_open && halvings >= 0; halvings--) {
        ball.radius = ldexp(last, -halvings);
        TRY((halvings && ball.radius <= answer->bound) ||
            search_within(problem, &ball, settings, job, answer, error));
        is_open = answer->outcome != OUTCOME_SOLVED && !job_expired(job);
        if (!is_open && halvings && answer->outcome != OUTCOME_SOLVED)
            answer->outcome = OUTCOME_TIMED_OUT;
    }
    if (answer->outcome == OUTCOME_INFEASIBLE && answer->values)
        answer_give_up(answer, "the constraints can be met only to within rounding");
    if (answer->outcome == OUTCOME_INFEASIBLE)
        answer->bound = NAN;
    else
        answer->bound = fmin(answer->bound, answer->objective);
    return true;
}

bool search_cheapest(const Problem *problem, const double *center, const Costs *costs,
                     const SearchSettings *settings, const Job *job, Answer *answer, Error *error) {
    Ball ball = {center, NORM_ONE, .nearest = true, .costs = costs};
    ball.radius = greatest_cost(problem, &ball) * (1 + CHEAPEST_ROOM) + DBL_MIN;
    if (ensemble_search_suits(&problem->graph)) {
        Problem trees = *problem;
        trees.sense = SENSE_MINIMIZE;
        SearchSettings weighed = *settings;
        weighed.center = center;
        weighed.costs = costs;
        weighed.spread = ball.radius / 2;
        if (ensemble_solve(&trees, &weighed, job, answer, error))
            return true;
        TRY(graph_has_circuit(&problem->graph));
    }
    *answer = (Answer){.objective = NAN};
    return search_outwards(problem, ball, *settings, job, answer, error);
}
