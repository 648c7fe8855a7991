// Verifies the assignments of an enumeration, one to a thread.
#include "api/enumeration.h"

#include "ir/equal.h"
#include "support/tuning.h"

#include <pthread.h>

typedef struct {
    ApiCall *call;
    const milpc_problem *opened;
    pthread_mutex_t lock;
    size_t count, next, open, subproblems;
    bool *settled;  // per assignment: more time would change nothing
    double seconds; // for each, in this round
    milpc_answer *counterexample;
    // What stands in the way of `unsat`, unless another assignment has a counterexample.
    bool failed, unknown;
    Error failure, doubt;
} AssignmentQueue;

static bool take(AssignmentQueue *queue, size_t *index) {
    pthread_mutex_lock(&queue->lock);
    while (queue->next < queue->count && queue->settled[queue->next])
        queue->next++;
    *index = queue->next++;
    bool taken = *index < queue->count && !queue->counterexample;
    pthread_mutex_unlock(&queue->lock);
    return taken;
}

// NULL after a failure.
static milpc_answer *verify(const AssignmentQueue *queue, const milpc_problem *one, Error *error) {
    milpc_options options = queue->call->options;
    options.threads = 1;
    options.progress = NULL;
    options.proof = NULL;
    options.timeout = fmax(fmin(queue->call->job.deadline - clock_now(), queue->seconds), 0);
    milpc_answer *answer = NULL;
    milpc_error failure;
    if (milpc_verify(one, &options, &answer, &failure) != MILPC_OK)
        error_set(error, "%s", failure.message);
    return answer;
}

// A counterexample counts only if the inner cell has one too.
static milpc_answer *verify_cell(const AssignmentQueue *queue, size_t index, milpc_problem *one,
                                 Error *error) {
    milpc_answer *answer = verify(queue, one, error);
    if (!answer || answer->outcome != MILPC_SOLVED)
        return answer;
    milpc_free(answer);
    if (!assignment_confine(queue->opened, index, CELL_INNER, &one->problem, error))
        return NULL;
    answer = verify(queue, one, error);
    if (answer && answer->outcome != MILPC_TIMED_OUT &&
        (answer->outcome != MILPC_SOLVED ||
         !assignment_holds(queue->opened->enumeration, index, answer->x.values))) {
        answer->outcome = MILPC_UNKNOWN;
        answer->reason =
            "there is a counterexample only where rounding may change one of these integers";
    }
    return answer;
}

// A thread's latest graph. Neighbouring assignments often share one, as when a slice is empty.
typedef struct {
    milpc_problem problem;
    bool tried, safe; // over the whole region, which covers every assignment that has it
} LatestGraph;

static bool repeats(const milpc_problem *a, const milpc_problem *b) {
    return !a->execution_refusal && !b->execution_refusal &&
           graphs_are_equal(&a->problem.graph, &b->problem.graph) &&
           graphs_are_equal(&a->executed, &b->executed);
}

static bool is_safe(const AssignmentQueue *queue, LatestGraph *latest) {
    if (!latest->tried) {
        latest->problem.problem.property = queue->opened->problem.property;
        milpc_answer *answer = verify(queue, &latest->problem, &(Error){""});
        latest->tried = true;
        latest->safe = answer && answer->outcome == MILPC_INFEASIBLE;
        milpc_free(answer);
    }
    return latest->safe;
}

// Returns whether it has settled the assignment with no answer of its own.
static bool verify_one(const AssignmentQueue *queue, size_t index, LatestGraph *latest,
                       milpc_answer **answer, Error *error) {
    ApiCall call = {.options = queue->call->options, .job = job_alone(&queue->call->job)};
    milpc_problem one;
    bool opened = assignment_open(&call, queue->opened, index, &one);
    bool repeated = opened && repeats(&one, &latest->problem);
    bool safe = repeated && is_safe(queue, latest);
    if (!opened)
        *error = call.error;
    else if (!safe)
        *answer = verify_cell(queue, index, &one, error);
    problem_release(opened && !repeated ? &latest->problem : &one);
    if (opened && !repeated)
        *latest = (LatestGraph){.problem = one};
    return safe;
}

