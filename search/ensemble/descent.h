// Depth-first branch and bound on a field, for the points at which every row reaches its floor.
#ifndef MILPC_SEARCH_ENSEMBLE_DESCENT_H
#define MILPC_SEARCH_ENSEMBLE_DESCENT_H

#include "search/ensemble/proof.h"
#include "search/ensemble/tree_field.h"
#include "support/job.h"

typedef struct {
    double *floors;           // per row
    const double *tolerances; // per row: what sums of its weights may round
    // Hears of each point that is found within those tolerances, by its cells' origins. It is not
    // offered again on purpose, so this raises a floor past it, or returns false to end the search.
    bool (*offer)(void *listener, const uint32_t *cells, const double *values);
    void *listener;
    size_t budget;       // of subproblems
    DescentProof *proof; // may be NULL

    size_t subproblems;
    bool finished; // no point is left that was not offered, or dominated by one that was
    bool stopped;  // by the listener
    double bound;  // unless it has finished, on the first row at those points
} Descent;

// The root's multipliers are positive, and say how the rows compare in size.
bool descend(Descent *descent, TreeField *root, const Job *job, Error *error);

#endif
