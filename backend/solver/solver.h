// Clp and CBC, in a worker process that starts on first need. One thread at a time uses a Solver.
//
// The solver follows a Program that the caller owns. Between solves the caller may change its
// column bounds, integrality and objective, and append rows, all in place. The next solve sends
// what is new and starts from the last basis. After any other change, load it again.
#ifndef MILPC_BACKEND_SOLVER_SOLVER_H
#define MILPC_BACKEND_SOLVER_SOLVER_H

#include "backend/program.h"
#include "support/job.h"

typedef struct Solver Solver;

typedef enum {
    SOLVE_FAILED,  // the solver gave up or crashed; the next solve starts it afresh
    SOLVE_STOPPED, // by the job, by a limit, or by big-Ms too large for CBC to prove anything
    SOLVE_OPTIMAL,
    SOLVE_INFEASIBLE, // or, with a cutoff, nothing is better
    SOLVE_UNBOUNDED,
} SolveStatus;

// Values are in the program's own units and sense. The arrays last until the next solve.
typedef struct {
    SolveStatus status;
    const double *values; // per column; NULL without a feasible point
    double objective;     // at `values`; NaN without them
    // No point is better; infinite where nothing is known. After `solver_solve_lp` it is proven
    // (see proof.h) whatever the status, and is the opposite infinity just when a ray has proven
    // the program infeasible. After `solver_solve_milp` it rests on CBC's tolerances.
    double bound;
    // Per row, from `solver_solve_lp` alone; may be NULL. The reduced costs are cost − Aᵀ·duals.
    // With SOLVE_INFEASIBLE they are the ray.
    const double *duals;
    size_t steps; // simplex iterations, or branch-and-bound nodes
} Solution;

typedef struct {
    bool primal; // the better method after a change of objective alone
} LpSettings;

typedef struct {
    bool has_cutoff; // look only for points better than `cutoff`
    double cutoff;
    double gap;       // absolute or relative
    bool first_point; // stop at the first feasible point, with SOLVE_STOPPED unless it is optimal
} MilpSettings;

// NULL if out of memory.
Solver *solver_new(void);
// Ends the worker and waits for it. Accepts NULL.
void solver_free(Solver *solver);

// Borrows `program` until the next load.
void solver_load(Solver *solver, Program *program);
// Deletes rows from the loaded program and keeps the basis. `doomed` has an entry per row.
void solver_delete_rows(Solver *solver, const bool *doomed);

// Both return within a fraction of a second of the job's end, with the best that they have. They
// fail only if the worker cannot be started or memory runs out.
// Ignores integrality.
bool solver_solve_lp(Solver *solver, LpSettings settings, const Job *job, Solution *solution,
                     Error *error);
bool solver_solve_milp(Solver *solver, MilpSettings settings, const Job *job, Solution *solution,
                       Error *error);

#endif
