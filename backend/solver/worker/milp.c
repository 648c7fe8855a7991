// Branch and bound on CBC.
#include "backend/solver/worker/worker.h"

#include <Cbc_C_Interface.h>
#include <math.h>
#include <stdio.h>

// On big-M programs CBC's preprocessing and cuts give false "infeasible" answers, and its
// heuristics abort. tests/search/test_milp.c holds these settings against brute force.
static const char *const SETTINGS[][2] = {
    {"log", "0"},
    {"preprocess", "off"},
    {"cuts", "off"},
    {"heuristics", "off"},
    {"increment", "0"},
    {"primalTolerance", "1e-9"}, // an optimum may be far smaller than the spread that scales it
    {"dualTolerance", "1e-9"},
    {"timeMode", "elapsed"}, // with a limit that only the leap in stop.c passes
    {"seconds", "50000000"},
};

static const double CBC_INFINITY = 1e49;
// A binary that is nearly whole lets its row be cheated by the tolerance times the big-M. CBC then
// rounds it, finds the point infeasible and drops the whole node, so that product must stay small.
static const double LARGEST_CHEAT = 1e-7;
static const double LARGEST_INTEGER_TOLERANCE = 1e-9;
// Past this the tolerance would be below rounding, so CBC's points are of use but not its proofs.
static const double LARGEST_TRUSTED_BIG_M = 1e9;

static double largest_big_m(const Program *program) {
    double largest = 1;
    for (size_t k = 0; k < program->nonzero_count; k++)
        if (program->integer[program->columns[k]])
            largest = fmax(largest, fabs(program->values[k]));
    return largest;
}

static void set_number(Cbc_Model *model, const char *name, double value) {
    char text[32];
    (void)snprintf(text, sizeof text, "%.17g", value);
    Cbc_setParameter(model, name, text);
}

static Cbc_Model *build_model(Worker *worker, const MilpSettings *settings, double big_m) {
    const Program *program = &worker->program;
    Cbc_Model *model = Cbc_newModel();
    ColumnMatrix matrix = worker_matrix(worker);
    Cbc_loadProblem(model, (int)program->column_count, (int)program->row_count, matrix.starts,
                    matrix.rows, matrix.values, program->lower, program->upper, program->cost,
                    program->row_lower, program->row_upper);
    for (size_t j = 0; j < program->column_count; j++)
        if (program->integer[j])
            Cbc_setInteger(model, (int)j);
    for (size_t i = 0; i < sizeof SETTINGS / sizeof *SETTINGS; i++)
        Cbc_setParameter(model, SETTINGS[i][0], SETTINGS[i][1]);
    set_number(model, "integerTolerance",
               fmin(LARGEST_INTEGER_TOLERANCE, LARGEST_CHEAT / fmin(big_m, LARGEST_TRUSTED_BIG_M)));
    set_number(model, "allowableGap", fmin(settings->gap / fabs(worker->objective_scale), 1e12));
    // CBC's objective lacks the constant, and it divides by the larger of incumbent and bound.
    set_number(model, "ratioGap", worker->constant == 0 ? settings->gap / (1 + settings->gap) : 0);
    if (settings->has_cutoff)
        Cbc_setCutoff(model, (settings->cutoff - worker->constant) / worker->objective_scale);
    if (settings->first_point)
        set_number(model, "maxSolutions", 1);
    return model;
}

static SolveStatus status_of(Cbc_Model *model, bool stopped) {
    // A solve that was cut short can read as "proven infeasible".
    if (stopped || Cbc_isSolutionLimitReached(model))
        return SOLVE_STOPPED;
    if (Cbc_isContinuousUnbounded(model))
        return SOLVE_UNBOUNDED;
    if (Cbc_isAbandoned(model))
        return SOLVE_FAILED;
    if (Cbc_bestSolution(model))
        return Cbc_status(model) == 0 ? SOLVE_OPTIMAL : SOLVE_FAILED;
    return Cbc_isProvenInfeasible(model) ? SOLVE_INFEASIBLE : SOLVE_FAILED;
}

void serve_milp(Worker *worker) {
    MilpSettings settings = {0};
    RECEIVE(&worker->channel, &settings, 1);
    double big_m = largest_big_m(&worker->program);
    Cbc_Model *model = build_model(worker, &settings, big_m);
    Cbc_solve(model);
    bool stopped = stop_requested();
    Reply reply = {.status = status_of(model, stopped),
                   .bound = Cbc_getBestPossibleObjValue(model),
                   .steps = (size_t)Cbc_getNodeCount(model)};
    bool orderly = stopped ? Cbc_isSecondsLimitReached(model) && reply.steps
                           : reply.status == SOLVE_STOPPED || reply.status == SOLVE_OPTIMAL;
    if (big_m > LARGEST_TRUSTED_BIG_M) {
        reply.status = SOLVE_STOPPED;
        orderly = false;
    }
    if (!orderly || !(fabs(reply.bound) < CBC_INFINITY))
        reply.bound = -INFINITY;
    worker_reply(worker, reply, Cbc_bestSolution(model), NULL);
    Cbc_deleteModel(model);
}
