#include "search/branch/leaf.h"

#include "search/sparse.h"
#include "support/rounding.h"

// Minimizes a new column that lies above every margin. Returns false if a constraint cannot hold.
static bool add_goal(const Brancher *brancher, Program *program) {
    const Goal *goal = brancher->goal;
    Range range = {-INFINITY, -INFINITY};
    for (size_t k = 0; k < goal->margin_count; k++)
        range = (Range){greater(program->lower[brancher->slots[k]], range.lower),
                        greater(program->upper[brancher->slots[k]], range.upper)};
    Column margin = program_add_column(program, range.lower, range.upper, false, NULL);
    for (size_t k = 0; k < goal->count && margin != NO_COLUMN; k++) {
        program->cost[margin] = 1;
        if (k < goal->margin_count)
            program_add_row(program, -INFINITY, 0, 2,
                            (Column[]){(Column)brancher->slots[k], margin}, (double[]){1, -1},
                            NULL);
        else
            TRY(sparse_cap(program, brancher->slots[k]));
    }
    return true;
}

static void offer(Brancher *brancher, const Solution *solution) {
    const Plan *plan = brancher->plan;
    if (!solution->values)
        return;
    box_center(brancher->cell.box, brancher->circuit->input_count, brancher->point);
    for (const Tap *input = plan->inputs; input < plan->inputs + plan->input_count; input++)
        brancher->point[input->weight] = solution->values[input->element];
    brancher->goal->incumbent->offer(brancher->goal->incumbent, brancher->point,
                                     solution->objective);
}

// CBC gives false answers on badly scaled programs, and scaling by loose bounds does not cure that.
static bool prepare_for_cbc(Program *program) {
    const double largest_trusted = 1e5;
    for (size_t j = 0; j < program->column_count; j++) {
        TRY(program->magnitude[j] <= largest_trusted);
        program->magnitude[j] = lesser(program->magnitude[j], 1);
    }
    return program_integer_count(program) > 0;
}

static bool solve(Brancher *brancher, Program *program) {
    Cell *cell = &brancher->cell;
    // The circuit's own ranges keep the guarded neurons in the plan.
    goal_plan(brancher->goal, brancher->plan, brancher->circuit->ranges, brancher->slots);
    TRY(sparse_from_plan(program, brancher->plan, cell->box, cell->ranges, true, brancher->error));
    if (!add_goal(brancher, program)) {
        cell->bound = INFINITY;
        return true;
    }
    TRY(program_ok(program, brancher->error));
    solver_load(brancher->solver, program);
    Solution solution;
    TRY(solver_solve_lp(brancher->solver, (LpSettings){0}, brancher->job, &solution,
                        brancher->error));
    offer(brancher, &solution);
    cell->bound = greater(solution.bound, cell->bound);

    if (!brancher_closes(brancher, cell->bound) && prepare_for_cbc(program)) {
        solver_load(brancher->solver, program);
        double cutoff = goal_limit(brancher->goal, 0);
        // With room above the cutoff, so that CBC's tolerances do not decide a near miss.
        MilpSettings settings = {.has_cutoff = isfinite(cutoff),
                                 .cutoff = cutoff + 1e-4 * (1 + fabs(cutoff)),
                                 .gap = 1e-8};
        TRY(solver_solve_milp(brancher->solver, settings, brancher->job, &solution,
                              brancher->error));
        offer(brancher, &solution);
        // Its bound counts only if it settles the cell.
        if (solution.status == SOLVE_INFEASIBLE ||
            (solution.status == SOLVE_OPTIMAL && brancher_closes(brancher, solution.bound))) {
            brancher->trusted_cbc = true;
            cell->bound = INFINITY;
        }
    }
    return true;
}

bool leaf_bound(Brancher *brancher) {
    brancher->solver = brancher->solver ? brancher->solver : solver_new();
    if (!brancher->solver)
        return FAIL_MEMORY(brancher->error);
    Program program = {0};
    bool ok = solve(brancher, &program);
    program_free(&program);
    return ok;
}

bool leaf_solve(Brancher *brancher) {
    TRY(leaf_bound(brancher));
    if (brancher_closes(brancher, brancher->cell.bound))
        return true;
    if (job_expired(brancher->job))
        return brancher_store_cell(brancher);
    brancher->unresolved = lesser(brancher->cell.bound, brancher->unresolved);
    return true;
}
