// Semidefinite programs on CSDP, which maximizes tr(CX) subject to tr(A_i X) = a_i and counts from
// 1. For any multipliers u, tr(CX) = a·u − tr(SX) with S = Σ u_i A_i − C. The diagonal of X is 1,
// so once S + δI is shown to be positive semidefinite, a·u + δ·order bounds the maximum.
#include "backend/solver/worker/worker.h"

#include "support/rounding.h"

#include <csdp/declarations.h>
#include <stdlib.h>
#include <string.h>

enum { CSDP_SOLVED, CSDP_NEARLY_SOLVED = 3, SHIFT_ATTEMPTS = 8 };

typedef struct {
    Worker *worker;
    int order;
    MatrixPlace *places;
    double *weights, *values; // per column
    double *slack;            // order × order
    size_t iterations;
} Sdp;

// CSDP's hook takes no context.
static Sdp *running;

static size_t offset(const Sdp *sdp, int row, int column) {
    return (size_t)column * (size_t)sdp->order + (size_t)row;
}

// An entry off the diagonal stands twice in the matrix.
static double share(MatrixPlace place) {
    return place.row == place.column ? 1 : 0.5;
}

// Fills both triangles of `slack` with S + δI, and returns the rounding error of all its entries.
static double fill_slack(Sdp *sdp, const double *u, double cost_weight, double shift) {
    const Program *program = &sdp->worker->program;
    double error = 0;
    for (size_t j = 0; j < program->column_count; j++)
        sdp->weights[j] = cost_weight * program->cost[j];
    for (size_t i = 0; i < program->row_count; i++)
        for (int32_t k = program->starts[i]; k < program->starts[i + 1]; k++) {
            double term = u[i + 1] * program->values[k];
            sdp->weights[program->columns[k]] += term;
            error += DBL_EPSILON * (fabs(term) + fabs(sdp->weights[program->columns[k]]));
        }
    memset(sdp->slack, 0, offset(sdp, 0, sdp->order) * sizeof *sdp->slack);
    for (size_t j = 0; j < program->column_count; j++) {
        MatrixPlace place = sdp->places[j];
        double entry = sdp->weights[j] * share(place) + (place.row == place.column ? shift : 0);
        sdp->slack[offset(sdp, place.row, place.column)] = entry;
        sdp->slack[offset(sdp, place.column, place.row)] = entry;
    }
    return error;
}

// CSDP keeps its own Z positive definite, so this shift is enough but for rounding.
static double distance_from(const Sdp *sdp, const double *z) {
    double largest = 0;
    for (int column = 0; column < sdp->order; column++) {
        double sum = 0;
        for (size_t at = offset(sdp, 0, column); at < offset(sdp, 0, column + 1); at++)
            sum += fabs(sdp->slack[at] - z[at]);
        largest = greater(sum, largest);
    }
    return largest;
}

// A lower bound on `cost_weight` times our objective. A Cholesky factorization that runs to its end
// leaves no eigenvalue below −γ·trace (Rump, Verification of positive definiteness).
static double certify(Sdp *sdp, const double *u, struct blockmatrix z, double cost_weight) {
    const Program *program = &sdp->worker->program;
    double error = fill_slack(sdp, u, cost_weight, 0);
    double dual = 0;
    double shift = distance_from(sdp, z.blocks[1].data.mat);
    for (size_t i = 0; i < program->row_count; i++) {
        dual += u[i + 1] * program->row_lower[i];
        error += DBL_EPSILON * (fabs(u[i + 1] * program->row_lower[i]) + fabs(dual));
    }
    for (int attempt = 0; attempt < SHIFT_ATTEMPTS; attempt++) {
        fill_slack(sdp, u, cost_weight, shift);
        double trace = 0;
        for (int k = 0; k < sdp->order; k++)
            trace += sdp->slack[offset(sdp, k, k)];
        double noise = sum_error((size_t)sdp->order) * fabs(trace);
        struct blockrec blocks[2] = {[1] = {{sdp->slack}, MATRIX, sdp->order}};
        if (!chol((struct blockmatrix){1, blocks}))
            return round_down(-dual - round_up(sdp->order * (shift + noise) + error));
        shift = 4 * shift + noise;
    }
    return -INFINITY;
}

static void report(Sdp *sdp, SolveStatus status, double bound, struct blockmatrix x) {
    for (size_t j = 0; j < sdp->worker->program.column_count; j++)
        sdp->values[j] =
            x.blocks[1].data.mat[offset(sdp, sdp->places[j].row, sdp->places[j].column)];
    Reply reply = {.status = status, .bound = bound, .steps = sdp->iterations++};
    worker_reply(sdp->worker, reply, sdp->values, NULL);
}

