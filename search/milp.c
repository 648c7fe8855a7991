#include "search/milp.h"

#include "ir/replay.h"
#include "search/polish.h"
#include "search/search.h"
#include "search/spread.h"
#include "support/rounding.h"
#include "support/tuning.h"

#include <stdlib.h>
#include <string.h>

// Objectives and bounds in here are multiplied by `sign`, so that less is better.
typedef struct {
    const Problem *problem;
    const Job *job;
    Answer *answer;
    Solver *solver;
    Lowered lowered;
    double sign, gap;
    Spread spread;
    double best;     // the objective at the answer's point
    double searched; // a bound over the assignments of binaries that are still in the program
    double excluded; // and over those that were cut off
    double *point, *values, *x;
    Column *columns;
} MilpSearch;

// CBC branches blindly without an objective, so it is sent to where the comparisons hold best.
static void aim_at_comparisons(Lowered *lowered) {
    Program *program = &lowered->program;
    for (size_t i = lowered->first_property_row; i < program->row_count; i++)
        for (int32_t k = program->starts[i]; k < program->starts[i + 1]; k++)
            if (isinf(program->row_lower[i]) && !program->integer[program->columns[k]])
                program->cost[program->columns[k]] += program->values[k];
}

static bool optimizing(const MilpSearch *search) {
    return search->problem->sense != SENSE_NONE;
}

static bool keep_if_better(MilpSearch *search, Error *error) {
    const Problem *problem = search->problem;
    Answer *answer = search->answer;
    double objective =
        optimizing(search)
            ? search->sign * expression_value(&problem->graph, &problem->objective, search->values)
            : 0;
    if (objective >= search->best)
        return true;
    const Graph *graph = &problem->graph;
    for (size_t i = 0; i < graph->variable_count[ROLE_INPUT]; i++)
        search->x[i] = search->values[graph->variables[ROLE_INPUT][i]];
    bool keeps_sides = true;
    TRY(!optimizing(search) || replay_keeps_sides(problem, search->x, &keeps_sides, error));
    if (!keeps_sides)
        return true;
    size_t bytes = problem->graph.element_count * sizeof(double);
    answer->values = answer->values ? answer->values : malloc(bytes);
    if (!answer->values)
        return FAIL_MEMORY(error);
    memcpy(answer->values, search->values, bytes);
    search->best = objective;
    return true;
}

static double bound_of(const MilpSearch *search) {
    return lesser(lesser(search->searched, search->excluded), search->best);
}

static bool is_solved(const MilpSearch *search) {
    return search->answer->values &&
           (!optimizing(search) ||
            search->best - bound_of(search) <=
                spread_allowance(&search->spread, search->gap, search->best));
}

// Cuts off the assignment of binaries in `point`, which it overwrites.
static void exclude_assignment(MilpSearch *search) {
    Program *program = &search->lowered.program;
    size_t count = 0;
    double ones = 0;
    for (size_t j = 0; j < program->column_count; j++)
        if (program->integer[j]) {
            bool one = search->point[j] > 0.5;
            ones += one;
            search->columns[count] = (Column)j;
            search->point[count++] = one ? -1 : 1;
        }
    program_add_row(program, 1 - ones, INFINITY, count, search->columns, search->point, NULL);
}

// CBC's point may lean on its tolerances. Its assignment of binaries is then settled as an LP.
static bool examine_point(MilpSearch *search, const double *columns, Error *error) {
    const Problem *problem = search->problem;
    memcpy(search->point, columns, search->lowered.program.column_count * sizeof(double));
    bool holds = false;
    TRY(replay_columns(problem, search->point, search->values, &holds, error));
    TRY(!holds || keep_if_better(search, error));
    if (optimizing(search) && is_solved(search))
        return true;
    double bound = 0;
    TRY(polish_point(problem, &search->lowered, search->solver, search->point, search->job,
                     search->values, &holds, &bound, error));
    if (holds && !optimizing(search))
        search->best = INFINITY; // the pushed point is the sturdier counterexample
    TRY(!holds || keep_if_better(search, error));
    search->excluded = lesser(greater(search->sign * bound, search->searched), search->excluded);
    exclude_assignment(search);
    return true;
}

// CBC takes its gap as absolute or relative, whichever is looser.
static double cbc_gap(const MilpSearch *search) {
    if (!optimizing(search))
        return 0;
    double typical = isfinite(search->best) ? search->best : search->searched;
    double size = greater(fabs(typical), fabs(search->searched));
    Spread spread = search->spread;
    spread.worst = isfinite(search->best) ? spread.worst : -INFINITY;
    return spread_allowance(&spread, search->gap, typical) / greater(size, 1) / 2;
}

