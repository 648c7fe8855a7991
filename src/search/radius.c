// The nearest point that meets a property. Bounds are only good over a small ball, so verifications
// of growing and then bisected balls close in on the radius before one optimization settles it.
// Where rounding leaves a stretch of radii undecided, the search ends at its two edges.
#include "passes/box.h"
#include "passes/passes.h"
#include "search/ball.h"
#include "search/execution.h"
#include "search/flip.h"
#include "support/rounding.h"

#include <stdlib.h>

// Relative to the largest coordinate of the centre, or to 1 at the origin.
#define FIRST_RADIUS 1e-3
#define LAST_RADIUS 1e9
// The first bisection ends within this share of the radius; later ones go to the gap.
#define FIRST_RESOLUTION 0.02
#define FIRST_SECONDS 0.25
// A counterexample that has no flip this near, as a share of its distance, is a tie.
#define TIE_SHARE 1e-5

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
} Hunt;

static double accumulate(Norm norm, double total, double difference) {
    return norm == NORM_ONE ? total + fabs(difference) : greater(fabs(difference), total);
}

static double distance_of(const Hunt *hunt, const double *values) {
    const Graph *graph = &hunt->problem->graph;
    double distance = 0;
    for (size_t i = 0; i < graph->variable_count[ROLE_INPUT]; i++)
        distance = accumulate(hunt->ball.norm, distance,
                              values[graph->variables[ROLE_INPUT][i]] - hunt->ball.center[i]);
    return distance;
}

// An optimum lies on the boundary, and a counterexample may be a tie.
static bool take_point(Hunt *hunt, Answer *found) {
    double distance = distance_of(hunt, found->values);
    hunt->reach = hunt->ball.nearest ? hunt->reach : lesser(distance, hunt->reach);
    bool flips = false;
    TRY(flip_point(hunt->problem, hunt->ball.center, found->values, &flips, hunt->error));
    distance = distance_of(hunt, found->values);
    if (!flips || distance >= hunt->answer->objective)
        return true;
    hunt->reach = lesser(distance, hunt->reach);
    double *previous = hunt->answer->values;
    hunt->answer->values = found->values;
    hunt->answer->objective = distance;
    found->values = previous;
    return true;
}

static bool search_ball(Hunt *hunt, const Problem *problem, double radius, bool nearest,
                        Outcome *outcome) {
    Answer *answer = hunt->answer;
    hunt->ball.radius = radius;
    hunt->ball.nearest = nearest;
    job_report(hunt->job, (Progress){.phase = "radius",
                                     .done = answer->subproblems,
                                     .bound = answer->bound,
                                     .incumbent = answer->objective});
    Job slice = job_slice(hunt->job, hunt->seconds);
    slice.report = NULL;
    SearchSettings settings = *hunt->settings;
    settings.spread = radius / 2; // leaves room for the ball being wider than the radius
    Problem ball;
    Answer found = {0};
    bool ok = ball_problem(problem, &hunt->ball, &ball, hunt->error) &&
              pass_intervals(&ball, &slice, hunt->error) &&
              execution_prove(&ball, &settings, &slice, &found, hunt->error);
    graph_free(&ball.graph);
    ok = ok && (!found.values || take_point(hunt, &found));
    free(found.values);
    TRY(ok);
    double proven = lesser(radius, found.outcome == OUTCOME_INFEASIBLE ? radius : found.bound);
    if (problem == hunt->problem)
        answer->bound = greater(proven, answer->bound);
    answer->subproblems += found.subproblems;
    answer->method = found.method;
    *outcome = found.outcome;
    return true;
}

// A proof ends at its first obstacle, which may hide a point that is clear of rounding.
static bool probe(Hunt *hunt, double radius, Outcome *outcome) {
    TRY(search_ball(hunt, hunt->problem, radius, false, outcome));
    if (*outcome != OUTCOME_UNKNOWN || hunt->real == hunt->problem)
        return true;
    TRY(search_ball(hunt, hunt->real, radius, false, outcome));
    *outcome = *outcome == OUTCOME_INFEASIBLE ? OUTCOME_UNKNOWN : *outcome;
    return true;
}

// The radius at which a ball holds the property's whole box; infinite if it has none.
static bool covering_radius(const Hunt *hunt, double *radius) {
    size_t inputs = hunt->problem->graph.variable_count[ROLE_INPUT];
    Arena arena = {0};
    Box box;
    bool ok = box_of_formula(&box, &hunt->problem->property, inputs, &arena, hunt->error);
    *radius = 0;
    for (size_t i = 0; ok && !box.empty && i < inputs; i++)
        *radius = accumulate(
            hunt->ball.norm, *radius,
            greater(box.upper[i] - hunt->ball.center[i], hunt->ball.center[i] - box.lower[i]));
    *radius *= 1 + sum_error(inputs);
    arena_free(&arena);
    return ok;
}

