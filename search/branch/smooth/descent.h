// Local descent on a cone with smooth units, sixteen points at a time: projected gradient steps,
// each followed by Polyak's steps back onto the constraints.
#ifndef MILPC_SEARCH_BRANCH_SMOOTH_DESCENT_H
#define MILPC_SEARCH_BRANCH_SMOOTH_DESCENT_H

#include "search/branch/brancher.h"

// It uses the brancher's relaxation for its values, and overwrites the lines.
typedef struct {
    Brancher *brancher;
    const Goal *goals[LANES];
    const Slot *slots[LANES]; // of those goals' wires
    int lanes;
    // Of the points as last evaluated.
    double value[LANES];  // infinite where a constraint fails
    Slot steepest[LANES]; // the constraint that fails worst, or else the greatest margin
} LocalSearch;

// The points are the relaxation's values at the inputs. Discrete ones move to their nearest values.
void descent_evaluate(LocalSearch *search);
// Offers the best point, if it beats the cutoff. Returns its value.
double descent_offer(const LocalSearch *search);
// Starts from evaluated points, by steps of a share of the region. Check the arena afterwards.
double descent_run(LocalSearch *search, int steps, double first_share, Arena *arena);

#endif
