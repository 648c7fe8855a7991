#include "backend/solver/solver.h"

#include "backend/solver/process.h"
#include "backend/solver/proof.h"
#include "backend/solver/request.h"

#include <math.h>
#include <stdlib.h>

struct Solver {
    Channel channel;
    Program *program;
    bool sent; // the worker holds the program's first `sent_rows` rows
    size_t sent_rows;
    // Rows of the worker's copy that the next request deletes, a bool for each of `doomed_count`.
    bool *doomed;
    size_t doomed_count;
    double *buffer; // values, scratch and duals
    size_t buffer_size;
};

Solver *solver_new(void) {
    return calloc(1, sizeof(Solver));
}

static void forget_copy(Solver *solver) {
    free(solver->doomed);
    solver->doomed = NULL;
    solver->sent = false;
    solver->sent_rows = 0;
}

void solver_free(Solver *solver) {
    if (!solver)
        return;
    worker_end(&solver->channel);
    forget_copy(solver);
    free(solver->buffer);
    free(solver);
}

void solver_load(Solver *solver, Program *program) {
    solver->program = program;
    forget_copy(solver);
}

void solver_delete_rows(Solver *solver, const bool *doomed) {
    program_delete_rows(solver->program, doomed);
    if (!solver->doomed) {
        solver->doomed_count = solver->sent_rows;
        solver->doomed = solver->sent_rows ? calloc(solver->sent_rows, sizeof(bool)) : NULL;
    }
    if (!solver->doomed) {
        forget_copy(solver);
        return;
    }
    for (size_t i = 0; i < solver->doomed_count; i++)
        if (!solver->doomed[i]) {
            solver->doomed[i] = *doomed++;
            solver->sent_rows -= solver->doomed[i];
        }
}

static void announce(Channel *channel, RequestKind kind) {
    SEND(channel, &kind, 1);
}

static void send_update(Solver *solver) {
    Channel *channel = &solver->channel;
    const Program *program = solver->program;
    if (solver->doomed) {
        announce(channel, REQUEST_DELETE_ROWS);
        SEND(channel, solver->doomed, solver->doomed_count);
    }
    size_t first = solver->sent_rows;
    size_t rows = program->row_count - first;
    size_t start = rows ? (size_t)program->starts[first] : program->nonzero_count;
    Update update = {.fresh = !solver->sent,
                     .maximize = program->maximize,
                     .constant = program->constant,
                     .column_count = program->column_count,
                     .row_count = rows,
                     .nonzero_count = program->nonzero_count - start};
    announce(channel, REQUEST_UPDATE);
    SEND(channel, &update, 1);
    SEND(channel, program->magnitude, update.fresh ? update.column_count : 0);
    SEND(channel, program->lower, update.column_count);
    SEND(channel, program->upper, update.column_count);
    SEND(channel, program->cost, update.column_count);
    SEND(channel, program->integer, update.column_count);
    if (rows) {
        SEND(channel, program->row_lower + first, rows);
        SEND(channel, program->row_upper + first, rows);
        SEND(channel, program->starts + first, rows + 1);
        SEND(channel, program->columns + start, update.nonzero_count);
        SEND(channel, program->values + start, update.nonzero_count);
    }
    forget_copy(solver);
    solver->sent = true;
    solver->sent_rows = program->row_count;
}

Channel *request_begin(Solver *solver, RequestKind kind, const Job *job, Error *error) {
    Channel *channel = &solver->channel;
    if (solver->program && !program_ok(solver->program, error))
        return NULL;
    if (!channel->worker && !worker_start(channel, job, error))
        return NULL;
    channel->job = job;
    channel->patience_ends = 0;
    if (solver->program)
        send_update(solver);
    announce(channel, kind);
    return channel;
}

bool request_end(Solver *solver) {
    if (!solver->channel.broken)
        return true;
    worker_end(&solver->channel);
    forget_copy(solver);
    return false;
}

static Solution no_solution(const Program *program, SolveStatus status) {
    return (Solution){status, .objective = NAN, .bound = program->maximize ? INFINITY : -INFINITY};
}

static bool reserve_buffer(Solver *solver) {
    size_t needed = 2 * solver->program->column_count + solver->program->row_count + 1;
    if (needed > solver->buffer_size) {
        free(solver->buffer);
        solver->buffer = malloc(2 * needed * sizeof *solver->buffer);
        solver->buffer_size = solver->buffer ? 2 * needed : 0;
    }
    return solver->buffer;
}

