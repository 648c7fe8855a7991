// Reading and checking a proof.
#include "checker/check.h"
#include "api/claim.h"

_Static_assert((int)MILPC_CLAIM_RELATION == (int)CLAIM_RELATION &&
                   (int)MILPC_FAIRNESS == (int)ASK_FAIRNESS,
               "claims have one numbering");

static milpc_indices public_indices(IndexList list, void *result) {
    return (milpc_indices){COPY(result_arena(result), size_t, list.values, list.count), list.count};
}

static bool publish_claim(ApiCall *call, const Claim *claim) {
    const PairRelation *relation = &claim->relation;
    milpc_claim *result = call_result(call, sizeof *result, NULL);
    TRY(result);
    *result = (milpc_claim){(milpc_claim_kind)claim->kind,
                            !claim->covers_execution,
                            claim->bound,
                            arena_format(result_arena(result), "%s", claim->objective),
                            {(milpc_relation_kind)relation->kind, relation->by_class,
                             (milpc_norm)relation->norm, public_indices(relation->inputs, result),
                             public_indices(relation->falling, result),
                             public_indices(relation->outputs, result)}};
    return true;
}

static bool check_part(void *file, size_t index, const Problem *problem, const Job *job,
                       Error *error) {
    return proof_check(file, index + 1, problem, job, error);
}

static bool check_file(ApiCall *call, const milpc_problem *opened, ProofFile *file) {
    Claim *claim = &file->claim;
    if (!claim->covers_execution && !opened->real && !claim_is_of_reals(claim))
        return FAIL(&call->error, "the proof speaks of the real numbers alone, and not of the "
                                  "model's executions; --real accepts that");
    claim->covers_execution &= !opened->real;
    return proof_list_records(file, &call->error) &&
           claim_visit_parts(call, opened, claim, check_part, file);
}

// Only reads the claim, unless there is a problem.
static milpc_status read_proof(const milpc_problem *problem, const char *path,
                               const milpc_options *options, milpc_claim **claim,
                               milpc_error *error) {
    ApiCall call;
    if (!call_begin(&call, options, error))
        return call_end(&call, false, claim);
    ProofFile file;
    bool ok = proof_open(&file, path, &call.error) &&
              (!problem || check_file(&call, problem, &file)) && publish_claim(&call, &file.claim);
    if (!ok)
        error_prefix(&call.error, "%s: ", path);
    proof_close(&file);
    return call_end(&call, ok, claim);
}

milpc_status milpc_read_claim(const char *path, milpc_claim **claim, milpc_error *error) {
    return read_proof(NULL, path, NULL, claim, error);
}

milpc_status milpc_check_proof(const milpc_problem *problem, const char *path,
                               const milpc_options *options, milpc_claim **claim,
                               milpc_error *error) {
    return read_proof(problem, path, options, claim, error);
}
