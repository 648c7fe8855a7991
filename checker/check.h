// Checks a proof, step by step, with no search.
#ifndef MILPC_CHECKER_CHECK_H
#define MILPC_CHECKER_CHECK_H

#include "checker/reader.h"
#include "ir/problem.h"
#include "support/job.h"

// Succeeds only if the proof from the scope `root` shows that no point meets the problem's
// property. The file's records have been listed.
bool proof_check(const ProofFile *file, ProofScope root, const Problem *problem, const Job *job,
                 Error *error);

#endif
