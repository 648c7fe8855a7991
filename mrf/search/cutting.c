// The relaxations that tighten LP-S by rows: solve, add what is violated, and solve again.
#include "mrf/search/state.h"

#include "mrf/search/fractional.h"
#include "support/rounding.h"

enum {
    MAX_ROUNDS = 5000,
    // The exact search turns to branching once this many rounds in a row have each closed less than
    // POOR_SHARE of the gap.
    MAX_POOR_ROUNDS = 8,
};
#define POOR_SHARE 0.005
#define IDLE_SLACK 0.01

static bool delete_idle_cuts(MapSearch *search, const Program *program, const double *values,
                             Arena *scratch, Error *error) {
    bool *idle = NEW(scratch, bool, program->row_count);
    TRY(arena_ok(scratch, error));
    for (size_t row = search->first_cut; row < program->row_count; row++) {
        double sum = 0;
        for (int32_t k = program->starts[row]; k < program->starts[row + 1]; k++)
            sum += program->values[k] * values[program->columns[k]];
        idle[row] =
            lesser(program->row_upper[row] - sum, sum - program->row_lower[row]) > IDLE_SLACK;
    }
    solver_delete_rows(search->solver, idle);
    return true;
}

static bool add_cuts(MapSearch *search, FieldModel *model, const double *values, Arena *scratch,
                     Error *error) {
    Relaxation relaxation = search->settings.relaxation;
    if (relaxation == RELAXATION_LP_S)
        return true;
    size_t rows = model->program.row_count;
    model_complete(model, values, CUT_TOLERANCE);
    FractionalGraph graph;
    TRY(fractional_graph(model, values, scratch, &graph, error));
    if (relaxation == RELAXATION_SOCP_C)
        separate_cycle_cones(&graph, model, search->job);
    else
        TRY(separate_cycles(&graph, model, search->job, scratch, error));
    // Cycles are cheaper, and often leave nothing for the cones to do.
    if (relaxation == RELAXATION_SOCP_Q && model->program.row_count == rows)
        separate_clique_cones(&graph, search->settings.clique, model, search->job);
    return program_ok(&model->program, error);
}

// Deleting only after a rise of the bound keeps the rounds from going in circles.
static bool renew_cuts(MapSearch *search, FieldModel *model, bool rose, const double *values,
                       bool *added, Error *error) {
    Arena scratch = {0};
    bool ok = !rose || delete_idle_cuts(search, &model->program, values, &scratch, error);
    size_t rows = model->program.row_count;
    ok = ok && add_cuts(search, model, values, &scratch, error);
    *added = model->program.row_count > rows;
    arena_free(&scratch);
    return ok;
}

static void find_fractional(const Program *program, const double *values, Cutting *cutting) {
    double furthest = CUT_TOLERANCE;
    for (size_t j = 0; j < program->column_count; j++)
        if (program->integer[j] && lesser(values[j], 1 - values[j]) > furthest) {
            furthest = lesser(values[j], 1 - values[j]);
            cutting->fractional = (Column)j;
            cutting->value = values[j];
        }
}

bool map_cut_again(MapSearch *search, FieldModel *model, double elsewhere, Cutting *cutting,
                   Error *error) {
    *cutting = (Cutting){.bound = -INFINITY};
    double last = -INFINITY;
    for (int round = 0, poor = 0; round < MAX_ROUNDS && poor < MAX_POOR_ROUNDS; round++) {
        Solution solution;
        TRY(solver_solve_lp(search->solver, (LpSettings){0}, search->job, &solution, error));
        if (solution.values)
            map_round_values(search, model, solution.values);
        cutting->bound = greater(solution.bound, cutting->bound);
        cutting->fractional = NO_COLUMN;
        map_offer_bound(search, lesser(cutting->bound, elsewhere), "duals");
        if (!solution.values || map_settles(search, cutting->bound))
            return true;
        find_fractional(&model->program, solution.values, cutting);
        double rise = solution.objective - last;
        last = solution.objective;
        bool added = false;
        TRY(renew_cuts(search, model, rise > 1e-6, solution.values, &added, error));
        if (!added) {
            cutting->converged = !job_expired(search->job) && map_certifies(search, last);
            return true;
        }
        if (search->settings.relaxation == RELAXATION_NONE)
            poor = rise < POOR_SHARE * (search->energy - last) ? poor + 1 : 0;
    }
    return true;
}

bool map_cut(MapSearch *search, bool compact, FieldModel *model, Cutting *cutting, Error *error) {
    TRY(model_lower(&search->field, compact, search->job, model, error));
    solver_load(search->solver, &model->program);
    search->first_cut = model->program.row_count;
    return map_cut_again(search, model, INFINITY, cutting, error);
}