// CSDP calls this before each iteration, in place of its own, which catches signals.
__attribute__((visibility("default"))) int
user_exit(int n, int k, struct blockmatrix C, double *a, // NOLINT(readability-non-const-parameter)
          double dobj, double pobj, double constant_offset, struct constraintmatrix *constraints,
          struct blockmatrix X, double *y, struct blockmatrix Z, struct paramstruc params) {
    (void)n, (void)k, (void)C, (void)a, (void)dobj, (void)pobj, (void)constant_offset;
    (void)constraints, (void)params;
    report(running, SOLVE_STOPPED, certify(running, y, Z, 1), X);
    return 0;
}

// In place of CSDP's own, which obeys a param.csdp in the working directory. These are its
// defaults.
__attribute__((visibility("default"))) void initparams(struct paramstruc *params,
                                                       int *pprintlevel) {
    *params = (struct paramstruc){.axtol = 1e-8,
                                  .atytol = 1e-8,
                                  .objtol = 1e-8,
                                  .pinftol = 1e8,
                                  .dinftol = 1e8,
                                  .maxiter = 100,
                                  .minstepfrac = 0.9,
                                  .maxstepfrac = 0.97,
                                  .minstepp = 1e-8,
                                  .minstepd = 1e-8,
                                  .usexzgap = 1,
                                  .perturbobj = 1};
    *pprintlevel = 0;
}

static struct sparseblock *constraint_block(Sdp *sdp, size_t row) {
    Worker *worker = sdp->worker;
    const Program *program = &worker->program;
    int32_t start = program->starts[row];
    int32_t count = program->starts[row + 1] - start;
    struct sparseblock *block = SCRATCH(worker, struct sparseblock, 1);
    *block = (struct sparseblock){.entries = SCRATCH(worker, double, count + 1),
                                  .iindices = SCRATCH(worker, int, count + 1),
                                  .jindices = SCRATCH(worker, int, count + 1),
                                  .numentries = count,
                                  .blocknum = 1,
                                  .blocksize = sdp->order,
                                  .constraintnum = (int)row + 1};
    for (int32_t k = 0; k < count; k++) {
        MatrixPlace place = sdp->places[program->columns[start + k]];
        block->entries[k + 1] = program->values[start + k] * share(place);
        block->iindices[k + 1] = place.row + 1;
        block->jindices[k + 1] = place.column + 1;
    }
    return block;
}

void serve_sdp(Worker *worker) {
    const Program *program = &worker->program;
    uint32_t order = 0;
    RECEIVE(&worker->channel, &order, 1);
    Sdp sdp = {.worker = worker,
               .order = (int)order,
               .places = SCRATCH(worker, MatrixPlace, program->column_count),
               .weights = SCRATCH(worker, double, program->column_count),
               .values = SCRATCH(worker, double, program->column_count),
               .slack = SCRATCH(worker, double, order *order)};
    RECEIVE(&worker->channel, sdp.places, program->column_count);
    int rows = (int)program->row_count;
    double *sides = SCRATCH(worker, double, rows + 1);
    struct constraintmatrix *constraints = SCRATCH(worker, struct constraintmatrix, rows + 1);
    fill_slack(&sdp, sides, -1, 0); // with no multipliers, this is C
    struct blockrec blocks[2] = {[1] = {{sdp.slack}, MATRIX, sdp.order}};
    struct blockmatrix c = {1, blocks};
    struct blockmatrix x;
    struct blockmatrix z;
    sdp.slack = SCRATCH(worker, double, order *order);
    for (int i = 0; i < rows; i++) {
        sides[i + 1] = program->row_lower[i];
        constraints[i + 1].blocks = constraint_block(&sdp, (size_t)i);
    }

    double *u = NULL;
    double primal = 0;
    double dual = 0;
    initsoln(sdp.order, rows, c, sides, constraints, &x, &u, &z);
    running = &sdp;
    int code = easy_sdp(sdp.order, rows, c, sides, constraints, 0, &x, &u, &z, &primal, &dual);
    running = NULL;
    if (code == CSDP_SOLVED || code == CSDP_NEARLY_SOLVED)
        report(&sdp, SOLVE_OPTIMAL, certify(&sdp, u, z, 1), x);
    else if (certify(&sdp, u, z, 0) > 0)
        report(&sdp, SOLVE_INFEASIBLE, INFINITY, x);
    else
        report(&sdp, SOLVE_FAILED, -INFINITY, x);
    free_mat(x);
    free_mat(z);
    free(u);
}
