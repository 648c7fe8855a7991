// Convex quadratic programs on Clp.
#include "backend/solver/worker/worker.h"

#include <Clp_C_Interface.h>
#include <math.h>

void serve_qp(Worker *worker) {
    const Program *program = &worker->program;
    size_t columns = program->column_count;
    ColumnMatrix hessian = {.starts = SCRATCH(worker, int32_t, columns + 1)};
    RECEIVE(&worker->channel, hessian.starts, columns + 1);
    size_t entries = (size_t)hessian.starts[columns];
    hessian.rows = SCRATCH(worker, int32_t, entries);
    hessian.values = SCRATCH(worker, double, entries);
    RECEIVE(&worker->channel, hessian.rows, entries);
    RECEIVE(&worker->channel, hessian.values, entries);

    // The linear costs alone may be no guide to the objective's size.
    double largest = 1;
    for (size_t j = 0; j < columns; j++)
        for (int32_t k = hessian.starts[j]; k < hessian.starts[j + 1]; k++) {
            hessian.values[k] *= worker->column_scale[j] * worker->column_scale[hessian.rows[k]] /
                                 worker->objective_scale;
            largest = fmax(largest, fabs(hessian.values[k]) / 1024);
        }
    double *cost = SCRATCH(worker, double, columns);
    for (size_t j = 0; j < columns; j++)
        cost[j] = program->cost[j] / largest;
    for (size_t k = 0; k < entries; k++)
        hessian.values[k] /= largest;

    Clp_Simplex *qp = Clp_newModel();
    Clp_setLogLevel(qp, 0);
    ColumnMatrix matrix = worker_matrix(worker);
    Clp_loadProblem(qp, (int)columns, (int)program->row_count, matrix.starts, matrix.rows,
                    matrix.values, program->lower, program->upper, cost, program->row_lower,
                    program->row_upper);
    Clp_loadQuadraticObjective(qp, (int)columns, hessian.starts, hessian.rows, hessian.values);
    stop_applies_to(qp);
    Clp_primal(qp, 0);
    stop_applies_to(NULL);
    Reply reply = {.status = Clp_isProvenOptimal(qp) ? SOLVE_OPTIMAL : SOLVE_STOPPED,
                   .bound = -INFINITY,
                   .steps = (size_t)Clp_numberIterations(qp)};
    worker_reply(worker, reply, Clp_getColSolution(qp), NULL);
    Clp_deleteModel(qp);
}