bool request_solution(Solver *solver, Solution *solution, Error *error) {
    const Program *program = solver->program;
    Channel *channel = &solver->channel;
    if (!reserve_buffer(solver)) {
        channel->broken = true;
        request_end(solver);
        return FAIL_MEMORY(error);
    }
    double *values = solver->buffer;
    double *duals = values + 2 * program->column_count;
    Reply reply = {0};
    RECEIVE(channel, &reply, 1);
    RECEIVE(channel, values, reply.has_values ? program->column_count : 0);
    RECEIVE(channel, duals, reply.has_duals ? program->row_count : 0);
    *solution = no_solution(program, job_expired(channel->job) ? SOLVE_STOPPED : SOLVE_FAILED);
    channel->broken |= reply.status == SOLVE_FAILED;
    if (!request_end(solver))
        return true;
    solution->status = reply.status;
    solution->bound = reply.bound;
    solution->steps = reply.steps;
    solution->duals = reply.has_duals ? duals : NULL;
    if (reply.has_values) {
        solution->values = values;
        solution->objective = program->constant;
        for (size_t j = 0; j < program->column_count; j++)
            solution->objective += program->cost[j] * values[j];
    }
    return true;
}

// What needs no worker: a job that is over, or bounds that cross.
static bool settled_at_once(const Program *program, const Job *job, Solution *solution) {
    *solution = no_solution(program, SOLVE_STOPPED);
    for (size_t j = 0; j < program->column_count; j++)
        if (program->lower[j] > program->upper[j]) {
            solution->status = SOLVE_INFEASIBLE;
            solution->bound = -solution->bound;
            return true;
        }
    return job_expired(job);
}

bool solver_solve_lp(Solver *solver, LpSettings settings, const Job *job, Solution *solution,
                     Error *error) {
    const Program *program = solver->program;
    if (settled_at_once(program, job, solution))
        return true;
    double unknown = solution->bound;
    Channel *channel = request_begin(solver, REQUEST_LP, job, error);
    TRY(channel);
    SEND(channel, &settings, 1);
    TRY(request_solution(solver, solution, error));
    double *scratch = solver->buffer + program->column_count;
    solution->bound = unknown;
    if (solution->duals && solution->status != SOLVE_INFEASIBLE)
        solution->bound = proven_bound(program, solution->duals, scratch);
    else if (solution->duals && proves_infeasible(program, solution->duals, scratch))
        solution->bound = -unknown;
    return true;
}

// CBC treats a program with no integer column differently in every respect, so Clp gets it.
static bool solve_continuous(Solver *solver, MilpSettings settings, const Job *job,
                             Solution *solution, Error *error) {
    TRY(solver_solve_lp(solver, (LpSettings){0}, job, solution, error));
    double sign = solver->program->maximize ? -1 : 1;
    if (solution->status == SOLVE_OPTIMAL && isinf(solution->bound))
        solution->bound = solution->objective;
    if (solution->status == SOLVE_OPTIMAL && settings.has_cutoff &&
        sign * solution->objective >= sign * settings.cutoff)
        *solution = no_solution(solver->program, SOLVE_INFEASIBLE);
    solution->duals = NULL;
    solution->steps = 0;
    return true;
}

bool solver_solve_milp(Solver *solver, MilpSettings settings, const Job *job, Solution *solution,
                       Error *error) {
    const Program *program = solver->program;
    if (!program_integer_count(program)) {
        TRY(solve_continuous(solver, settings, job, solution, error));
    } else if (!settled_at_once(program, job, solution)) {
        Channel *channel = request_begin(solver, REQUEST_MILP, job, error);
        TRY(channel);
        SEND(channel, &settings, 1);
        TRY(request_solution(solver, solution, error));
    }
    double nothing = program->maximize ? -INFINITY : INFINITY;
    if (solution->status == SOLVE_INFEASIBLE)
        solution->bound = nothing;
    // What lies beyond the cutoff was never searched.
    if (settings.has_cutoff)
        solution->bound = (program->maximize ? fmax : fmin)(solution->bound, settings.cutoff);
    return true;
}
