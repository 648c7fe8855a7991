// Starting and ending the worker process.
#ifndef MILPC_BACKEND_SOLVER_PROCESS_H
#define MILPC_BACKEND_SOLVER_PROCESS_H

#include "backend/solver/channel.h"
#include "support/error.h"

// Leaves `channel` open to a new worker, or broken if the job ended before it was ready.
bool worker_start(Channel *channel, const Job *job, Error *error);
// Kills the worker, if there is one, waits for it and zeroes `channel`.
void worker_end(Channel *channel);

#endif
