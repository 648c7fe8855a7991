// What a long computation may spend, and where it reports.
#ifndef MILPC_SUPPORT_JOB_H
#define MILPC_SUPPORT_JOB_H

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    const char *phase;
    size_t done, total;      // steps of the phase; `total` is 0 where it is not known
    size_t open;             // subproblems waiting
    double bound, incumbent; // NaN where there is none
} Progress;

typedef struct {
    double deadline;      // on `clock_now`; INFINITY for none
    const int *cancelled; // may be NULL; a signal handler or another thread makes it nonzero
    int threads;          // at least 1
    // May be NULL. Called often, and only on the thread that started the job.
    void (*report)(void *listener, const Progress *progress);
    void *listener;
} Job;

// Seconds on a monotonic clock.
double clock_now(void);
bool job_expired(const Job *job);
void job_report(const Job *job, Progress progress);
// The same job, ending after `seconds` at the latest.
Job job_slice(const Job *job, double seconds);
// Runs `work` on up to `threads` threads and waits. Thread 0 is the caller's own, and the only one
// that is sure to run, so `work` must draw its tasks from a shared supply.
void run_on_threads(int threads, void (*work)(void *shared, int thread), void *shared);

#endif
