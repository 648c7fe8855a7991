#include "api/queries.h"

#include "api/restate.h"
#include "support/tuning.h"

// Only their unsat says anything of the query, and where they fail it is asked as it stands.
static bool try_slopes(ApiCall *call, const Question *question) {
    milpc_problem slopes;
    bool exists = false;
    double seconds = isfinite(call->job.deadline)
                         ? SLOPES_SHARE * (call->job.deadline - clock_now())
                         : PAIR_PATIENCE;
    milpc_answer *answer = NULL;
    if (restate_query_by_slopes(question->opened, &slopes, &exists, &call->error) && exists)
        question_ask(call,
                     (Question){QUESTION_VERIFY, &slopes, .no_branching = question->no_branching},
                     seconds, &answer);
    problem_release(&slopes);
    if (!answer || answer->outcome != MILPC_INFEASIBLE) {
        milpc_free(answer);
        return false;
    }
    answer->method = "slopes";
    call->result = answer;
    return true;
}

static bool spread_inputs(milpc_answer *answer, const uint32_t *feeds, size_t count, Error *error) {
    if (!answer->x.values)
        return true;
    double *x = NEW(result_arena(answer), double, count);
    for (size_t i = 0; x && i < count; i++)
        x[i] = answer->x.values[feeds[i]];
    answer->x = (milpc_vector){x, .count = count};
    return arena_ok(result_arena(answer), error);
}

bool query_verify(ApiCall *call, const Question *question) {
    call->restatement = BY_SLOPES;
    if (try_slopes(call, question))
        return true;
    call->restatement = BY_COPIES;
    milpc_problem restated;
    const uint32_t *feeds = NULL;
    Question plain = *question;
    plain.opened = &restated;
    bool ok =
        restate_query(question->opened, &restated, &feeds, &call->error) &&
        question_answer(call, &plain) &&
        spread_inputs(call->result, feeds, question->opened->signature.input_count, &call->error);
    problem_release(&restated);
    return ok;
}
