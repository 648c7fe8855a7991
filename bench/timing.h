// Timings that alternate, so that a busy machine slows each alike. A figure is their median.
#ifndef MILPC_BENCH_TIMING_H
#define MILPC_BENCH_TIMING_H

#include "support/job.h"

#include <stdlib.h>

enum { FEWEST_REPEATS = 5, MOST_REPEATS = 201 };

static inline bool repeats_again(int done, double until) {
    return done < FEWEST_REPEATS || (done < MOST_REPEATS && clock_now() < until);
}

static inline int compare_seconds(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static inline double median(double *seconds, int count) {
    qsort(seconds, (size_t)count, sizeof *seconds, compare_seconds);
    return seconds[count / 2];
}

#endif
