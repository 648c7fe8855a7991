// The costly ways for a sweep to bound a wire. Close each one even if opening it failed.
#ifndef MILPC_SEARCH_TIGHTEN_BOUNDERS_H
#define MILPC_SEARCH_TIGHTEN_BOUNDERS_H

#include "passes/bounds/sweep.h"

// Solves the triangle relaxation on Clp, and proves each bound from the duals.
bool lp_bounder_open(Bounder *bounder, const Sweep *sweep, Error *error);
void lp_bounder_close(Bounder *bounder, const Sweep *sweep);

typedef struct {
    size_t passes; // each bound takes about as long as this many passes from it, in one lane
    // A wire that will be minimized, if `direction` is positive, or maximized, if it is negative.
    Wire objective;
    double direction;
} BranchingEffort;

// Minimizes the wire and its negative by branch and bound.
bool branching_bounder_open(Bounder *bounder, const Sweep *sweep, BranchingEffort effort,
                            Error *error);
void branching_bounder_close(Bounder *bounder, const Sweep *sweep);

#endif
