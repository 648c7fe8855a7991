// The nearest point that meets a property. Bounds are only good over a small ball, so verifications
// of growing and then bisected balls close in on the radius before one optimization settles it.
#include "passes/box.h"
#include "passes/passes.h"
#include "search/ball.h"
#include "support/rounding.h"

#include <stdlib.h>

// Relative to the largest coordinate of the centre, or to 1.
#define FIRST_RADIUS 1e-3
#define LAST_RADIUS 1e9
// The first bisection ends within this share of the radius; later ones go to the gap.
#define FIRST_RESOLUTION 0.02
#define FIRST_SECONDS 0.25

typedef struct {
    const Problem *problem;
    Ball ball;
    const SearchSettings *settings;
    const Job *job;
    Error *error;
    Answer *answer; // the nearest point so far, and the radius that is proven free
    double seconds; // for each search
    double resolution;
} Hunt;

static double accumulate(Norm norm, double total, double difference) {
    return norm == NORM_ONE ? total + fabs(difference) : greater(fabs(difference), total);
}

static void take_point(Hunt *hunt, Answer *found) {
    const Graph *graph = &hunt->problem->graph;
    double distance = 0;
    for (size_t i = 0; i < graph->variable_count[ROLE_INPUT]; i++)
        distance =
            accumulate(hunt->ball.norm, distance,
                       found->values[graph->variables[ROLE_INPUT][i]] - hunt->ball.center[i]);
    if (distance >= hunt->answer->objective)
        return;
    double *previous = hunt->answer->values;
    hunt->answer->values = found->values;
    hunt->answer->objective = distance;
    found->values = previous;
}

static bool search_ball(Hunt *hunt, double radius, bool nearest, Outcome *outcome) {
    Answer *answer = hunt->answer;
    hunt->ball.radius = radius;
    hunt->ball.nearest = nearest;
    job_report(hunt->job, (Progress){.phase = "radius",
                                     .done = answer->subproblems,
                                     .bound = answer->bound,
                                     .incumbent = answer->objective});
    Job slice = job_slice(hunt->job, hunt->seconds);
    slice.report = NULL;
    Problem ball;
    Answer found = {0};
    bool ok = ball_problem(hunt->problem, &hunt->ball, &ball, hunt->error) &&
              pass_intervals(&ball, &slice, hunt->error) &&
              search_solve(&ball, hunt->settings, &slice, &found, hunt->error);
    graph_free(&ball.graph);
    TRY(ok);
    if (found.values)
        take_point(hunt, &found);
    free(found.values);
    double proven = found.outcome == OUTCOME_INFEASIBLE ? radius : found.bound;
    answer->bound = greater(lesser(radius, proven), answer->bound);
    answer->subproblems += found.subproblems;
    answer->method = found.trusted_cbc || !answer->trusted_cbc ? found.method : answer->method;
    answer->trusted_cbc |= found.trusted_cbc;
    *outcome = found.outcome;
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
    double scale = 1;
    for (size_t i = 0; i < hunt->problem->graph.variable_count[ROLE_INPUT]; i++)
        scale = greater(fabs(hunt->ball.center[i]), scale);
    double covering = 0;
    TRY(covering_radius(hunt, &covering));
    double last = lesser(covering, LAST_RADIUS * scale);
    double radius = greater(2 * answer->bound, FIRST_RADIUS * scale);
    while (!answer->values && !job_expired(hunt->job)) {
        Outcome outcome = OUTCOME_UNKNOWN;
        TRY(search_ball(hunt, lesser(radius, last), false, &outcome));
        if (radius >= last) {
            if (outcome == OUTCOME_UNKNOWN || outcome == OUTCOME_INFEASIBLE)
                answer->outcome = last == covering ? outcome : OUTCOME_UNKNOWN;
            break;
        }
        radius *= 2;
    }
    return true;
}

// Closes in on the radii that a search of the present length cannot decide, from both sides.
static bool bisect(Hunt *hunt) {
    const Answer *answer = hunt->answer;
    double hard_from = INFINITY;
    double hard_to = -INFINITY;
    while (!job_expired(hunt->job)) {
        double below = lesser(hard_from, answer->objective) - answer->bound;
        double above = answer->objective - greater(hard_to, answer->bound);
        if (greater(below, above) <= (hunt->resolution + FLT_EPSILON) * answer->objective +
                                         hunt->settings->gap / 2 + FLT_EPSILON)
            break;
        // Once searches fail, only the edges of that stretch are worth the time.
        if (greater(below, above) <= (hard_to - hard_from) / 2)
            break;
        double radius = below >= above ? answer->bound + below / 2 : answer->objective - above / 2;
        Outcome outcome = OUTCOME_UNKNOWN;
        TRY(search_ball(hunt, radius, false, &outcome));
        if (outcome != OUTCOME_INFEASIBLE && !(answer->objective <= radius * (1 + FLT_EPSILON))) {
            hard_from = lesser(radius, hard_from);
            hard_to = greater(radius, hard_to);
        }
    }
    return true;
}

static bool gap_is_closed(const Hunt *hunt) {
    const Answer *answer = hunt->answer;
    return answer->objective - answer->bound <=
           gap_allowance(hunt->settings->gap, answer->objective);
}

static bool hunt_once(Hunt *hunt) {
    Answer *answer = hunt->answer;
    TRY(find_any(hunt));
    if (!answer->values)
        return true;
    TRY(bisect(hunt));
    Outcome outcome = OUTCOME_TIMED_OUT;
    // A little wider, so that the point in hand is well inside.
    if (!gap_is_closed(hunt) && !job_expired(hunt->job))
        TRY(search_ball(hunt, answer->objective * (1 + 1e-6), true, &outcome));
    if (gap_is_closed(hunt))
        outcome = OUTCOME_SOLVED;
    answer->outcome = outcome == OUTCOME_INFEASIBLE ? OUTCOME_UNKNOWN : outcome;
    return true;
}

bool search_radius(const Problem *problem, const double *center, Norm norm,
                   const SearchSettings *settings, const Job *job, Answer *answer, Error *error) {
    *answer = (Answer){.outcome = OUTCOME_TIMED_OUT, .method = "intervals", .objective = NAN};
    Hunt hunt = {problem,       {.center = center, .norm = norm},
                 settings,      job,
                 error,         answer,
                 FIRST_SECONDS, FIRST_RESOLUTION};
    Outcome at_center = OUTCOME_UNKNOWN;
    bool ok = search_ball(&hunt, 0, false, &at_center);
    while (ok && answer->outcome == OUTCOME_TIMED_OUT && !job_expired(job)) {
        ok = hunt_once(&hunt);
        hunt.seconds *= 3;
        hunt.resolution = 0;
    }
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
