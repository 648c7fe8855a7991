// The nearest point that meets a property. Bounds are only good over a small ball, so verifications
// of growing and then bisected balls close in on the radius before one optimization settles it.
// Where rounding leaves a stretch of radii undecided, the search ends at its two edges.
#include "frontend/ball.h"
#include "ir/box.h"
#include "passes/passes.h"
#include "search/domains.h"
#include "search/ensemble/ensemble.h"
#include "search/execution.h"
#include "search/flip.h"
#include "support/rounding.h"
#include "support/tuning.h"

#include <stdlib.h>

typedef struct {
    const Problem *problem;
    const Problem *real; // the same, if that speaks of the reals alone
    Ball ball;
    const SearchSettings *settings;
    const Job *job;
    Error *error;
    Answer *answer; // the nearest point so far, and the radius that is proven free
    double seconds; // for each search
    double resolution, scale;
    double grid;  // about the spacing of the inputs' type
    double reach; // of the nearest counterexample, which unlike the answer's may be a tie
    bool has_trees;
} RadiusSearch;

static double accumulate(Norm norm, double total, double difference) {
    return norm == NORM_ONE ? total + fabs(difference) : greater(fabs(difference), total);
}

static double distance_of(const RadiusSearch *search, const double *values) {
    const Graph *graph = &search->problem->graph;
    double distance = 0;
    for (size_t i = 0; i < graph->variable_count[ROLE_INPUT]; i++)
        distance = accumulate(search->ball.norm, distance,
                              values[graph->variables[ROLE_INPUT][i]] - search->ball.center[i]);
    return distance;
}

// An optimum lies on the boundary, and a counterexample may be a tie.
static bool take_point(RadiusSearch *search, Answer *found) {
    double distance = distance_of(search, found->values);
    search->reach = search->ball.nearest ? search->reach : lesser(distance, search->reach);
    bool flips = false;
    TRY(flip_point(search->problem, search->ball.center, found->values, &flips, search->error));
    distance = distance_of(search, found->values);
    if (!flips || distance >= search->answer->objective)
        return true;
    search->reach = lesser(distance, search->reach);
    double *previous = search->answer->values;
    search->answer->values = found->values;
    search->answer->objective = distance;
    found->values = previous;
    return true;
}

static bool search_ball(RadiusSearch *search, const Problem *problem, double radius, bool nearest,
                        Outcome *outcome) {
    Answer *answer = search->answer;
    search->ball.radius = radius;
    search->ball.nearest = nearest;
    job_report(search->job, (Progress){.phase = "radius",
                                       .done = answer->subproblems,
                                       .bound = answer->bound,
                                       .incumbent = answer->objective});
    Job slice = job_slice(search->job, search->seconds);
    slice.report = NULL;
    SearchSettings settings = *search->settings;
    settings.spread = radius / 2; // leaves room for the ball being wider than the radius
    Ball shape = search->ball;
    if (search->has_trees) { // their search measures an L1 distance by itself
        settings.center = shape.center;
        settings.within_l1 = shape.norm == NORM_ONE;
        settings.radius = radius;
        shape.norm = NORM_INFINITY;
    }
    Problem ball;
    Answer found = {0};
    bool ok = ball_problem(problem, &shape, &ball, search->error) &&
              bound_within_domains(&ball, &slice, search->error) &&
              execution_prove(&ball, &settings, &slice, &found, search->error);
    graph_free(&ball.graph);
    ok = ok && (!found.values || take_point(search, &found));
    free(found.values);
    TRY(ok);
    double proven = lesser(radius, found.outcome == OUTCOME_INFEASIBLE ? radius : found.bound);
    if (problem == search->problem)
        answer->bound = greater(proven, answer->bound);
    answer->subproblems += found.subproblems;
    answer->method = found.method;
    *outcome = found.outcome;
    return true;
}

// A proof ends at its first obstacle, which may hide a point that is clear of rounding.
static bool probe(RadiusSearch *search, double radius, Outcome *outcome) {
    TRY(search_ball(search, search->problem, radius, false, outcome));
    if (*outcome != OUTCOME_UNKNOWN || search->real == search->problem)
        return true;
    TRY(search_ball(search, search->real, radius, false, outcome));
    *outcome = *outcome == OUTCOME_INFEASIBLE ? OUTCOME_UNKNOWN : *outcome;
    return true;
}

