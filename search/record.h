// The best point of a search that has passed its replay.
#ifndef MILPC_SEARCH_RECORD_H
#define MILPC_SEARCH_RECORD_H

#include "ir/box.h"
#include "passes/bounds/translate.h"
#include "search/branch/goal.h"
#include "search/spread.h"

#include <pthread.h>

typedef struct {
    Incumbent incumbent;
    const Problem *problem;
    double gap;
    Spread spread;
    bool stops_at_obstacle; // no proof can get past one, so the search ends there
    bool obstructed;
    Obstacle obstacle; // the one with the least margin
    // Where offered points come from; set before any is.
    const Translation *translation;
    const Box *box; // an inner one

    pthread_mutex_t lock;
    double *x, *trial, *values; // from malloc
    bool found, failed;
    double objective; // as a minimization
    Error error;
} Record;

// The caller sets the gap, the spread and what an obstacle does.
bool record_open(Record *record, const Problem *problem, Error *error);
// Gives up the best point's values, or NULL.
double *record_close(Record *record);

#endif
