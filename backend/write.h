// MPS and LP files that cbc, glpsol, HiGHS and SCIP read alike, with numbers that read back
// exactly.
#ifndef MILPC_BACKEND_WRITE_H
#define MILPC_BACKEND_WRITE_H

#include "backend/program.h"
#include "support/job.h"

// Refuses a path that ends in neither .mps nor .lp, so that a caller can do so before any work.
bool program_check_path(const char *path, Error *error);
// Writes free MPS or LP, by the extension. A maximum goes into MPS negated. The file appears whole
// or not at all; it fails if the job expires.
bool program_write(const Program *program, const char *path, const Job *job, Error *error);

#endif
