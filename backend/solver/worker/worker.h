// The worker process: its state, and the functions that serve its requests.
#ifndef MILPC_BACKEND_SOLVER_WORKER_WORKER_H
#define MILPC_BACKEND_SOLVER_WORKER_WORKER_H

#include "backend/solver/request.h"

typedef struct {
    Channel channel;
    // The library's program as a minimization without its constant, scaled by powers of two. There,
    // column j is column_scale[j] times ours, row i is row_scale[i] times ours, and the objective
    // is objective_scale times ours, plus `constant`. A magnitude of 1 gives a column scale of 1.
    Program program;
    double *column_scale, *row_scale, objective_scale, constant;
    void *lp;      // Clp's model, with the first rows of the program; NULL until it is needed
    Arena scratch; // freed after each request
} Worker;

// Zeroed memory that lasts for this request. Without it the worker exits, which reads as a crash.
void *worker_allocate(Worker *worker, size_t count, size_t size);
#define SCRATCH(worker, Type, count) ((Type *)worker_allocate(worker, count, sizeof(Type)))
// Exits if memory runs out, likewise.
ColumnMatrix worker_matrix(Worker *worker);
// Undoes the scaling, of the reply's bound too. `values` and `duals` may be NULL.
void worker_reply(Worker *worker, Reply reply, const double *values, const double *duals);

// Whether the library has asked for this request to end.
bool stop_requested(void);
// Makes such a request end the solve of this Clp model; NULL for none.
void stop_applies_to(void *lp);
void stop_install(void);
void stop_reset(void);

void serve_update(Worker *worker);
void serve_delete_rows(Worker *worker);
void serve_lp(Worker *worker);
void serve_milp(Worker *worker);
void serve_qp(Worker *worker);
void serve_sdp(Worker *worker);

#endif
