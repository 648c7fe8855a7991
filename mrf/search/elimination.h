// The proven optimum without a solver. Rounds of growing effort each pass messages and prune,
// eliminate by mini-buckets as large as they can afford, and search what that leaves open.
#ifndef MILPC_MRF_SEARCH_ELIMINATION_H
#define MILPC_MRF_SEARCH_ELIMINATION_H

#include "mrf/elimination/ordering.h"
#include "mrf/elimination/ticks.h"
#include "mrf/search/state.h"

typedef struct {
    MapSearch *search;
    Field field; // the search's, in ticks
    TickScale scale;
    double limit;  // labellings of so many ticks are of no interest
    double bound;  // no labelling has fewer ticks
    double effort; // of the next round, in entries of tables
    Arena arena;
    Ordering ordering, trial;
    uint64_t seed;
    int vain_annealings; // in a row
    bool ordered;        // `ordering` was found for the field as it is
    bool settled;        // the labelling of fewest ticks has been found
} Elimination;

// The caller ends it even on failure.
bool elimination_begin(MapSearch *search, Elimination *work, Error *error);
bool elimination_round(Elimination *work, Error *error);
// It may be over with the gap still open, where huge costs made the ticks too coarse.
bool elimination_is_over(const Elimination *work);
void elimination_end(Elimination *work);

#endif
