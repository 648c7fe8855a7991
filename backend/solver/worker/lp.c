// Linear relaxations on Clp, each solve starting from the last one's basis.
#include "backend/solver/worker/worker.h"

#include <Clp_C_Interface.h>
#include <math.h>

enum { CLP_OPTIMAL, CLP_INFEASIBLE, CLP_UNBOUNDED, CLP_LIMIT_REACHED };

static void add_new_rows(Worker *worker) {
    const Program *program = &worker->program;
    size_t first = (size_t)Clp_numberRows(worker->lp);
    size_t count = program->row_count - first;
    if (!count)
        return;
    int32_t offset = program->starts[first]; // Clp needs starts that begin at 0
    int32_t *starts = SCRATCH(worker, int32_t, count + 1);
    for (size_t i = 0; i <= count; i++)
        starts[i] = program->starts[first + i] - offset;
    Clp_addRows(worker->lp, (int)count, program->row_lower + first, program->row_upper + first,
                starts, program->columns + offset, program->values + offset);
}

static void update_model(Worker *worker) {
    const Program *program = &worker->program;
    if (!worker->lp) {
        worker->lp = Clp_newModel();
        Clp_setLogLevel(worker->lp, 0);
        ColumnMatrix matrix = worker_matrix(worker);
        Clp_loadProblem(worker->lp, (int)program->column_count, (int)program->row_count,
                        matrix.starts, matrix.rows, matrix.values, NULL, NULL, NULL,
                        program->row_lower, program->row_upper);
    }
    add_new_rows(worker);
    Clp_chgColumnLower(worker->lp, program->lower);
    Clp_chgColumnUpper(worker->lp, program->upper);
    Clp_chgObjCoefficients(worker->lp, program->cost);
}

static SolveStatus status_of(Clp_Simplex *lp) {
    switch (Clp_status(lp)) {
    case CLP_OPTIMAL:
        return SOLVE_OPTIMAL;
    case CLP_INFEASIBLE:
        return SOLVE_INFEASIBLE;
    case CLP_UNBOUNDED:
        return SOLVE_UNBOUNDED;
    case CLP_LIMIT_REACHED:
        return SOLVE_STOPPED;
    default:
        return SOLVE_FAILED;
    }
}

void serve_lp(Worker *worker) {
    LpSettings settings = {0};
    RECEIVE(&worker->channel, &settings, 1);
    update_model(worker);
    Clp_Simplex *lp = worker->lp;
    stop_applies_to(lp);
    (settings.primal ? Clp_primal : Clp_dual)(lp, 0);
    size_t steps = (size_t)Clp_numberIterations(lp);
    // Only the dual method leaves a ray that proves infeasibility.
    if (settings.primal && Clp_status(lp) == CLP_INFEASIBLE)
        Clp_dual(lp, 0);
    stop_applies_to(NULL);

    Reply reply = {.status = status_of(lp), .bound = -INFINITY, .steps = steps};
    double *ray = reply.status == SOLVE_INFEASIBLE ? Clp_infeasibilityRay(lp) : NULL;
    worker_reply(worker, reply, reply.status == SOLVE_OPTIMAL ? Clp_getColSolution(lp) : NULL,
                 ray ? ray : Clp_getRowPrice(lp));
    Clp_freeRay(lp, ray);
}
