// How each relation is decided, or bounded.
#include "api/relate/inquiry.h"
#include "api/relate/jump.h"
#include "api/relate/witness.h"
#include "support/tuning.h"

#include <math.h>

static bool bound_rounding(Inquiry *inquiry, milpc_answer *answer) {
    PairRelation relation = inquiry->relation;
    milpc_problem pair = problem_beside_itself(inquiry->opened, &relation);
    Inquiry runs;
    milpc_outcome outcome = MILPC_UNKNOWN;
    bool attacks = inquiry->call->options.attack;
    inquiry->call->options.attack = false;
    bool ok = inquiry_open(&runs, inquiry->call, &pair, &relation) &&
              inquiry_narrow(&runs, true, &answer->bound, &outcome);
    inquiry->call->options.attack = attacks;
    if (ok && isinf(answer->bound)) {
        answer->outcome = outcome;
        inquiry->reason = arena_format(
            &inquiry->arena, "it is monotone over the reals, but its rounding has no bound: %s",
            runs.reason ? runs.reason : "time ran out");
    }
    inquiry_close(&runs);
    return ok;
}

// A fall that is barely one may show in no run, and ties hide others. So this asks for ever larger.
static bool seek_clear_fall(Inquiry *inquiry) {
    milpc_outcome outcome = MILPC_UNKNOWN;
    for (int k = 0; k < STEEPER_FALLS && !inquiry->x && outcome != MILPC_INFEASIBLE &&
                    !job_expired(&inquiry->call->job);
         k++)
        TRY(inquiry_probe(inquiry, FIRST_STEEPER_FALL * pow(10, k), PAIR_PATIENCE / STEEPER_FALLS,
                          &outcome, &(bool){0}));
    return true;
}

// Slopes can prove what two copies cannot. Those may still find the points that slopes have not.
static bool decide_monotone(Inquiry *inquiry, milpc_answer *answer) {
    bool exists = false;
    TRY(inquiry_probe(inquiry, 0, 0, &answer->outcome, &(bool){0}));
    if (answer->outcome == MILPC_SOLVED)
        return true;
    // Where both show it, a proof by slopes has more room.
    bool copies_show = answer->outcome == MILPC_INFEASIBLE;
    inquiry->by_slopes = true;
    TRY(inquiry_probe(inquiry, 0, copies_show ? 0 : INFINITY, &answer->outcome, &exists));
    if (copies_show && answer->outcome != MILPC_INFEASIBLE) {
        inquiry->by_slopes = false;
        answer->outcome = MILPC_INFEASIBLE;
        return true;
    }
    if (answer->outcome == MILPC_INFEASIBLE && !inquiry->opened->real)
        return bound_rounding(inquiry, answer);
    if (answer->outcome != MILPC_UNKNOWN)
        return true;
    const char *reason = exists ? inquiry->reason : NULL;
    TRY(!exists || seek_clear_fall(inquiry));
    inquiry->by_slopes = false;
    TRY(seek_clear_fall(inquiry) &&
        (inquiry->x || inquiry_probe(inquiry, 0, exists ? PAIR_PATIENCE : INFINITY,
                                     &answer->outcome, &(bool){0})));
    if (inquiry->x)
        answer->outcome = MILPC_SOLVED;
    else if (answer->outcome != MILPC_INFEASIBLE)
        answer->outcome = job_expired(&inquiry->call->job) ? MILPC_TIMED_OUT : MILPC_UNKNOWN;
    inquiry->reason = reason ? reason : inquiry->reason;
    return true;
}

// A model without slopes is constant, or else is searched for a jump.
static bool find_jump(Inquiry *inquiry, double limit, milpc_answer *answer) {
    inquiry->by_slopes = false;
    TRY(inquiry_probe(inquiry, 0, INFINITY, &answer->outcome, &(bool){0}));
    if (answer->outcome == MILPC_INFEASIBLE) {
        answer->outcome = isnan(limit) ? MILPC_SOLVED : MILPC_INFEASIBLE;
        answer->bound = 0;
    }
    if (!inquiry->x)
        return true;
    bool jumps = false;
    TRY(jump_locate(inquiry, &jumps));
    answer->bound = jumps ? INFINITY : NAN;
    answer->outcome = inquiry->reached > limit ? MILPC_SOLVED : MILPC_UNKNOWN;
    inquiry->reason = jumps
                          ? "the model jumps between the two points, so its slopes give no constant"
                          : "the model has steps, so its slopes give no constant, but no jump "
                            "was found; it may be continuous";
    return true;
}

