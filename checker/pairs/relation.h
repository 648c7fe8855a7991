// Questions about two models, or two points of one, as problems that have no point if they hold.
#ifndef MILPC_CHECKER_PAIRS_RELATION_H
#define MILPC_CHECKER_PAIRS_RELATION_H

#include "checker/format.h"
#include "checker/pairs/copy.h"
#include "ir/problem.h"

// A model in its region, over the reals or with its executions.
typedef struct {
    const Graph *graph;
    const Graph *other;    // of a comparison
    const Formula *region; // what it says of outputs is left out
    const InputBall *ball;
} Subject;

// Per input, in `arena`: 0 if both points have one value, −1 if it is to fall, and else 1.
bool relation_moves(const PairRelation *relation, const Graph *graph, Arena *arena,
                    signed char **moves, Error *error);

// Both make a problem that borrows from the subject. Free its graph, even after a failure.

// Two copies, on which the relation fails or goes past the limit.  That is on a difference,
// whatever the relation. Its inputs are the first point, and then those of the second that move.
// Its outputs are those of each copy in turn.
bool relation_by_copies(const Subject *subject, const PairRelation *relation, double limit,
                        Problem *problem, Error *error);
// For monotonicity and Lipschitz constants: see slopes.h.
bool relation_by_slopes(const Subject *subject, const PairRelation *relation, double limit,
                        Problem *problem, bool *exists, Error *error);

#endif
