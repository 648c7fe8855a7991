// SDP-L: the columns are entries of the matrix [1 xᵀ; x X], with x = 2y − 1 and
// X = 4Y − 2y − 2y + 1. A variable of one label would leave the cone no interior, so it stays out.
#include "mrf/relaxations/convex.h"

#include "backend/solver/request.h"
#include "support/rounding.h"

typedef struct {
    Program program;
    Arena arena;
    MatrixPlace *places; // per column
    Column *spin_column; // per node: its x, which also numbers its row of the matrix
    uint32_t order;
} Semidefinite;

bool semidefinite_admits(const Field *field, Error *error) {
    size_t nodes = 0;
    size_t constraints = 1;
    for (uint32_t a = 0; a < field->variable_count; a++)
        if (field_labels(field, a) > 1) {
            nodes += field_labels(field, a);
            constraints += field_labels(field, a) + 1;
        }
    for (uint32_t link = 0; link < field->link_count; link++)
        constraints += isinf(field->link_cost[link]) != 0;
    if (nodes > MAX_SDP_NODES)
        return FAIL(error, "sdp-l has a limit of %d labels in all, and this field has %zu",
                    MAX_SDP_NODES, nodes);
    return constraints <= MAX_SDP_CONSTRAINTS ||
           FAIL(error,
                "sdp-l has a limit of %d constraints, one for each variable, label and forbidden "
                "pair, and this field needs %zu",
                MAX_SDP_CONSTRAINTS, constraints);
}

static Column add_entry(Semidefinite *sdp, Column row, Column column) {
    sdp->places[sdp->program.column_count] = (MatrixPlace){row, column};
    return program_add_column(&sdp->program, -1, 1, false, NULL);
}

static void add_cost(Program *program, double *target, double cost) {
    *target += cost;
    program->objective_error += DBL_EPSILON * fabs(*target);
}

// Column k is entry (0, k), so that it has the number of its node's row.
static bool add_variables(const Field *field, Semidefinite *sdp, Error *error) {
    Program *program = &sdp->program;
    double *ones = NEW(&sdp->arena, double, field->node_count);
    add_entry(sdp, 0, 0);
    for (uint32_t a = 0; a < field->variable_count; a++) {
        uint32_t first = field->first_node[a];
        uint32_t labels = field_labels(field, a);
        if (labels == 1) {
            add_cost(program, &program->constant, field->node_cost[first]);
            continue;
        }
        for (uint32_t p = first; p < first + labels; p++) {
            sdp->spin_column[p] = add_entry(sdp, 0, (Column)program->column_count);
            TRY(program_ok(program, error) && arena_ok(&sdp->arena, error));
            add_cost(program, &program->cost[sdp->spin_column[p]], field->node_cost[p] / 2);
            add_cost(program, &program->constant, field->node_cost[p] / 2);
            ones[p] = 1;
        }
        program_add_row(program, 2.0 - labels, 2.0 - labels, labels, sdp->spin_column + first,
                        ones + first, NULL);
    }
    sdp->order = (uint32_t)program->column_count;
    for (Column k = 0; k < (Column)sdp->order; k++)
        program_add_row(program, 1, 1, 1, &(Column){k ? add_entry(sdp, k, k) : 0}, &(double){1},
                        NULL);
    return program_ok(program, error);
}

// Y_pq = (x_p + x_q + X_pq + 1) / 4.
static void add_link(Semidefinite *sdp, Column p, Column q, double cost) {
    Program *program = &sdp->program;
    Column columns[] = {p, q, add_entry(sdp, p, q)};
    if (isinf(cost)) {
        program_add_row(program, -1, -1, 3, columns, (double[]){1, 1, 1}, NULL);
    } else if (!program->state) {
        for (int k = 0; k < 3; k++)
            add_cost(program, &program->cost[columns[k]], cost / 4);
        add_cost(program, &program->constant, cost / 4);
    }
}

static bool lower(const Field *field, Semidefinite *sdp, Error *error) {
    sdp->places = NEW(&sdp->arena, MatrixPlace, 2 * field->node_count + field->link_count + 1);
    sdp->spin_column = NEW(&sdp->arena, Column, field->node_count);
    sdp->program.constant = field->constant;
    TRY(arena_ok(&sdp->arena, error) && add_variables(field, sdp, error));
    for (const Edge *edge = field->edges; edge < field->edges + field->edge_count; edge++)
        for (uint32_t i = 0; i < field_labels(field, edge->a); i++)
            for (uint32_t j = 0; j < field_labels(field, edge->b); j++)
                add_link(sdp, sdp->spin_column[field->first_node[edge->a] + i],
                         sdp->spin_column[field->first_node[edge->b] + j],
                         field->link_cost[edge_link(field, edge, i, j)]);
    return program_ok(&sdp->program, error);
}

// An iteration may take seconds, so the worker reports after each, and is ended with the job.
static bool solve(const Field *field, Semidefinite *sdp, Solver *solver, const Job *job, double *y,
                  ConvexResult *result, Error *error) {
    TRY(semidefinite_admits(field, error) && lower(field, sdp, error));
    solver_load(solver, &sdp->program);
    Channel *channel = request_begin(solver, REQUEST_SDP, job, error);
    TRY(channel);
    SEND(channel, &sdp->order, 1);
    SEND(channel, sdp->places, sdp->program.column_count);
    Solution solution;
    do {
        TRY(request_solution(solver, &solution, error));
        result->bound =
            greater(round_down(solution.bound - sdp->program.objective_error), result->bound);
        for (uint32_t p = 0; p < field->node_count && solution.values; p++)
            y[p] = sdp->spin_column[p] ? (1 + solution.values[sdp->spin_column[p]]) / 2 : 1;
        job_report(job, (Progress){"sdp-l", solution.steps, 0, 0, result->bound, .incumbent = NAN});
    } while (solution.status == SOLVE_STOPPED && !job_expired(job));
    result->objective = solution.status == SOLVE_OPTIMAL ? solution.objective : NAN;
    channel->broken |= solution.status == SOLVE_STOPPED;
    (void)request_end(solver);
    return true;
}

bool solve_semidefinite(const Field *field, Solver *solver, const Job *job, double *y,
                        ConvexResult *result, Error *error) {
    *result = (ConvexResult){-INFINITY, NAN};
    Semidefinite sdp = {0};
    bool ok = solve(field, &sdp, solver, job, y, result, error);
    solver_load(solver, NULL);
    program_free(&sdp.program);
    arena_free(&sdp.arena);
    return ok;
}