// Grows the ball until it holds a point, or until there is no use in more.
static bool find_any(Hunt *hunt) {
    Answer *answer = hunt->answer;
    double covering = 0;
    TRY(covering_radius(hunt, &covering));
    double last = lesser(covering, LAST_RADIUS * greater(hunt->scale, 1));
    double radius = greater(2 * answer->bound, FIRST_RADIUS * hunt->scale);
    while (isinf(hunt->reach) && !job_expired(hunt->job)) {
        Outcome outcome = OUTCOME_UNKNOWN;
        radius = lesser(radius, last);
        TRY(probe(hunt, radius, &outcome));
        if (radius < last || isfinite(hunt->reach)) {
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
static bool bisect(Hunt *hunt, bool *settled) {
    const Answer *answer = hunt->answer;
    double share = hunt->resolution + greater(hunt->settings->gap, SMALLEST_GAP) / 2;
    double hard_from = INFINITY;
    double hard_to = -INFINITY;
    while (!job_expired(hunt->job)) {
        double below = lesser(hard_from, hunt->reach) - answer->bound;
        double above = hunt->reach - greater(hard_to, answer->bound);
        // Once searches fail, only the edges of that stretch are worth the time.
        if (greater(below, above) <=
            greater(share * hunt->reach + hunt->grid, (hard_to - hard_from) / 2))
            return true;
        double radius = below >= above ? answer->bound + below / 2 : hunt->reach - above / 2;
        Outcome outcome = OUTCOME_UNKNOWN;
        TRY(probe(hunt, radius, &outcome));
        *settled &= outcome != OUTCOME_TIMED_OUT;
        if (outcome != OUTCOME_INFEASIBLE && hunt->reach > radius + hunt->grid / 4) {
            hard_from = lesser(radius, hard_from);
            hard_to = greater(radius, hard_to);
        }
    }
    *settled = false;
    return true;
}

static bool gap_is_closed(const Hunt *hunt) {
    return hunt->reach - hunt->answer->bound <=
           greater(hunt->settings->gap, SMALLEST_GAP) * hunt->reach;
}

static bool hunt_once(Hunt *hunt) {
    TRY(find_any(hunt));
    if (isinf(hunt->reach))
        return true;
    bool settled = hunt->resolution == 0;
    TRY(bisect(hunt, &settled));
    // A little wider, so that the point in hand is well inside.
    if (!settled && !gap_is_closed(hunt) && !job_expired(hunt->job))
        TRY(search_ball(hunt, hunt->real, hunt->reach * (1 + 1e-6), true, &(Outcome){0}));
    if (settled || gap_is_closed(hunt))
        hunt->answer->outcome = OUTCOME_SOLVED;
    return true;
}

static bool hunt_radius(Hunt *hunt, Answer *answer) {
    *answer = (Answer){.outcome = OUTCOME_TIMED_OUT, .method = "intervals", .objective = NAN};
    hunt->answer = answer;
    hunt->seconds = FIRST_SECONDS;
    hunt->resolution = FIRST_RESOLUTION;
    hunt->reach = INFINITY;
    TRY(search_ball(hunt, hunt->problem, 0, false, &(Outcome){0}));
    while (answer->outcome == OUTCOME_TIMED_OUT && !job_expired(hunt->job)) {
        TRY(hunt_once(hunt));
        hunt->seconds *= 3;
        hunt->resolution = 0;
    }
    return true;
}

// Where the classes first meet, they may only tie, as when every ReLU of a layer is dead. The bound
// stays there, and the point is the nearest at which another class leads.
static bool pass_over_ties(Hunt hunt, Problem *real, Answer *answer) {
    double tie = hunt.reach;
    bool is_tie = !(answer->objective <= (1 + TIE_SHARE) * tie + hunt.grid);
    if (answer->outcome != OUTCOME_SOLVED || !is_tie)
        return true;
    Answer lead = {0};
    hunt.problem = hunt.real = real;
    bool ok = flip_exclude_ties(real, hunt.ball.center, hunt.error) && hunt_radius(&hunt, &lead);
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
    Hunt hunt = {.problem = problem,
                 .real = graph_covers_execution(&problem->graph) ? &real : problem,
                 .ball = {.center = center, .norm = norm},
                 .settings = settings,
                 .job = job,
                 .error = error};
    for (size_t i = 0; i < problem->graph.variable_count[ROLE_INPUT]; i++)
        hunt.scale = greater(fabs(center[i]), hunt.scale);
    hunt.scale = hunt.scale > 0 ? hunt.scale : 1;
    for (size_t p = 0; p < problem->graph.port_count; p++)
        if (problem->graph.ports[p].role == ROLE_INPUT)
            hunt.grid = greater(2 * float_format(problem->graph.ports[p].type)->unit * hunt.scale,
                                hunt.grid);
    *answer = (Answer){0};
    bool ok = execution_set_aside(problem, &real, error) && hunt_radius(&hunt, answer) &&
              pass_over_ties(hunt, &real, answer);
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
