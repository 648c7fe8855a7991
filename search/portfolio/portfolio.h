// The search of goals that share a circuit: attack, bounds of rising cost, then their trees in
// turn.
#ifndef MILPC_SEARCH_PORTFOLIO_PORTFOLIO_H
#define MILPC_SEARCH_PORTFOLIO_PORTFOLIO_H

#include "search/branch/tree.h"
#include "search/record.h"

typedef struct {
    const Circuit *circuit; // with a probe for each thread
    // Wires that every goal keeps from being positive, and that say something of the inputs.
    const Wire *constraints;
    size_t constraint_count;
    const Goal *goals;
    size_t goal_count;
    Record *record;
    bool attack, is_condensed, covers_execution;
} Portfolio;

// What a search leaves undone. Each portfolio adds to it.
typedef struct {
    double bound; // of the parts not ruled out by the cutoff; infinite if there are none
    bool interrupted;
    int effort; // how far down the list of methods it had to go
    const char *method;
    size_t processed;
    size_t open_cases; // that the last portfolio left
    // For reports: the cases that wait for other portfolios, and their bound.
    size_t waiting_cases;
    double waiting_bound;
} Remainder;

// Without `branch`, it stops after the attack and the bounds, as if interrupted.
bool portfolio_search(const Portfolio *portfolio, bool branch, const Job *job, Remainder *remainder,
                      Error *error);

#endif
