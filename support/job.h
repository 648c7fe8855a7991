// What a long computation may spend, and where it reports.
#ifndef MILPC_SUPPORT_JOB_H
#define MILPC_SUPPORT_JOB_H

#include "support/threads.h"

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    const char *phase;
    size_t done, total;      // steps of the phase; `total` is 0 where it is not known
    size_t open;             // subproblems waiting
    double bound, incumbent; // NaN where there is none
    size_t cases;            // of the property, still open; 0 before the search has split it
} Progress;

typedef struct {
    double deadline;      // on `clock_now`; INFINITY for none
    const int *cancelled; // may be NULL; a signal handler or another thread makes it nonzero
    int threads;          // at least 1
    // May be NULL. Called often, and only on the thread that started the job.
    void (*report)(void *listener, const Progress *progress);
    void *listener;
    ThreadPool *pool; // of `threads` threads; may be NULL if that is 1
} Job;

// Seconds on a monotonic clock.
double clock_now(void);
bool job_expired(const Job *job);
void job_report(const Job *job, Progress progress);
// The same job, ending after `seconds` at the latest.
Job job_slice(const Job *job, double seconds);
// The job for a task that runs on one of its threads: it has no others, and does not report.
Job job_alone(const Job *job);
// Runs `work` on all of the job's threads, and waits.
void job_share(const Job *job, SharedWork *work, void *shared);

#endif