// Takes the answer over.
static void record(AssignmentQueue *queue, size_t index, milpc_answer *answer, const Error *error) {
    const Enumeration *enumeration = queue->opened->enumeration;
    if (!answer) {
        if (!queue->failed) {
            queue->failure = *error;
            assignment_blame(enumeration, index, &queue->failure);
        }
        queue->failed = true;
        return;
    }
    queue->subproblems += answer->subproblems;
    if (answer->outcome == MILPC_SOLVED && !queue->counterexample) {
        queue->counterexample = answer;
        return;
    }
    if (answer->outcome == MILPC_UNKNOWN && !queue->unknown) {
        queue->unknown = true;
        error_set(&queue->doubt, "%s", answer->reason);
        assignment_blame(enumeration, index, &queue->doubt);
    }
    milpc_free(answer);
}

static void work(void *shared, int thread) {
    AssignmentQueue *queue = shared;
    const Job *job = &queue->call->job;
    LatestGraph latest = {0};
    for (size_t index = 0; !job_expired(job) && take(queue, &index);) {
        Error error;
        milpc_answer *answer = NULL;
        bool safe = verify_one(queue, index, &latest, &answer, &error);
        pthread_mutex_lock(&queue->lock);
        queue->settled[index] = !answer || answer->outcome != MILPC_TIMED_OUT;
        queue->open -= queue->settled[index];
        if (!safe)
            record(queue, index, answer, &error);
        size_t done = queue->count - queue->open;
        pthread_mutex_unlock(&queue->lock);
        if (thread == 0)
            job_report(
                job, (Progress){"enumeration", done, queue->count, .bound = NAN, .incumbent = NAN});
    }
    problem_release(&latest.problem);
}

static bool conclude(AssignmentQueue *queue) {
    ApiCall *call = queue->call;
    if (!queue->counterexample && queue->failed) {
        call->error = queue->failure;
        return false;
    }
    call->result = queue->counterexample;
    milpc_answer *answer = call->result ? call->result : call_result(call, sizeof *answer, NULL);
    TRY(answer);
    answer->method = "enumeration";
    answer->objective = answer->bound = NAN;
    answer->subproblems = queue->subproblems;
    if (queue->counterexample)
        return true;
    answer->outcome = queue->open      ? MILPC_TIMED_OUT
                      : queue->unknown ? MILPC_UNKNOWN
                                       : MILPC_INFEASIBLE;
    if (queue->open)
        answer->reason = arena_format(result_arena(answer),
                                      "%zu of the %zu values of the integer inputs are still open",
                                      queue->open, queue->count);
    else if (queue->unknown)
        answer->reason = arena_format(result_arena(answer), "%s", queue->doubt.message);
    return true;
}

bool enumeration_verify(ApiCall *call, const milpc_problem *opened) {
    if (call->options.method == MILPC_METHOD_MILP)
        return FAIL(&call->error, "%s, and not with --method milp", opened->refusal);
    size_t count = assignment_count(opened->enumeration);
    Arena arena = {0};
    AssignmentQueue queue = {call,
                             opened,
                             PTHREAD_MUTEX_INITIALIZER,
                             count,
                             .open = count,
                             .settled = NEW(&arena, bool, count),
                             .seconds = FIRST_ASSIGNMENT_SECONDS};
    bool ok = arena_ok(&arena, &call->error);
    while (ok && queue.open && !queue.counterexample && !job_expired(&call->job)) {
        queue.next = 0;
        job_share(&call->job, work, &queue);
        queue.seconds *= ASSIGNMENT_SECONDS_GROWTH;
    }
    ok = ok && conclude(&queue);
    arena_free(&arena);
    return ok;
}
