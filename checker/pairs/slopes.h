// Questions about two points of one network, asked of its slopes at one. Between two points of a
// box the network changes by a mean of its slopes, so no point is left only if no pair was.
#ifndef MILPC_CHECKER_PAIRS_SLOPES_H
#define MILPC_CHECKER_PAIRS_SLOPES_H

#include "ir/box.h"
#include "ir/problem.h"

typedef struct {
    const Graph *graph; // its outputs are those that matter, and it has no hidden variables
    const Box *box;
    const Formula *region; // of inputs; its parts that mention none that moves are kept
    const signed char
        *moves;   // per input: 0 if both points have one value, else the sign of its move
    double limit; // that a slope must pass
} SlopeQuestion;

// Both make a problem whose inputs are the graph's. Free its graph, even after a failure. They
// clear `exists` if a jump lies on the way.

// Its points are those at which a move makes one of the sums of outputs fall. For trees that is
// the step across the next threshold.
bool slopes_falling(const SlopeQuestion *question, const Expression *sums, size_t count,
                    Problem *problem, bool *exists, Error *error);
// Its points are those at which an output changes by more than the limit times the length of a
// move. Its first hidden variables are the gradient, output by output, in the inputs that move.
bool slopes_steeper(const SlopeQuestion *question, Norm norm, Problem *problem, bool *exists,
                    Error *error);

#endif
