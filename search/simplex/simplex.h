// A dense dual simplex for the small programs at the bottom of the search, where a solve takes a
// few microseconds and a message to Clp would cost more than that. It only guides: what counts is
// `simplex_proven_bound`, which trusts nothing in the tableau.
//
//     minimize cost·z  subject to  bounds on each z_j and on each row of matrix·z, all finite
#ifndef MILPC_SEARCH_SIMPLEX_SIMPLEX_H
#define MILPC_SEARCH_SIMPLEX_SIMPLEX_H

#include "passes/bounds/circuit.h"
#include "support/job.h"

typedef enum {
    SIMPLEX_OPTIMAL,
    SIMPLEX_CUT_OFF,
    SIMPLEX_INFEASIBLE,
    SIMPLEX_STALLED
} SimplexStatus;

typedef struct {
    double ratio, reach;
    uint32_t column;
} Breakpoint;

// Variables are the columns, then the rows.
typedef struct {
    size_t rows, columns, stride;
    // The caller fills these. Bounds may change between solves.
    double *matrix, *cost;
    Range *bounds;

    double *values; // per variable, after a solve
    double *duals;  // per row, after a solve; a ray if it was infeasible
    double objective;
    SimplexStatus status;
    size_t work; // tableau entries updated, ever

    double *scale;   // per variable; the tableau holds value / scale
    double *tableau; // basic = tableau·nonbasic, with the reduced costs as a last row
    double cost_scale;
    uint32_t *basic, *nonbasic;
    double *resting, *side; // per nonbasic: its value, and 1 at the lower bound or −1 at the upper
    double *activity, *norm; // per tableau row
    double *row;             // scratch
    Breakpoint *breakpoints;
    char *memory;
    size_t capacity;
} Simplex;

// Makes a zeroed program of this size, reusing memory. A zeroed Simplex is ready for it.
bool simplex_resize(Simplex *simplex, size_t rows, size_t columns, Error *error);
// Starts from the basis of all rows. Call it once the matrix, bounds and cost are filled.
void simplex_start(Simplex *simplex);
// Takes up a changed cost, keeping the basis.
void simplex_reprice(Simplex *simplex);
// Stops early once the objective passes `cutoff`.
SimplexStatus simplex_solve(Simplex *simplex, double cutoff, const Job *job);
// A true lower bound from the last solve's duals (Neumaier and Shcherbina); infinite if its ray
// proves that there is no point.
double simplex_proven_bound(Simplex *simplex);
void simplex_free(Simplex *simplex);

static inline double *simplex_row(const Simplex *simplex, size_t row) {
    return simplex->matrix + row * simplex->stride;
}

#endif
