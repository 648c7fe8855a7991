#include "backend/solver/solver.h"
#include "search/sparse.h"
#include "search/tighten/bounders.h"
#include "support/rounding.h"
#include "support/tuning.h"

#include <stdlib.h>

static bool solve_wires(const Sweep *sweep, int thread, Program *program, const Wire *wires,
                        size_t count, Range *found) {
    Workspace *workspace = &sweep->workspaces[thread];
    Solver *solver = ((Solver **)sweep->bounder.context)[thread];
    Cone *cone = &workspace->cone;
    cone_begin(cone, sweep->bounds->ranges);
    for (size_t k = 0; k < count + sweep->constraint_count; k++)
        cone_need(cone, k < count ? wires[k] : sweep->constraints[k - count]);
    cone_finish(cone);
    if (cone->neuron_count == 0 && sweep->constraint_count == 0)
        return true; // CROWN was exact
    TRY(sparse_from_cone(program, cone, sweep->box, sweep->bounds->ranges, false,
                         &workspace->error));
    for (size_t c = 0; c < sweep->constraint_count; c++)
        sparse_cap(program, cone_need(cone, sweep->constraints[c]));
    solver_load(solver, program);
    for (size_t k = 0; k < 2 * count && !job_expired(sweep->job); k++) {
        size_t index = k < count ? k : k - count;
        Range *range = &found[index];
        Slot slot = cone_need(cone, wires[index]);
        Solution solution;
        program->cost[slot] = k < count ? 1 : -1;
        TRY(solver_solve_lp(solver, (LpSettings){.primal = k > 0}, sweep->job, &solution,
                            &workspace->error));
        program->cost[slot] = 0;
        if (k < count)
            range->lower = greater(solution.bound, range->lower);
        else
            range->upper = lesser(-solution.bound, range->upper);
    }
    return true;
}

static bool bound_by_lp(const Sweep *sweep, int thread, const Wire *wires, size_t count,
                        Range *found) {
    Program program = {0};
    bool ok = solve_wires(sweep, thread, &program, wires, count, found);
    program_free(&program);
    return ok;
}

bool lp_bounder_open(Bounder *bounder, const Sweep *sweep, Error *error) {
    Solver **solvers = calloc((size_t)sweep->job->threads, sizeof(Solver *));
    *bounder = (Bounder){
        .name = "lp", .batch = WIRES_PER_PROGRAM, .bound = bound_by_lp, .context = solvers};
    bool ok = solvers;
    for (int t = 0; ok && t < sweep->job->threads; t++) {
        solvers[t] = solver_new();
        ok = solvers[t];
    }
    return ok || FAIL_MEMORY(error);
}

void lp_bounder_close(Bounder *bounder, const Sweep *sweep) {
    Solver **solvers = bounder->context;
    for (int t = 0; solvers && t < sweep->job->threads; t++)
        solver_free(solvers[t]);
    free(solvers);
}
