// The worker's scaled copy of the library's program. The solvers' tolerances are absolute, so they
// mean something only where values are near 1. Powers of two change no digit.
#include "backend/solver/worker/worker.h"
#include "support/rounding.h"

#include <Clp_C_Interface.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

// Costs up to this stay as they are, so that one huge cost cannot drown the others.
static const double LARGEST_COST = 1024;

void *worker_allocate(Worker *worker, size_t count, size_t size) {
    void *items = arena_allocate(&worker->scratch, count, size);
    if (!items)
        _exit(1);
    return items;
}

ColumnMatrix worker_matrix(Worker *worker) {
    ColumnMatrix matrix;
    Error error;
    if (!program_transpose(&worker->program, 0, worker->program.column_count, &worker->scratch,
                           &matrix, &error))
        _exit(1);
    return matrix;
}

static double *resized(double *values, size_t count) {
    values = realloc(values, (count + 1) * sizeof *values);
    if (!values)
        _exit(1);
    return values;
}

static void start_afresh(Worker *worker, size_t columns) {
    if (worker->lp)
        Clp_deleteModel(worker->lp);
    worker->lp = NULL;
    program_free(&worker->program);
    worker->column_scale = resized(worker->column_scale, columns);
    RECEIVE(&worker->channel, worker->column_scale, columns);
    for (size_t j = 0; j < columns; j++) {
        worker->column_scale[j] = power_of_two_below(worker->column_scale[j]);
        if (program_add_column(&worker->program, 0, 0, false, NULL) == NO_COLUMN)
            _exit(1);
    }
}

static void receive_columns(Worker *worker, const Update *update) {
    Program *program = &worker->program;
    RECEIVE(&worker->channel, program->lower, program->column_count);
    RECEIVE(&worker->channel, program->upper, program->column_count);
    RECEIVE(&worker->channel, program->cost, program->column_count);
    RECEIVE(&worker->channel, program->integer, program->column_count);
    double largest = 0;
    for (size_t j = 0; j < program->column_count; j++) {
        program->lower[j] /= worker->column_scale[j];
        program->upper[j] /= worker->column_scale[j];
        program->cost[j] *= worker->column_scale[j];
        largest = fmax(largest, fabs(program->cost[j]));
    }
    double scale = power_of_two_below(largest < 1 ? largest : fmax(1, largest / LARGEST_COST));
    worker->objective_scale = update->maximize ? -scale : scale;
    worker->constant = update->constant;
    for (size_t j = 0; j < program->column_count; j++)
        program->cost[j] /= worker->objective_scale;
}

// Big-Ms come from bounds, which may be far looser than the values, so they do not set the scale.
static double scale_row(const Worker *worker, size_t count, const Column *columns, double *values) {
    double continuous = 0;
    double any = 0;
    for (size_t k = 0; k < count; k++) {
        values[k] *= worker->column_scale[columns[k]];
        any = fmax(any, fabs(values[k]));
        if (!worker->program.integer[columns[k]])
            continuous = fmax(continuous, fabs(values[k]));
    }
    double scale = power_of_two_below(continuous > 0 ? continuous : any);
    for (size_t k = 0; k < count; k++)
        values[k] /= scale;
    return scale;
}

static void receive_rows(Worker *worker, const Update *update) {
    Program *program = &worker->program;
    double *lower = SCRATCH(worker, double, update->row_count);
    double *upper = SCRATCH(worker, double, update->row_count);
    int32_t *starts = SCRATCH(worker, int32_t, update->row_count + 1);
    Column *columns = SCRATCH(worker, Column, update->nonzero_count);
    double *values = SCRATCH(worker, double, update->nonzero_count);
    RECEIVE(&worker->channel, lower, update->row_count);
    RECEIVE(&worker->channel, upper, update->row_count);
    RECEIVE(&worker->channel, starts, update->row_count + 1);
    RECEIVE(&worker->channel, columns, update->nonzero_count);
    RECEIVE(&worker->channel, values, update->nonzero_count);
    worker->row_scale = resized(worker->row_scale, program->row_count + update->row_count);
    for (size_t i = 0; i < update->row_count && !worker->channel.broken; i++) {
        size_t count = (size_t)(starts[i + 1] - starts[i]);
        double scale = scale_row(worker, count, columns, values);
        worker->row_scale[program->row_count] = scale;
        program_add_row(program, lower[i] / scale, upper[i] / scale, count, columns, values, NULL);
        columns += count;
        values += count;
    }
    if (program->state)
        _exit(1);
}

void serve_update(Worker *worker) {
    Update update = {0};
    RECEIVE(&worker->channel, &update, 1);
    if (update.fresh)
        start_afresh(worker, update.column_count);
    receive_columns(worker, &update);
    if (update.row_count)
        receive_rows(worker, &update);
}

void serve_delete_rows(Worker *worker) {
    size_t rows = worker->program.row_count;
    bool *doomed = SCRATCH(worker, bool, rows);
    RECEIVE(&worker->channel, doomed, rows);
    int *in_lp = SCRATCH(worker, int, rows);
    int count = 0;
    for (size_t i = 0, kept = 0; i < rows; i++) {
        if (!doomed[i])
            worker->row_scale[kept++] = worker->row_scale[i];
        else if (worker->lp && (int)i < Clp_numberRows(worker->lp))
            in_lp[count++] = (int)i;
    }
    if (count)
        Clp_deleteRows(worker->lp, count, in_lp);
    program_delete_rows(&worker->program, doomed);
}

void worker_reply(Worker *worker, Reply reply, const double *values, const double *duals) {
    size_t columns = values ? worker->program.column_count : 0;
    size_t rows = duals ? worker->program.row_count : 0;
    double *unscaled = SCRATCH(worker, double, columns + rows);
    for (size_t j = 0; j < columns; j++)
        unscaled[j] = values[j] * worker->column_scale[j];
    for (size_t i = 0; i < rows; i++)
        unscaled[columns + i] = duals[i] * worker->objective_scale / worker->row_scale[i];
    reply.has_values = values;
    reply.has_duals = duals;
    reply.bound = reply.bound * worker->objective_scale + worker->constant;
    SEND(&worker->channel, &reply, 1);
    SEND(&worker->channel, unscaled, columns + rows);
}