// The radius at which a ball holds the property's whole box; infinite if it has none.
static bool covering_radius(const RadiusSearch *search, double *radius) {
    size_t inputs = search->problem->graph.variable_count[ROLE_INPUT];
    Arena arena = {0};
    Box box;
    bool ok = box_of_formula(&box, &search->problem->property, inputs, &arena, search->error);
    *radius = 0;
    for (size_t i = 0; ok && !box.empty && i < inputs; i++)
        *radius = accumulate(
            search->ball.norm, *radius,
            greater(box.upper[i] - search->ball.center[i], search->ball.center[i] - box.lower[i]));
    *radius *= 1 + sum_error(inputs);
    arena_free(&arena);
    return ok;
}

// Grows the ball until it holds a point, or until there is no use in more.
static bool find_any(RadiusSearch *search) {
    Answer *answer = search->answer;
    double covering = 0;
    TRY(covering_radius(search, &covering));
    double last = lesser(covering, LAST_RADIUS * greater(search->scale, 1));
    double radius = greater(2 * answer->bound, FIRST_RADIUS * search->scale);
    while (isinf(search->reach) && !job_expired(search->job)) {
        Outcome outcome = OUTCOME_UNKNOWN;
        radius = lesser(radius, last);
        TRY(probe(search, radius, &outcome));
        if (radius < last || isfinite(search->reach)) {
            radius *= 2;
            continue;
        }
        if (outcome == OUTCOME_INFEASIBLE && last == covering)
            answer->outcome = outcome;
        else if (outcome != OUTCOME_TIMED_OUT)
            answer_give_up(answer, "no change of up to %.3g flips the class%s", last,
                           outcome == OUTCOME_INFEASIBLE
                               ? ", and larger ones are not tried; give --clip or --eps"
                               : " clear of rounding, but one may do so by rounding");
        break;
    }
    return true;
}

// Closes in on the radii that a search of the present length cannot decide, from both sides. Clears
// `settled` if more time might decide one.
static bool bisect(RadiusSearch *search, bool *settled) {
    const Answer *answer = search->answer;
    double share = search->resolution + greater(search->settings->gap, SMALLEST_GAP) / 2;
    double hard_from = INFINITY;
    double hard_to = -INFINITY;
    while (!job_expired(search->job)) {
        double below = lesser(hard_from, search->reach) - answer->bound;
        double above = search->reach - greater(hard_to, answer->bound);
        // Once searches fail, only the edges of that stretch are worth the time.
        if (greater(below, above) <=
            greater(share * search->reach + search->grid, (hard_to - hard_from) / 2))
            return true;
        double radius = below >= above ? answer->bound + below / 2 : search->reach - above / 2;
        Outcome outcome = OUTCOME_UNKNOWN;
        TRY(probe(search, radius, &outcome));
        *settled &= outcome != OUTCOME_TIMED_OUT;
        if (outcome != OUTCOME_INFEASIBLE && search->reach > radius + search->grid / 4) {
            hard_from = lesser(radius, hard_from);
            hard_to = greater(radius, hard_to);
        }
    }
    *settled = false;
    return true;
}

static bool gap_is_closed(const RadiusSearch *search) {
    return search->reach - search->answer->bound <=
           greater(search->settings->gap, SMALLEST_GAP) * search->reach;
}

// The distances at which trees change are few, so the nearest point is found by asking for a nearer
// one until there is none. The step grows while the ball's edge still rounds to that point.
static bool step_inwards(RadiusSearch *search) {
    double least = greater(search->settings->gap, SMALLEST_GAP) / 2;
    Outcome outcome = OUTCOME_UNKNOWN;
    for (double share = least; outcome != OUTCOME_TIMED_OUT && !job_expired(search->job);) {
        double reach = search->reach;
        if (reach * (1 - share) <= search->answer->bound)
            break;
        TRY(probe(search, reach * (1 - share), &outcome));
        share = search->reach < reach ? least : 4 * share;
    }
    return true;
}

