#include "support/job.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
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

typedef struct {
    pthread_t handle;
    void (*work)(void *shared, int thread);
    void *shared;
    int index;
} Thread;

static void *start_thread(void *argument) {
    Thread *thread = argument;
    thread->work(thread->shared, thread->index);
    return NULL;
}

void run_on_threads(int threads, void (*work)(void *shared, int thread), void *shared) {
    Thread *others = threads > 1 ? calloc((size_t)threads - 1, sizeof *others) : NULL;
    int started = 0;
    for (; others && started < threads - 1; started++) {
        others[started] = (Thread){.work = work, .shared = shared, .index = started + 1};
        if (pthread_create(&others[started].handle, NULL, start_thread, &others[started]))
            break;
    }
    work(shared, 0);
    for (int i = 0; i < started; i++)
        pthread_join(others[i].handle, NULL);
    free(others);
}
