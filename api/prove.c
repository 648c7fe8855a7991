// Answers a question with a proof. A network is verified by the search that writes one. Anything
// else is answered first, by the usual search, and what that claims is then proven.
#include "search/prove.h"
#include "api/claim.h"
#include "api/solve.h"
#include "checker/reader.h"
#include "ir/operator.h"
#include "support/decimal.h"
#include "support/file.h"
#include "support/tuning.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    ApiCall *call;
    const Question *question;
    Claim claim;
    bool answers; // a verdict of the search is the call's
    ProofLog log;
    atomic_bool lacks_proof; // and not just a place to write it
    atomic_bool timed_out;
} ProofRun;

static bool prove_part(void *context, size_t index, const Problem *problem, const Job *job,
                       Error *error) {
    ProofRun *run = context;
    SearchSettings settings = {.attack = run->answers && run->call->options.attack};
    Answer found = {0};
    bool ok = search_prove(problem, &run->log, index, &settings, job, &found, error);
    if (ok && run->answers && found.outcome != OUTCOME_UNKNOWN)
        ok = question_publish(run->call, run->question, &problem->graph, &found);
    free(found.values);
    TRY(ok);
    run->timed_out |= found.outcome == OUTCOME_TIMED_OUT;
    return found.outcome == OUTCOME_INFEASIBLE ||
           FAIL(error, "%s",
                found.outcome == OUTCOME_UNKNOWN ? found.reason : "a point meets the property");
}

static bool fill_proof(FILE *stream, const void *content, Error *error) {
    ProofRun *run = (ProofRun *)content;
    const milpc_problem *opened = run->question->opened;
    (void)setvbuf(stream, run->log.buffer, _IOFBF, sizeof run->log.buffer);
    proof_begin(&run->log, stream, &run->claim, claim_count_parts(opened, &run->claim));
    run->lacks_proof = !claim_visit_parts(run->call, opened, &run->claim, prove_part, run);
    return !run->lacks_proof && proof_end(&run->log, error);
}

// Fails only if the file cannot be written.
static bool try_proof(ProofRun *run) {
    run->lacks_proof = run->timed_out = false;
    bool written = file_write(run->call->options.proof, fill_proof, run, &run->call->error);
    if (written)
        ((milpc_answer *)run->call->result)->has_proof = true;
    return written || run->lacks_proof;
}

static bool remove_earlier_proof(const char *path, Error *error) {
    if (!file_is_regular(path))
        return true;
    ProofFile file;
    char target[PATH_MAX];
    bool is_proof = proof_open(&file, path, &(Error){""});
    proof_close(&file);
    return !is_proof || (realpath(path, target) && unlink(target) == 0) ||
           FAIL(error, "%s: %s", path, strerror(errno));
}

// Trees and jumps have better ways to find points than a proof's search, and so has a very large
// network.
static bool proves_at_once(const Question *question) {
    const Graph *graph = &question->opened->problem.graph;
    return question->kind == QUESTION_VERIFY && !question->opened->enumeration &&
           !question->opened->first_outputs && !graph_find(graph, OP_ENSEMBLE) &&
           !graph_jumps(graph) && graph_products(graph) < VERY_LARGE_NETWORK;
}

// Returns false if the answer claims nothing.
static bool find_claim(const Question *question, const milpc_answer *answer, Claim *claim) {
    bool none = answer->outcome == MILPC_INFEASIBLE;
    if (question->kind == QUESTION_RADIUS) {
        claim->kind = question->norm == MILPC_NORM_1 ? CLAIM_RADIUS_ONE : CLAIM_RADIUS_INF;
        claim->bound = none ? DBL_MAX : answer->bound;
        return claim->bound > 0;
    }
    if (question->kind == QUESTION_VERIFY)
        return none;
    if (question->kind == QUESTION_RELATE) {
        claim->kind = CLAIM_RELATION;
        claim->relation = *question->relation;
        claim->covers_execution &= !claim_is_of_reals(claim);
        claim->bound = claim->relation.by_class ? 0 : answer->bound;
        return claim->relation.by_class ? none : isfinite(claim->bound);
    }
    bool maximizes = question->objective->sense == MILPC_MAXIMIZE;
    double beyond_all = maximizes ? -DBL_MAX : DBL_MAX;
    *claim =
        (Claim){maximizes ? CLAIM_MAXIMUM : CLAIM_MINIMUM, false, none ? beyond_all : answer->bound,
                .objective = question->objective->expression};
    return isfinite(claim->bound);
}

// The search has closed in on the last bound that its own rounding errors allow. An optimum's bound
// stays, since its gap is promised.
static bool retreat(ProofRun *run, milpc_answer *answer) {
    double safer = run->claim.kind == CLAIM_MAXIMUM || run->claim.kind == CLAIM_RELATION ? 1 : -1;
    for (int tries = 0; run->lacks_proof && !run->timed_out && tries < BOUND_RETREATS; tries++) {
        run->claim.bound =
            answer->bound + safer * fabs(answer->bound) * FIRST_BOUND_RETREAT * pow(10, tries);
        TRY(try_proof(run));
    }
    if (answer->has_proof)
        answer->bound = run->claim.bound;
    return true;
}

static bool prove_answer(ProofRun *run, milpc_answer *answer) {
    ApiCall *call = run->call;
    bool of_radius = run->question->kind == QUESTION_RADIUS;
    bool retreats =
        run->question->kind == QUESTION_RELATE
            ? isnan(run->question->limit) && answer->bound > 0
            : answer->outcome != MILPC_INFEASIBLE && (of_radius || answer->outcome != MILPC_SOLVED);
    TRY(try_proof(run) && (!retreats || retreat(run, answer)));
    if (answer->has_proof)
        return true;
    if (of_radius && retreats && answer->bound < LEAST_PROVEN_RADIUS) {
        answer->bound = 0;
        return true;
    }
    if (!run->timed_out && !job_expired(&call->job)) {
        error_prefix(&call->error, "the search finds %s%s, but cannot write a proof of it: ",
                     answer->outcome == MILPC_INFEASIBLE ? "that no input meets the property"
                                                         : "the bound ",
                     answer->outcome == MILPC_INFEASIBLE ? "" : number_text(answer->bound).text);
        return false;
    }
    answer->outcome = MILPC_TIMED_OUT;
    answer->reason = "the search had an answer, but its proof was not finished in time";
    return true;
}

bool question_prove(ApiCall *call, const Question *question) {
    if (call->options.method == MILPC_METHOD_MILP)
        return FAIL(&call->error, "--method milp rests on CBC's tolerances, so it has no --proof");
    TRY(remove_earlier_proof(call->options.proof, &call->error));
    bool runs = !question->opened->real && question->kind != QUESTION_OPTIMIZE;
    ProofRun run = {
        call, question, {CLAIM_UNSAT, runs, .objective = ""}, .answers = proves_at_once(question)};
    TRY(!run.answers || try_proof(&run));
    if (call->result)
        return true;

    double deadline = call->job.deadline;
    if (question->kind != QUESTION_VERIFY)
        call->job = job_slice(&call->job, FINDING_SHARE * call->options.timeout);
    Error failure = call->error;
    bool ok = question_answer(call, question);
    call->job.deadline = deadline;
    run.claim.restatement = call->restatement;
    if (!ok || !find_claim(question, call->result, &run.claim))
        return ok;
    if (run.answers)
        return FAIL(
            &call->error,
            "the search finds that no input meets the property, but cannot write a proof of it: %s",
            failure.message);
    return prove_answer(&run, call->result);
}
