// One question to the search over trees, and what has been found for it. An objective is a gain, to
// be maximized.
#ifndef MILPC_SEARCH_ENSEMBLE_QUERY_H
#define MILPC_SEARCH_ENSEMBLE_QUERY_H

#include "checker/format.h"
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
} EnsembleQuery;

// One case of the property: a conjunction, on its own box.
typedef struct {
    Space space;
    Box inner;
    const Formula **conjuncts;
    size_t count;
    size_t budget; // of subproblems
    ProofScope scope;
    bool finished;
    double bound; // on the gain, unless it is finished
} EnsembleCase;

static inline bool query_optimizes(const EnsembleQuery *query) {
    return query->problem->sense != SENSE_NONE;
}

static inline bool query_is_over(const EnsembleQuery *query) {
    return query->failed || (query->found && !query_optimizes(query));
}

// Replays the point that has a slab of each input, and keeps it if it is the best so far.
void query_try(EnsembleQuery *query, const EnsembleCase *part, const uint32_t *slabs);
void query_obstruct(EnsembleQuery *query, Obstacle obstacle);

// Where every comparison is a sum over trees. Clears `additive`, and does nothing, where not.
bool search_sums(EnsembleQuery *query, EnsembleCase *part, Arena *arena, bool *additive);
// For any graph that a space takes, and any formula.
bool search_boxes(EnsembleQuery *query, EnsembleCase *part, Arena *arena);

#endif
