#include "support/job.h"

#include <math.h>
#include <time.h>

double clock_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

bool job_expired(const Job *job) {
    return (job->cancelled && __atomic_load_n(job->cancelled, __ATOMIC_RELAXED)) ||
           clock_now() >= job->deadline;
}

void job_report(const Job *job, Progress progress) {
    if (job->report)
        job->report(job->listener, &progress);
}

Job job_slice(const Job *job, double seconds) {
    Job slice = *job;
    slice.deadline = fmin(job->deadline, clock_now() + seconds);
    return slice;
}

Job job_alone(const Job *job) {
    return (Job){.deadline = job->deadline, .cancelled = job->cancelled, .threads = 1};
}

void job_share(const Job *job, SharedWork *work, void *shared) {
    if (job->threads > 1)
        thread_pool_run(job->pool, work, shared);
    else
        work(shared, 0);
}
