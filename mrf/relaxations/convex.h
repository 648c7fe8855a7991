// The relaxations of a field that are solved in one piece: QP-RL, which has the value of SOCP-MS,
// and SDP-L. Each is a Program with more said about its columns.
#ifndef MILPC_MRF_RELAXATIONS_CONVEX_H
#define MILPC_MRF_RELAXATIONS_CONVEX_H

#include "backend/solver/solver.h"
#include "mrf/field.h"

// CSDP's time grows as the cube of each.
enum { MAX_SDP_NODES = 2000, MAX_SDP_CONSTRAINTS = 6000 };

typedef struct {
    double bound;     // proven; INFINITY if infeasible, −INFINITY if nothing is known
    double objective; // at a point that the solver takes for feasible; NaN without one
} ConvexResult;

// The field has no forbidden label. `y` has a weight per node, and is overwritten if there is a
// point. The solver is left with no program.
bool solve_quadratic(const Field *field, Solver *solver, const Job *job, double *y,
                     ConvexResult *result, Error *error);
// Likewise, on a folded field. Refuses one that is past the limits.
bool solve_semidefinite(const Field *field, Solver *solver, const Job *job, double *y,
                        ConvexResult *result, Error *error);
bool semidefinite_admits(const Field *field, Error *error);

#endif
