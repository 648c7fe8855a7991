// The nearest point that meets a property. Bounds are only good over a small ball, so verifications
// of growing and then bisected balls close in on the radius before one optimization settles it.
// That is done over the reals. A model's executions then move the point out and the bound in.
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
#define FINEST_RADIUS 1e-12
// The first bisection ends within this share of the radius; later ones go to the gap.
#define FIRST_RESOLUTION 0.02
#define FIRST_SECONDS 0.25
// A counterexample that has no flip this near, as a share of its distance, is a tie.
#define TIE_SHARE 1e-5
// Each try to get nearer to the real radius leaves one part in this many of the way.
enum { APPROACH = 4 };
// A point this near to the real radius, as a share of it, is not worth another search.
#define NEAR_ENOUGH 1e-4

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
    double reach; // of the nearest counterexample, which unlike the answer's may be a tie
    double real_bound, real_radius; // as the answer's, over the reals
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
    hunt->real_radius = lesser(distance, hunt->real_radius);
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
    hunt->real_bound = greater(proven, hunt->real_bound);
    if (problem == hunt->problem)
        answer->bound = greater(proven, answer->bound);
    answer->subproblems += found.subproblems;
    answer->method = found.method;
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
    double covering = 0;
    TRY(covering_radius(hunt, &covering));
    double last = lesser(covering, LAST_RADIUS * greater(hunt->scale, 1));
    double radius = greater(2 * answer->bound, FIRST_RADIUS * hunt->scale);
    while (isinf(hunt->reach) && !job_expired(hunt->job)) {
        Outcome outcome = OUTCOME_UNKNOWN;
        radius = lesser(radius, last);
        TRY(search_ball(hunt, hunt->problem, radius, false, &outcome));
        Outcome real = outcome;
        if (outcome == OUTCOME_UNKNOWN && hunt->real != hunt->problem)
            TRY(search_ball(hunt, hunt->real, radius, false, &real));
        if (radius < last || isfinite(hunt->reach)) {
            radius *= 2;
            continue;
        }
        if (outcome == OUTCOME_INFEASIBLE && last == covering)
            answer->outcome = outcome;
        else if (real == OUTCOME_INFEASIBLE || real == OUTCOME_UNKNOWN)
            answer_give_up(answer, "no change of up to %.3g flips the class%s", last,
                           outcome == OUTCOME_INFEASIBLE
                               ? ", and larger ones are not tried; give --clip or --eps"
                               : " clear of rounding, but one may do so by rounding");
        break;
    }
    return true;
}

// Closes in on the radii that a search of the present length cannot decide, from both sides.
static bool bisect(Hunt *hunt) {
    const Answer *answer = hunt->answer;
    double hard_from = INFINITY;
    double hard_to = -INFINITY;
    while (!job_expired(hunt->job)) {
        double below = lesser(hard_from, hunt->reach) - answer->bound;
        double above = hunt->reach - greater(hard_to, answer->bound);
        double share = hunt->resolution + hunt->settings->gap / 2 + FLT_EPSILON;
        if (greater(below, above) <= share * hunt->reach + FLT_EPSILON * hunt->scale)
            break;
        // Once searches fail, only the edges of that stretch are worth the time.
        if (greater(below, above) <= (hard_to - hard_from) / 2)
            break;
        double radius = below >= above ? answer->bound + below / 2 : hunt->reach - above / 2;
        Outcome outcome = OUTCOME_UNKNOWN;
        TRY(search_ball(hunt, hunt->problem, radius, false, &outcome));
        if (outcome != OUTCOME_INFEASIBLE && !(hunt->reach <= radius * (1 + FLT_EPSILON))) {
            hard_from = lesser(radius, hard_from);
            hard_to = greater(radius, hard_to);
        }
    }
    return true;
}

static bool gap_is_closed(const Hunt *hunt, double bound, double radius) {
    return isfinite(radius) &&
           radius - bound <=
               greater(hunt->settings->gap, SMALLEST_GAP) * radius + FINEST_RADIUS * hunt->scale;
}

// Brings the point and the bound towards the real radius, until rounding stops each. Searches that
// fail there are the costly ones, so each side makes only one.
static bool approach_real_radius(Hunt *hunt) {
    const Answer *answer = hunt->answer;
    Outcome tried = OUTCOME_SOLVED;
    double grid = FLT_EPSILON * hunt->scale;
    while (tried == OUTCOME_SOLVED && hunt->reach > (1 + NEAR_ENOUGH) * hunt->real_radius + grid) {
        double reach = hunt->reach;
        double radius = hunt->real_radius + (reach - hunt->real_radius) / APPROACH;
        TRY(search_ball(hunt, hunt->real, radius, false, &tried));
        tried = hunt->reach < reach ? tried : OUTCOME_UNKNOWN;
    }
    tried = OUTCOME_INFEASIBLE;
    while (tried == OUTCOME_INFEASIBLE && !gap_is_closed(hunt, answer->bound, hunt->real_bound)) {
        double radius = hunt->real_bound - (hunt->real_bound - answer->bound) / APPROACH;
        TRY(search_ball(hunt, hunt->problem, radius, false, &tried));
    }
    return true;
}

static bool hunt_once(Hunt *hunt) {
    Answer *answer = hunt->answer;
    TRY(find_any(hunt));
    if (isinf(hunt->reach))
        return true;
    bool settled = gap_is_closed(hunt, hunt->real_bound, hunt->real_radius);
    TRY(settled || bisect(hunt));
    Outcome outcome = OUTCOME_TIMED_OUT;
    // A little wider, so that the point in hand is well inside.
    if (!gap_is_closed(hunt, hunt->real_bound, hunt->real_radius) && !job_expired(hunt->job))
        TRY(search_ball(hunt, hunt->real, hunt->real_radius * (1 + 1e-6), true, &outcome));
    if (gap_is_closed(hunt, answer->bound, hunt->reach)) {
        answer->outcome = OUTCOME_SOLVED;
    } else if (gap_is_closed(hunt, hunt->real_bound, hunt->real_radius)) {
        TRY(approach_real_radius(hunt));
        answer->outcome = job_expired(hunt->job) ? OUTCOME_TIMED_OUT : OUTCOME_SOLVED;
    } else if (outcome != OUTCOME_TIMED_OUT) {
        answer_give_up(answer, "rounding keeps the bound from coming within --gap of the radius");
    }
    return true;
}

static bool hunt_radius(Hunt *hunt, Answer *answer) {
    *answer = (Answer){.outcome = OUTCOME_TIMED_OUT, .method = "intervals", .objective = NAN};
    hunt->answer = answer;
    hunt->seconds = FIRST_SECONDS;
    hunt->resolution = FIRST_RESOLUTION;
    hunt->real_bound = 0;
    hunt->reach = hunt->real_radius = INFINITY;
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
    bool is_tie = !(answer->objective <= (1 + TIE_SHARE) * tie + FLT_EPSILON * hunt.scale);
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
