// QP-RL: minimize Σ θ_p y_p + Σ θ_pq y_p y_q + Σ d_p (y_p² − y_p), where d_p = ½ Σ_q |θ_pq| makes
// the Hessian diagonally dominant. A convex function lies above its tangent plane, so an LP over
// that plane proves a bound, however roughly the QP was solved.
#include "mrf/relaxations/convex.h"

#include "backend/solver/request.h"
#include "support/rounding.h"

typedef struct {
    Program program; // a column per node
    Arena arena;
    ColumnMatrix hessian; // its lower triangle, each column with its diagonal entry first
} Quadratic;

static void add_node(const Field *field, uint32_t a, uint32_t i, Quadratic *qp) {
    ColumnMatrix *hessian = &qp->hessian;
    Column p = program_add_column(&qp->program, 0, 1, false, NULL);
    if (p == NO_COLUMN)
        return;
    int32_t diagonal = hessian->starts[p];
    int32_t end = diagonal + 1;
    double sum = 0;
    size_t terms = 0;
    for (const Neighbor *n = neighbors_begin(field, a); n < neighbors_end(field, a); n++)
        for (uint32_t j = 0; j < field_labels(field, n->variable); j++, terms++) {
            double cost = field->link_cost[neighbor_link(n, i, j)];
            Column q = (Column)(field->first_node[n->variable] + j);
            sum += isinf(cost) ? 0 : fabs(cost);
            if (q < p && isinf(cost))
                program_add_row(&qp->program, -INFINITY, 1, 2, (Column[]){q, p}, (double[]){1, 1},
                                NULL);
            if (q > p && !isinf(cost) && cost != 0) {
                hessian->rows[end] = q;
                hessian->values[end++] = cost;
            }
        }
    hessian->rows[diagonal] = p;
    hessian->values[diagonal] = sum * (1 + sum_error(terms));
    hessian->starts[p + 1] = end;
    qp->program.cost[p] = field->node_cost[p] - hessian->values[diagonal] / 2;
}

static bool lower(const Field *field, const Job *job, Quadratic *qp, Error *error) {
    size_t entries = (size_t)field->node_count + field->link_count;
    qp->hessian = (ColumnMatrix){.starts = NEW(&qp->arena, int32_t, field->node_count + 1),
                                 .rows = NEW(&qp->arena, int32_t, entries),
                                 .values = NEW(&qp->arena, double, entries)};
    Column *columns = NEW(&qp->arena, Column, field->node_count);
    double *ones = NEW(&qp->arena, double, field->node_count);
    TRY(arena_ok(&qp->arena, error));
    qp->program.constant = field->constant;
    for (uint32_t a = 0; a < field->variable_count && !job_expired(job); a++) {
        for (uint32_t i = 0; i < field_labels(field, a); i++) {
            add_node(field, a, i, qp);
            columns[i] = (Column)(field->first_node[a] + i);
            ones[i] = 1;
        }
        program_add_row(&qp->program, 1, 1, field_labels(field, a), columns, ones, NULL);
    }
    return program_ok(&qp->program, error);
}

static bool request_point(Quadratic *qp, Solver *solver, const Job *job, Solution *solution,
                          Error *error) {
    Channel *channel = request_begin(solver, REQUEST_QP, job, error);
    TRY(channel);
    size_t columns = qp->program.column_count;
    size_t entries = (size_t)qp->hessian.starts[columns];
    SEND(channel, qp->hessian.starts, columns + 1);
    SEND(channel, qp->hessian.rows, entries);
    SEND(channel, qp->hessian.values, entries);
    return request_solution(solver, solution, error);
}

// Replaces the program's objective by the tangent plane at `y`, and returns the value there.
static double linearize(Quadratic *qp, const double *y) {
    Program *program = &qp->program;
    const ColumnMatrix *hessian = &qp->hessian;
    double curvature = 0;
    double error = 0;
    for (int32_t p = 0; p < (int32_t)program->column_count; p++) {
        error += DBL_EPSILON * fabs(program->cost[p]);
        for (int32_t k = hessian->starts[p]; k < hessian->starts[p + 1]; k++) {
            int32_t q = hessian->rows[k];
            double entry = q == p ? hessian->values[k] / 2 : hessian->values[k];
            program->cost[p] += entry * y[q];
            program->cost[q] += entry * y[p];
            curvature += entry * y[p] * y[q];
            error += DBL_EPSILON * (fabs(program->cost[p]) + fabs(program->cost[q]) +
                                    fabs(curvature) + 4 * fabs(entry));
        }
    }
    program->constant -= curvature;
    program->objective_error = error + DBL_EPSILON * fabs(program->constant);
    double value = program->constant;
    for (size_t p = 0; p < program->column_count; p++)
        value += program->cost[p] * y[p];
    return value;
}

// Stands in for the LP where there is no time for it, and equals it if nothing is forbidden.
static double least_over_labels(const Field *field, const Program *program) {
    double sum = program->constant;
    double error = program->objective_error;
    for (uint32_t a = 0; a < field->variable_count; a++) {
        double least = INFINITY;
        for (uint32_t p = field->first_node[a]; p < field->first_node[a + 1]; p++)
            least = lesser(program->cost[p], least);
        sum += least;
        error += DBL_EPSILON * fabs(sum);
    }
    return sum - error;
}

static bool solve(const Field *field, Quadratic *qp, Solver *solver, const Job *job, double *y,
                  ConvexResult *result, Error *error) {
    TRY(lower(field, job, qp, error));
    if (job_expired(job))
        return true;
    solver_load(solver, &qp->program);
    Solution solution;
    TRY(request_point(qp, solver, job, &solution, error));
    for (uint32_t p = 0; p < field->node_count && solution.values; p++)
        y[p] = lesser(greater(solution.values[p], 0), 1);
    double value = linearize(qp, y);
    result->objective = solution.status == SOLVE_OPTIMAL ? value : NAN;
    result->bound = least_over_labels(field, &qp->program);
    if (qp->program.row_count > field->variable_count) {
        TRY(solver_solve_lp(solver, (LpSettings){0}, job, &solution, error));
        result->bound = greater(solution.bound, result->bound);
    }
    return true;
}

bool solve_quadratic(const Field *field, Solver *solver, const Job *job, double *y,
                     ConvexResult *result, Error *error) {
    *result = (ConvexResult){-INFINITY, NAN};
    Quadratic qp = {0};
    bool ok = solve(field, &qp, solver, job, y, result, error);
    solver_load(solver, NULL);
    program_free(&qp.program);
    arena_free(&qp.arena);
    return ok;
}
