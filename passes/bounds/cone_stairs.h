// What passes over a cone do at its staircases.
#ifndef MILPC_PASSES_BOUNDS_CONE_STAIRS_H
#define MILPC_PASSES_BOUNDS_CONE_STAIRS_H

#include "passes/bounds/cone.h"

// By lines, it serves for curves too.
void stairs_backward(const Cone *cone, const ConeStep *step, StairRule rule, Lanes *constant);
void stairs_forward(const Cone *cone, const ConeStep *step, StairRule rule);

#endif
