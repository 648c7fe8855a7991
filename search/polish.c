#include "search/polish.h"

#include "ir/box.h"
#include "ir/replay.h"
#include "support/rounding.h"

#include <string.h>

// Pushes, as shares of a row's largest term. A counterexample should stay one in another runtime's
// float32, so it goes far; an optimum must stay within the gap.
static const double COUNTEREXAMPLE_PUSHES[] = {1e-3, 1e-5, 1e-7, 0};
static const double OPTIMUM_PUSHES[] = {1e-9, 1e-7, 0};

// Positive where the formula is false.
static double violation(const Graph *graph, const Formula *formula, const double *values) {
    if (formula_is_comparison(formula)) {
        double value = expression_value(graph, &formula->expression, values);
        return formula->kind == FORMULA_EQUAL ? fabs(value) : value;
    }
    double result = formula->kind == FORMULA_AND ? -INFINITY : INFINITY;
    for (size_t i = 0; i < formula->child_count; i++) {
        double child = violation(graph, &formula->children[i], values);
        result = formula->kind == FORMULA_AND ? greater(child, result) : lesser(child, result);
    }
    return result;
}

static bool narrow_to_branch(const Graph *graph, const Formula *formula, const double *values,
                             Box *box, Error *error) {
    if (formula_is_comparison(formula)) {
        TRY(!formula_is_input_bound(formula) || box_narrow(box, formula, error));
        return true;
    }
    const Formula *nearest = NULL;
    double least = INFINITY;
    for (const Formula *child = formula->children; child < formula->children + formula->child_count;
         child++) {
        if (formula->kind == FORMULA_AND) {
            TRY(narrow_to_branch(graph, child, values, box, error));
            continue;
        }
        double amount = violation(graph, child, values);
        nearest = amount < least ? child : nearest;
        least = lesser(amount, least);
    }
    return !nearest || narrow_to_branch(graph, nearest, values, box, error);
}

bool replay_columns(const Problem *problem, const double *columns, double *values, bool *holds,
                    Error *error) {
    const Graph *graph = &problem->graph;
    size_t inputs = graph->variable_count[ROLE_INPUT];
    Arena arena = {0};
    double *x = COPY(&arena, double, columns, inputs);
    Box box;
    bool ok = box_unbounded(&box, inputs, &arena, error) &&
              graph_evaluate(graph, x, values, error) &&
              narrow_to_branch(graph, &problem->property, values, &box, error) &&
              replay_point(problem, box.lower, box.upper, x, values, holds, error);
    arena_free(&arena);
    return ok;
}

typedef struct {
    Lowered *lowered;
    Solver *solver;
    const Job *job;
    size_t rows;   // the program's own
    double *point; // the last optimum
    bool *doomed;  // per row, with room for one push of each
    Column *columns;
    double *coefficients;
} Polish;

static void delete_rows_from(Polish *polish, size_t first) {
    for (size_t i = 0; i < polish->lowered->program.row_count; i++)
        polish->doomed[i] = i >= first;
    solver_delete_rows(polish->solver, polish->doomed);
}

static bool solve(Polish *polish, Solution *solution, Error *error) {
    TRY(solver_solve_lp(polish->solver, (LpSettings){0}, polish->job, solution, error));
    if (solution->values)
        memcpy(polish->point, solution->values,
               polish->lowered->program.column_count * sizeof(double));
    return true;
}

// Adds a tighter copy of a comparison, unless that leaves no point, as with half of an equation.
static bool push_row(Polish *polish, size_t row, double share, Error *error) {
    Program *program = &polish->lowered->program;
    size_t start = (size_t)program->starts[row];
    size_t count = (size_t)program->starts[row + 1] - start;
    double activity = 0;
    double size = 0;
    for (size_t k = 0; k < count; k++) {
        Column column = polish->columns[k] = program->columns[start + k];
        double value = polish->coefficients[k] = program->values[start + k];
        activity += value * polish->point[column];
        if (!program->integer[column])
            size = greater(fabs(value) *
                               greater(fabs(polish->point[column]), program->magnitude[column]),
                           size);
    }
    double side = program->row_upper[row] - share * size;
    program_add_row(program, -INFINITY, side, count, polish->columns, polish->coefficients, NULL);
    if (activity <= side)
        return true;
    Solution solution;
    TRY(solve(polish, &solution, error));
    if (!solution.values)
        delete_rows_from(polish, program->row_count - 1);
    return true;
}

static bool push_inwards(Polish *polish, double share, Error *error) {
    const Program *program = &polish->lowered->program;
    for (size_t row = polish->lowered->first_property_row; row < polish->rows; row++)
        if (isinf(program->row_lower[row]) && !job_expired(polish->job))
            TRY(push_row(polish, row, share, error));
    delete_rows_from(polish, polish->rows);
    return true;
}

static bool polish_fixed(Polish *polish, const Problem *problem, double *values, bool *holds,
                         double *bound, Error *error) {
    Solution solution;
    TRY(solve(polish, &solution, error));
    *bound = solution.bound;
    if (!solution.values)
        return true;
    bool optimizing = problem->sense != SENSE_NONE;
    if (optimizing)
        TRY(replay_columns(problem, polish->point, values, holds, error));
    for (const double *share = optimizing ? OPTIMUM_PUSHES : COUNTEREXAMPLE_PUSHES;
         *share > 0 && !*holds; share++) {
        TRY(push_inwards(polish, *share, error));
        TRY(replay_columns(problem, polish->point, values, holds, error));
    }
    return true;
}

bool polish_point(const Problem *problem, Lowered *lowered, Solver *solver, const double *columns,
                  const Job *job, double *values, bool *holds, double *bound, Error *error) {
    Program *program = &lowered->program;
    size_t count = program->column_count;
    Arena arena = {0};
    Polish polish = {.lowered = lowered,
                     .solver = solver,
                     .job = job,
                     .rows = program->row_count,
                     .point = NEW(&arena, double, count),
                     .doomed = NEW(&arena, bool, 2 * program->row_count),
                     .columns = NEW(&arena, Column, count),
                     .coefficients = NEW(&arena, double, count)};
    *holds = false;
    for (size_t j = 0; j < count; j++)
        if (program->integer[j])
            program->lower[j] = program->upper[j] = round(columns[j]);
    bool ok =
        arena_ok(&arena, error) && polish_fixed(&polish, problem, values, holds, bound, error);
    for (size_t j = 0; j < count; j++)
        if (program->integer[j]) {
            program->lower[j] = 0;
            program->upper[j] = 1;
        }
    arena_free(&arena);
    return ok;
}
