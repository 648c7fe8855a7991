// The inputs' terms of a pass, over the part of a box that lies in the circuit's L1 or L2 ball.
#ifndef MILPC_PASSES_BOUNDS_CONE_BALL_H
#define MILPC_PASSES_BOUNDS_CONE_BALL_H

#include "passes/bounds/cone.h"

// Adds a bound on their least value.
void ball_minimize(const Cone *cone, const Range *box, Lanes *sum);
// Turns the coefficients into a point that about reaches it, a little inside the ball.
void ball_take_minimizer(const Cone *cone, const Range *box);

#endif
