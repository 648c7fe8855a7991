// Bounds that hold whatever a solver's tolerances were (Neumaier and Shcherbina).
#ifndef MILPC_BACKEND_SOLVER_PROOF_H
#define MILPC_BACKEND_SOLVER_PROOF_H

#include "backend/program.h"

// A bound on the objective over the program's linear relaxation, from any multipliers, one per
// row: a lower bound, or an upper one if it maximizes. Infinite if they prove nothing, as when a
// column that is in use has an infinite bound. `scratch` has room for a value per column.
double proven_bound(const Program *program, const double *duals, double *scratch);
// Whether these multipliers combine the rows into one that no point within the bounds meets.
bool proves_infeasible(const Program *program, const double *ray, double *scratch);

#endif
