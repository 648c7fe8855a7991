// Proofs of problems that are built in the IR.
#ifndef MILPC_TESTS_HELPERS_PROOFS_H
#define MILPC_TESTS_HELPERS_PROOFS_H

#include "ir/problem.h"
#include "search/answer.h"
#include "support/file.h"
#include "support/job.h"

// Verifies the problem. If it is infeasible, `proof` gets the proof, from malloc.
Outcome write_proof(const Problem *problem, const Job *job, Bytes *proof);
bool proof_is_valid(const Problem *problem, Bytes proof, const Job *job, Error *error);
// The problem, whose objective is ignored, has a proof that the checker accepts.
void assert_refuted(const Problem *problem, int threads);

#endif
