// Raises a relaxation's bounds by signed steps on its tangent points, tilts and lower slopes, and
// on the multipliers of its restrictions. Any values give a valid bound.
#ifndef MILPC_PASSES_BOUNDS_SMOOTH_TUNING_H
#define MILPC_PASSES_BOUNDS_SMOOTH_TUNING_H

#include "passes/bounds/ascent.h"
#include "passes/bounds/smooth/relaxation.h"

typedef struct {
    Lanes least;  // of the Lagrangian
    Lanes weight; // the sum of the margins' multipliers
    Lanes error;  // what rounding took from `least`
} Lagrangian;

// One backward pass, for the restrictions of each lane under their multipliers.
Lagrangian lagrangian_of(const LaneRelaxation *relaxation);
// What that says of a lane's greatest margin: infinite if no point meets the restrictions.
double lagrangian_bound(const Lagrangian *lagrangian, int lane);
// After that pass, takes a step of `rate` in the lanes that are `open`.
void tuning_step(LaneRelaxation *relaxation, const Lagrangian *lagrangian, const bool *open,
                 float rate);
float schedule_rate(Schedule schedule, int step);

// Bounds up to WIRES_PER_PASS wires of the circuit.
void tuning_bound(LaneRelaxation *relaxation, const Wire *wires, size_t count, Schedule schedule,
                  const Job *job, Range *found);

#endif
