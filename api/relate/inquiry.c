#include "api/relate/inquiry.h"

#include "api/relate/witness.h"
#include "support/tuning.h"

#include <string.h>

bool inquiry_open(Inquiry *inquiry, ApiCall *call, const milpc_problem *opened,
                  const PairRelation *relation) {
    *inquiry =
        (Inquiry){call, opened, *relation,
                  .inputs = opened->problem.graph.variable_count[ROLE_INPUT], .method = "none"};
    Error *error = &call->error;
    Arena *arena = &inquiry->arena;
    TRY(restate_relation(opened, relation, 0, &inquiry->copies, error) &&
        relation_moves(relation, &opened->problem.graph, arena, &inquiry->moves, error));
    const Problem *copies = &inquiry->copies.problem;
    inquiry->trial = NEW(arena, double, copies->graph.variable_count[ROLE_INPUT]);
    inquiry->values = NEW(arena, double, copies->graph.element_count);
    TRY(box_of_formula(&inquiry->box, &copies->property, copies->graph.variable_count[ROLE_INPUT],
                       arena, error));
    return !inquiry->box.empty || FAIL(error, "no input lies in the region");
}

void inquiry_close(Inquiry *inquiry) {
    problem_release(&inquiry->copies);
    arena_free(&inquiry->arena);
}

static bool take_point(Inquiry *inquiry, const milpc_answer *answer) {
    if (inquiry->by_slopes)
        return inquiry->relation.kind == ASK_MONOTONE
                   ? witness_fall(inquiry, answer->x.values)
                   : witness_slope(inquiry, answer->x.values, answer->hidden.values);
    memcpy(inquiry->trial, answer->x.values, answer->x.count * sizeof *inquiry->trial);
    return witness_keep(inquiry, answer->y.values, change_between(inquiry, answer->y.values));
}

static bool take_answer(Inquiry *inquiry, const milpc_answer *answer, double limit,
                        milpc_outcome *outcome) {
    *outcome = answer->outcome;

    inquiry->subproblems += answer->subproblems;
    if (*outcome == MILPC_INFEASIBLE || (*outcome == MILPC_SOLVED && !inquiry->x))
        inquiry->method = inquiry->by_slopes ? "slopes" : answer->method;
    if (answer->reason)
        inquiry->reason =
            arena_format(&inquiry->arena, "%s%s", inquiry->by_slopes ? "among the slopes, " : "",
                         answer->reason);
    if (*outcome != MILPC_SOLVED)
        return true;
    TRY(take_point(inquiry, answer));
    if (!inquiry->x || !(inquiry->reached > limit || inquiry->relation.by_class ||
                         inquiry->relation.kind == ASK_MONOTONE)) {
        *outcome = job_expired(&inquiry->call->job) ? MILPC_TIMED_OUT : MILPC_UNKNOWN;

        inquiry->reason = "a slope at one point goes against the relation, but no two points of "
                          "the region show that clear of rounding";
    }
    return true;
}

bool inquiry_probe(Inquiry *inquiry, double limit, double seconds, milpc_outcome *outcome,
                   bool *exists) {
    ApiCall *call = inquiry->call;
    milpc_problem restated;
    milpc_answer *answer = NULL;
    *exists = true;
    *outcome = MILPC_UNKNOWN;
    bool ok =
        (inquiry->by_slopes ? restate_relation_by_slopes(inquiry->opened, &inquiry->relation, limit,
                                                         &restated, exists, &call->error)
                            : restate_relation(inquiry->opened, &inquiry->relation, limit,
                                               &restated, &call->error)) &&
        (!*exists ||
         (question_ask(call, (Question){QUESTION_VERIFY, &restated, .no_branching = seconds == 0},
                       seconds > 0 ? seconds : INFINITY, &answer) &&
          take_answer(inquiry, answer, limit, outcome)));
    milpc_free(answer);
    problem_release(&restated);
    return ok;
}

typedef struct {
    Inquiry *inquiry;
    double bound;
    double stuck; // rounding leaves no proof up to here
    double until; // once the bound is finite
} Narrowing;

static bool is_over(const Narrowing *narrowing) {
    return job_expired(&narrowing->inquiry->call->job) ||
           (isfinite(narrowing->bound) && clock_now() > narrowing->until);
}

// Bisects between what is known, and skips what a probe's time does not decide.
static bool bisect(Narrowing *narrowing, double seconds, bool *has_skipped) {
    Inquiry *inquiry = narrowing->inquiry;
    double gap = greater(inquiry->call->options.gap, SMALLEST_GAP);
    double floor = greater(narrowing->stuck, LEAST_DIFFERENCE);
    double growth = FIRST_LIMIT_GROWTH;
    for (*has_skipped = false; !is_over(narrowing);) {
        floor = greater(inquiry->reached, floor);
        if (floor > GREATEST_DIFFERENCE ||
            narrowing->bound <=
                floor * (1 + (floor > inquiry->reached ? greater(COARSE_GAP, gap) : gap)))
            break;
        double limit =
            isinf(narrowing->bound) ? floor * growth : sqrt(floor) * sqrt(narrowing->bound);
        // With nothing to grow from, it comes from above, where probes are cheap.
        limit = isinf(narrowing->bound) && inquiry->reached == 0 ? greater(FIRST_HIGH_LIMIT, limit)
                                                                 : limit;
        growth *= 2;
        milpc_outcome outcome = MILPC_UNKNOWN;
        double left = isfinite(narrowing->bound) ? greater(narrowing->until - clock_now(), DBL_MIN)
                                                 : INFINITY;
        TRY(inquiry_probe(inquiry, limit, lesser(seconds, left), &outcome, &(bool){0}));
        *(outcome == MILPC_INFEASIBLE ? &narrowing->bound : &floor) = limit;
        narrowing->stuck =
            outcome == MILPC_UNKNOWN && !inquiry->by_slopes ? limit : narrowing->stuck;
        *has_skipped |= outcome == MILPC_TIMED_OUT;
    }
    return true;
}

bool inquiry_narrow(Inquiry *inquiry, bool is_brief, double *bound, milpc_outcome *outcome) {
    const ApiCall *call = inquiry->call;
    Narrowing narrowing = {inquiry, INFINITY, 0,
                           isfinite(call->job.deadline) ? INFINITY : clock_now() + PAIR_PATIENCE};
    TRY(inquiry_probe(inquiry, 0, 0, outcome, &(bool){0}));
    narrowing.bound = *outcome == MILPC_INFEASIBLE ? 0 : INFINITY;
    bool has_skipped = true;
    for (double seconds = 0;
         has_skipped && !is_over(&narrowing) && !(is_brief && isfinite(narrowing.bound));) {
        TRY(bisect(&narrowing, seconds, &has_skipped));
        seconds = greater(PROBE_SECONDS_GROWTH * seconds, FIRST_PROBE_SECONDS);
    }
    *bound = narrowing.bound;
    inquiry->reached = lesser(inquiry->reached, *bound);
    *outcome = *bound <= inquiry->reached * (1 + greater(call->options.gap, SMALLEST_GAP))
                   ? MILPC_SOLVED
               : is_over(&narrowing) ? MILPC_TIMED_OUT
                                     : MILPC_UNKNOWN;
    if (isfinite(*bound))
        inquiry->reason =
            *outcome == MILPC_TIMED_OUT
                ? "time ran out before the bound came within the gap of what is reached"
            : inquiry->by_slopes
                ? "steeper slopes lie on kinks, or within rounding, where no two points show them"
                : "rounding keeps the bound from coming within the gap of what is reached";
    return true;
}
