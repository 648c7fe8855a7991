// What the library and its worker say to each other. To add a request, give it a kind here and a
// row in worker/main.c, and exchange its data between `request_begin` and `request_end`.
#ifndef MILPC_BACKEND_SOLVER_REQUEST_H
#define MILPC_BACKEND_SOLVER_REQUEST_H

#include "backend/solver/channel.h"
#include "backend/solver/solver.h"

// The worker's first words. Change it with anything in this file.
enum { PROTOCOL_VERSION = 1 };

typedef enum {
    REQUEST_UPDATE,      // an Update and its arrays; no reply
    REQUEST_DELETE_ROWS, // a bool per row; no reply
    REQUEST_LP,          // LpSettings; a Reply
    REQUEST_MILP,        // MilpSettings; a Reply
    // The lower triangle of a Hessian, as a ColumnMatrix; a Reply, whose values may be infeasible.
    REQUEST_QP,
    // The order of a positive semidefinite matrix, then each column's MatrixPlace in it. All rows
    // are equations, and they set the diagonal to 1. A Reply with SOLVE_STOPPED per iteration, then
    // a last one.
    REQUEST_SDP,
    REQUEST_KIND_COUNT
} RequestKind;

// Brings the worker's program up to date: all of the columns, and the rows that are new.
typedef struct {
    bool fresh, maximize;
    double constant;
    size_t column_count, row_count, nonzero_count; // the last two count what is sent
} Update;

typedef struct {
    int32_t row, column; // row ≤ column
} MatrixPlace;

// Then a value per column, and then one per row, if it has them.
typedef struct {
    SolveStatus status;
    bool has_values, has_duals;
    double bound;
    size_t steps;
} Reply;

// Starts the worker if need be, updates its copy of the loaded program if there is one, and
// announces the request. NULL if the worker cannot be started.
Channel *request_begin(Solver *solver, RequestKind kind, const Job *job, Error *error);
// Whether the exchange was whole. If not, the worker crashed or overran the job, and is now gone.
bool request_end(Solver *solver);
// Ends a request that the worker answers with a Reply. Fails only if memory runs out.
bool request_solution(Solver *solver, Solution *solution, Error *error);

#endif
