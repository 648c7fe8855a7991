// The state of a portfolio's search, and the steps that its files share.
#ifndef MILPC_SEARCH_PORTFOLIO_STATE_H
#define MILPC_SEARCH_PORTFOLIO_STATE_H

#include "search/portfolio/portfolio.h"
#include "support/tuning.h"

// The answer names the last of these that it needed.
typedef enum { BY_INTERVALS = 1, BY_CROWN, BY_ALPHA, BY_BRANCHING, BY_LOOSE, BY_ATTACK } Effort;

typedef struct {
    const Portfolio *portfolio;
    const Job *job;
    Error *error;
    Remainder *remainder;
    Arena arena;
    CircuitBounds bounds;
    Sweep sweep;
    Brancher *branchers;
    size_t most_wires;
    Tree *trees; // the open ones come first, least bound first
    size_t open_count;
    Wire *wires; // room for those of all goals, and the constraints
    uint64_t attacks;
    double crown_seconds;
    bool defers_alpha; // on the neurons, until the trees have had a try
    bool branching;
    Circuit condensed;
    Portfolio successor; // has the open goals on that circuit, if there is one
} Search;

void search_note(Search *search, Effort effort);
// Takes the circuit's bounds into the trees. Returns whether there is more to do.
bool search_review(Search *search);
// Branchers take the circuit's ranges as they stand, so they are opened again after a sweep.
bool search_open_branchers(Search *search);
// Puts the open goals' wires into `wires`, and counts them.
size_t search_list_wires(Search *search);
bool search_bound_goals(Search *search, Bounder bounder);
// Bounds the neurons from a stage on, then the goals.
bool search_tighten(Search *search, Bounder bounder, size_t first_stage);
// Runs rounds of gradient steps on all threads; none starts after `until`.
bool search_attack(Search *search, size_t rounds, int steps, double until);
// Runs the trees until they close or the job ends.
bool search_branch(Search *search);

#endif
