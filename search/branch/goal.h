// What a branch-and-bound tree looks for.
#ifndef MILPC_SEARCH_BRANCH_GOAL_H
#define MILPC_SEARCH_BRANCH_GOAL_H

#include "passes/bounds/cone.h"
#include "passes/bounds/facets.h"
#include "search/answer.h"

#include <stdatomic.h>

// The best point so far, shared by all threads and trees.
typedef struct Incumbent {
    // A subproblem is closed once its bound passes this. It only falls.
    _Atomic double cutoff;
    // Hears of a point, a value per input wire, that seems to beat the cutoff. Any thread calls it.
    void (*offer)(struct Incumbent *incumbent, const double *point, double value);
    // May be NULL. Any thread calls it.
    void (*obstruct)(struct Incumbent *incumbent, Obstacle obstacle);
} Incumbent;

// Minimize the greatest of the first `margin_count` wires, while the others are not positive.
// An optimization has one margin, its objective. A verification has the cutoff zero.
typedef struct {
    const Wire *wires;
    size_t count, margin_count;
    Incumbent *incumbent;
    size_t case_number; // of a property
    bool claims_bounds; // the cutoff may fall, so a proof needs the bounds of open subproblems too
    Facets *facets;     // for β-CROWN; may be NULL
} Goal;

// A point that matters leaves wire `index` no higher than this.
static inline double goal_limit(const Goal *goal, size_t index) {
    return index < goal->margin_count ? goal->incumbent->cutoff : 0;
}

// The greatest margin, given a value for each of the goal's wires; infinite if a constraint fails.
double goal_value(const Goal *goal, const double *values);
// Makes the cone of the goal's wires, and notes their slots.
void goal_cone(const Goal *goal, Cone *cone, const Range *ranges, Slot *slots);
// Offers the best lane of an evaluated cone, if it is good enough. `scratch` has room for a value
// per input and per wire of the goal.
void goal_try_lanes(const Goal *goal, const Cone *cone, const Slot *slots, const Range *box,
                    double *scratch);
// Sets a point to the centre of a box, or as near as discrete inputs get.
void box_center(const Circuit *circuit, const Range *box, double *point);

#endif