static bool search_rounds(MilpSearch *search, Error *error) {
    Answer *answer = search->answer;
    for (int round = 0; round < CBC_MOST_ROUNDS; round++) {
        MilpSettings settings = {.has_cutoff = isfinite(search->best),
                                 .cutoff = search->sign * search->best,
                                 .gap = cbc_gap(search),
                                 .first_point = !optimizing(search)};
        Solution solution;
        TRY(solver_solve_milp(search->solver, settings, search->job, &solution, error));
        answer->subproblems += solution.steps;
        search->searched = greater(search->sign * solution.bound, search->searched);
        if (solution.values)
            TRY(examine_point(search, solution.values, error));
        if (is_solved(search))
            answer->outcome = OUTCOME_SOLVED;
        else if (solution.status == SOLVE_INFEASIBLE && !answer->values &&
                 search->excluded == INFINITY)
            answer->outcome = OUTCOME_INFEASIBLE;
        else if (job_expired(search->job))
            answer->outcome = OUTCOME_TIMED_OUT;
        else if (solution.status == SOLVE_FAILED)
            answer_give_up(answer, "CBC failed on the MILP");
        else if (solution.status == SOLVE_STOPPED && !solution.values)
            answer_give_up(answer, "the bounds are too loose for CBC to prove anything");
        if (answer->outcome != OUTCOME_UNKNOWN || !solution.values)
            break;
    }
    return true;
}

static bool search_lowered(MilpSearch *search, Error *error) {
    Program *program = &search->lowered.program;
    Arena arena = {0};
    search->point = NEW(&arena, double, program->column_count);
    search->x = NEW(&arena, double, search->problem->graph.variable_count[ROLE_INPUT]);
    search->columns = NEW(&arena, Column, program->column_count);
    search->values = NEW(&arena, double, search->problem->graph.element_count);
    if (!optimizing(search))
        aim_at_comparisons(&search->lowered);
    solver_load(search->solver, program);
    bool ok = arena_ok(&arena, error) && search_rounds(search, error);
    arena_free(&arena);
    return ok;
}

// What the bounds alone say of the objective.
static double first_bound(const Problem *problem) {
    double least = -INFINITY;
    double greatest = INFINITY;
    if (problem->sense != SENSE_NONE)
        expression_range(&problem->graph, &problem->objective, problem->bounds.lower,
                         problem->bounds.upper, &least, &greatest);
    return problem->sense == SENSE_MAXIMIZE ? -greatest : least;
}

// Takes only the point, so that any proof is CBC's alone.
static bool attack(MilpSearch *search, Error *error) {
    Answer found;
    SearchSettings settings = {.attack = true, .gap = search->gap, .no_branching = true};
    TRY(search_solve(search->problem, &settings, search->job, &found, error));
    search->answer->values = found.values;
    if (found.values)
        search->best = optimizing(search) ? search->sign * found.objective : 0;
    return true;
}

static bool lower_and_search(MilpSearch *search, LowerSettings settings, Error *error) {
    settings.for_worker = true;
    if (!lower_problem(search->problem, &settings, search->job, &search->lowered, error)) {
        search->answer->outcome = OUTCOME_TIMED_OUT;
        return job_expired(search->job);
    }
    search->solver = solver_new();
    bool ok = search->solver ? search_lowered(search, error) : FAIL_MEMORY(error);
    solver_free(search->solver);
    lowered_free(&search->lowered);
    return ok;
}

static void conclude(const MilpSearch *search) {
    Answer *answer = search->answer;
    if (optimizing(search) && answer->values)
        answer->objective = search->sign * search->best;
    if (optimizing(search) && isfinite(bound_of(search)))
        answer->bound = search->sign * bound_of(search);
    if (answer->outcome == OUTCOME_INFEASIBLE ||
        (answer->outcome == OUTCOME_SOLVED && optimizing(search)))
        answer->method = "MILP over the reals; rests on CBC's tolerances";
    if (answer->outcome == OUTCOME_UNKNOWN && !*answer->reason)
        answer_give_up(answer, "CBC's points hold only within its tolerances, or within rounding");
}

bool milp_solve(const Problem *problem, const MilpRoute *route, const Job *job, Answer *answer,
                Error *error) {
    *answer = (Answer){.method = "MILP", .objective = NAN, .bound = NAN};
    double sign = sense_sign(problem->sense);
    MilpSearch search = {.problem = problem,
                         .job = job,
                         .answer = answer,
                         .sign = sign,
                         .gap = route->gap,
                         .best = INFINITY,
                         .searched = first_bound(problem),
                         .excluded = INFINITY};
    TRY(!optimizing(&search) || spread_measure(problem, &search.spread, error));
    TRY(!route->attack || attack(&search, error));
    if (answer->values && !optimizing(&search)) {
        answer->outcome = OUTCOME_SOLVED;
        answer->method = "attack";
        return true;
    }
    bool ok = lower_and_search(&search, route->lowering, error);
    conclude(&search);
    if (!ok) {
        free(answer->values);
        *answer = (Answer){0};
    }
    return ok;
}