static bool hunt_once(RadiusSearch *search) {
    TRY(find_any(search));
    if (isinf(search->reach))
        return true;
    bool settled = search->resolution == 0;
    TRY(bisect(search, &settled));
    if (!settled && search->has_trees)
        TRY(step_inwards(search));
    // A little wider, so that the point in hand is well inside.
    else if (!settled && !gap_is_closed(search) && !job_expired(search->job))
        TRY(search_ball(search, search->real, search->reach * (1 + 1e-6), true, &(Outcome){0}));
    if (settled || gap_is_closed(search))
        search->answer->outcome = OUTCOME_SOLVED;
    return true;
}

static bool hunt_radius(RadiusSearch *search, Answer *answer) {
    *answer = (Answer){.outcome = OUTCOME_TIMED_OUT, .method = "intervals", .objective = NAN};
    search->answer = answer;
    search->seconds = RADIUS_FIRST_SECONDS;
    search->resolution = FIRST_RESOLUTION;
    search->reach = INFINITY;
    TRY(search_ball(search, search->problem, 0, false, &(Outcome){0}));
    while (answer->outcome == OUTCOME_TIMED_OUT && !job_expired(search->job)) {
        TRY(hunt_once(search));
        search->seconds *= 3;
        search->resolution = 0;
    }
    return true;
}

// Where the classes first meet, they may only tie, as when every ReLU of a layer is dead. The bound
// stays there, and the point is the nearest at which another class leads.
static bool pass_over_ties(RadiusSearch search, Problem *real, Answer *answer) {
    double tie = search.reach;
    bool is_tie = !(answer->objective <= (1 + TIE_SHARE) * tie + search.grid);
    if (answer->outcome != OUTCOME_SOLVED || !is_tie)
        return true;
    Answer lead = {0};
    search.problem = search.real = real;
    bool ok =
        flip_exclude_ties(real, search.ball.center, search.error) && hunt_radius(&search, &lead);
    if (lead.values && !(answer->objective <= lead.objective)) {
        double *previous = answer->values;
        answer->values = lead.values;
        answer->objective = lead.objective;
        lead.values = previous;
    }
    free(lead.values);
    answer->subproblems += lead.subproblems;
    if (lead.outcome == OUTCOME_TIMED_OUT)
        answer->outcome = OUTCOME_TIMED_OUT;
    else if (!(answer->objective <= (1 + TIE_SHARE) * tie))
        answer_give_up(answer, "at a distance of %.7g another class only ties with the label; %s",
                       tie,
                       answer->values ? "the point is the nearest found at which one leads"
                                      : "no point was found at which one leads");
    return ok;
}

bool search_radius(const Problem *problem, const double *center, Norm norm,
                   const SearchSettings *settings, const Job *job, Answer *answer, Error *error) {
    Problem real;
    RadiusSearch search = {.problem = problem,
                           .real = graph_covers_execution(&problem->graph) ? &real : problem,
                           .ball = {.center = center, .norm = norm},
                           .settings = settings,
                           .job = job,
                           .error = error,
                           .has_trees = ensemble_search_suits(&problem->graph)};
    for (size_t i = 0; i < problem->graph.variable_count[ROLE_INPUT]; i++)
        search.scale = greater(fabs(center[i]), search.scale);
    search.scale = search.scale > 0 ? search.scale : 1;
    for (size_t p = 0; p < problem->graph.port_count; p++)
        if (problem->graph.ports[p].role == ROLE_INPUT)
            search.grid = greater(
                2 * float_format(problem->graph.ports[p].type)->unit * search.scale, search.grid);
    *answer = (Answer){0};
    bool ok = execution_set_aside(problem, &real, error) && hunt_radius(&search, answer) &&
              pass_over_ties(search, &real, answer);
    graph_free(&real.graph);
    if (answer->outcome == OUTCOME_INFEASIBLE)
        answer->bound = NAN;
    if (answer->values)
        answer->bound = lesser(answer->bound, answer->objective);
    if (!ok) {
        free(answer->values);
        *answer = (Answer){0};
    }
    return ok;
}
