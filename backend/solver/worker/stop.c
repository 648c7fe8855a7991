// Ending a solve early, with the best that it has, when the library sends STOP_SIGNAL.
#include "backend/solver/worker/worker.h"

#include <Clp_C_Interface.h>
#include <stdatomic.h>
#include <sys/time.h>
#include <time.h>

enum { CLOCK_LEAP_SECONDS = 100000000 };

static atomic_bool requested;
static void *_Atomic running_lp;

static void on_stop(int signal) {
    (void)signal;
    requested = true;
    void *lp = running_lp;
    if (lp) // one store, as in Clp's own handler
        Clp_setMaximumIterations(lp, 0);
}

// CBC has no call that stops it, only a time limit. So this is the clock that it reads, and a
// request makes it leap past that limit.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
__attribute__((visibility("default"))) int gettimeofday(struct timeval *restrict now,
                                                        void *restrict zone) {
    (void)zone;
    struct timespec precise;
    clock_gettime(CLOCK_MONOTONIC, &precise);
    now->tv_sec = precise.tv_sec + (requested ? CLOCK_LEAP_SECONDS : 0);
    now->tv_usec = precise.tv_nsec / 1000;
    return 0;
}

bool stop_requested(void) {
    return requested;
}

void stop_applies_to(void *lp) {
    running_lp = lp;
}

void stop_reset(void) {
    requested = false;
}

void stop_install(void) {
    struct sigaction action = {.sa_handler = on_stop, .sa_flags = SA_RESTART};
    sigaction(STOP_SIGNAL, &action, NULL);
    sigaddset(&action.sa_mask, STOP_SIGNAL);
    pthread_sigmask(SIG_UNBLOCK, &action.sa_mask, NULL);
}
