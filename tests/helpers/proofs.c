#include "helpers/proofs.h"

#include "checker/check.h"
#include "helpers/networks.h"
#include "helpers/suite.h"
#include "search/prove.h"

#include <stdlib.h>

Outcome write_proof(const Problem *problem, const Job *job, Bytes *proof) {
    Error error = {""};
    ProofLog log;
    Answer answer;
    FILE *stream = open_memstream(&proof->data, &proof->size);
    proof_begin(&log, stream,
                &(Claim){CLAIM_UNSAT, graph_covers_execution(&problem->graph), .objective = ""}, 1);
    ASSERT_OK(search_prove(problem, &log, 0, &(SearchSettings){0}, job, &answer, &error) &&
                  proof_end(&log, &error),
              error);
    ck_assert_int_eq(fclose(stream), 0);
    free(answer.values);
    return answer.outcome;
}

bool proof_is_valid(const Problem *problem, Bytes proof, const Job *job, Error *error) {
    ProofFile file;
    bool valid = proof_open_bytes(&file, (const uint8_t *)proof.data, proof.size, error) &&
                 proof_list_records(&file, error) && proof_check(&file, 1, problem, job, error);
    proof_close(&file);
    return valid;
}

void assert_refuted(const Problem *problem, int threads) {
    Problem stated = {problem->graph, .property = problem->property};
    Job job = unlimited_job(threads);
    Error error = {""};
    Bytes proof;
    ck_assert_int_eq(write_proof(&stated, &job, &proof), OUTCOME_INFEASIBLE);
    ASSERT_OK(proof_is_valid(&stated, proof, &job, &error), error);
    free(proof.data);
}