static bool answer_inquiry(Inquiry *inquiry, double limit, milpc_answer *answer) {
    const PairRelation *relation = &inquiry->relation;
    bool exists = true;
    answer->bound = NAN;
    if (relation->kind == ASK_MONOTONE) {
        TRY(decide_monotone(inquiry, answer));
        answer->bound = answer->outcome != MILPC_INFEASIBLE ? NAN : greater(answer->bound, 0);
        return true;
    }
    inquiry->by_slopes = relation->kind == ASK_LIPSCHITZ;
    TRY(!inquiry->by_slopes ||
        inquiry_probe(inquiry, GREATEST_DIFFERENCE, 0, &answer->outcome, &exists));
    if (!exists)
        return find_jump(inquiry, limit, answer);
    if (isnan(limit) && !relation->by_class) {
        TRY(inquiry_narrow(inquiry, false, &answer->bound, &answer->outcome));
        answer->bound = isinf(answer->bound) ? NAN : answer->bound;
        return true;
    }
    TRY(inquiry_probe(inquiry, relation->by_class ? 0 : limit, INFINITY, &answer->outcome,
                      &exists));
    answer->bound = answer->outcome == MILPC_INFEASIBLE ? limit : NAN;
    inquiry->x = answer->outcome == MILPC_SOLVED ? inquiry->x : NULL;
    return true;
}

static void publish_points(const Inquiry *inquiry, milpc_answer *answer) {
    Arena *arena = result_arena(answer);
    size_t outputs = inquiry->copies.problem.first_outputs;
    answer->x =
        (milpc_vector){COPY(arena, double, inquiry->x, inquiry->inputs), .count = inquiry->inputs};
    answer->y = (milpc_vector){COPY(arena, double, inquiry->y, outputs), .count = outputs};
    answer->other_y =
        (milpc_vector){COPY(arena, double, inquiry->y + outputs, outputs), .count = outputs};
    double *other =
        relation_compares(&inquiry->relation) ? NULL : NEW(arena, double, inquiry->inputs);
    for (size_t i = 0, second = inquiry->inputs; other && i < inquiry->inputs; i++)
        other[i] = inquiry->x[inquiry->moves[i] ? second++ : i];
    answer->other_x = (milpc_vector){other, .count = other ? inquiry->inputs : 0};
}

static bool check_question(const Question *question, const milpc_options *options, Error *error) {
    const PairRelation *relation = question->relation;
    bool takes_classes = relation_compares(relation) || relation->kind == ASK_FAIRNESS;
    if ((unsigned)relation->kind >= ASK_KIND_COUNT || relation->norm > NORM_TWO ||
        (relation->by_class && !takes_classes))
        return FAIL(error, "the relation has a value that its kind does not take");
    if (options->method != MILPC_METHOD_AUTO)
        return FAIL(error, "a relation has no other method");
    if (!isnan(question->limit) && (relation->by_class || relation->kind == ASK_MONOTONE))
        return FAIL(error, "a limit is on a difference, or on a Lipschitz constant");
    return !(question->limit < 0 || isinf(question->limit)) ||
           FAIL(error, "the limit must be finite and at least 0");
}

bool relation_answer(ApiCall *call, const Question *question) {
    TRY(check_question(question, &call->options, &call->error));
    milpc_answer *answer = call_result(call, sizeof *answer, NULL);
    TRY(answer);
    milpc_problem opened = question->relation->kind == ASK_LIPSCHITZ
                               ? problem_over_reals(question->opened)
                               : *question->opened;
    Inquiry inquiry;
    bool ok = inquiry_open(&inquiry, call, &opened, question->relation) &&
              answer_inquiry(&inquiry, question->limit, answer);
    bool is_open = answer->outcome == MILPC_UNKNOWN || answer->outcome == MILPC_TIMED_OUT;
    answer->reason = is_open ? arena_format(result_arena(answer), "%s",
                                            inquiry.reason ? inquiry.reason : "time ran out")
                             : NULL;
    answer->method = inquiry.method;
    answer->subproblems = inquiry.subproblems;
    answer->objective = inquiry.x && !question->relation->by_class ? inquiry.reached : NAN;
    if (ok && inquiry.x)
        publish_points(&inquiry, answer);
    call->restatement = inquiry.by_slopes ? BY_SLOPES : BY_COPIES;
    inquiry_close(&inquiry);
    return ok;
}
