// One question to the search over trees, and what has been found for it. An objective is a gain, to
// be maximized.
#ifndef MILPC_SEARCH_ENSEMBLE_QUEST_H
#define MILPC_SEARCH_ENSEMBLE_QUEST_H

#include "search/ensemble/space.h"
#include "search/search.h"
#include "search/spread.h"

typedef struct {
    const Problem *problem;
    const SearchSettings *settings;
    const Job *job;
    Error *error;
    Spread spread;
    double *x, *trial;
    double *values; // of the best point, if one is `found`
    bool found, failed;
    double gain, wanted; // of that point, and what another must reach to matter
    double conceded;     // bounds the gain where the search has given up
    bool obstructed;     // a verification has given up at `obstacle`
    Obstacle obstacle;
    size_t subproblems;
} Quest;

// One case of the property: a conjunction, on its own box.
typedef struct {
    Space space;
    Box inner;
    const Formula **conjuncts;
    size_t count;
    size_t budget; // of subproblems
    bool finished;
    double bound; // on the gain, unless it is finished
} Errand;

static inline bool quest_optimizes(const Quest *quest) {
    return quest->problem->sense != SENSE_NONE;
}

static inline bool quest_is_over(const Quest *quest) {
    return quest->failed || (quest->found && !quest_optimizes(quest));
}

// Replays the point that has a slab of each input, and keeps it if it is the best so far.
void quest_try(Quest *quest, const Errand *errand, const uint32_t *slabs);
void quest_obstruct(Quest *quest, Obstacle obstacle);

// Where every comparison is a sum over trees. Clears `additive`, and does nothing, where not.
bool search_sums(Quest *quest, Errand *errand, Arena *arena, bool *additive);
// For any graph that a space takes, and any formula.
bool search_boxes(Quest *quest, Errand *errand, Arena *arena);

#endif
