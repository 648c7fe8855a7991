#include "search/branch/leaf.h"

#include "search/sparse.h"
#include "support/rounding.h"
#include "support/tuning.h"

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
    const Cone *cone = brancher->cone;
    if (!solution->values)
        return;
    box_center(brancher->domain.box, brancher->circuit->input_count, brancher->point);
    for (const Tap *input = cone->inputs; input < cone->inputs + cone->input_count; input++)
        brancher->point[input->weight] = solution->values[input->element];
    brancher->goal->incumbent->offer(brancher->goal->incumbent, brancher->point,
                                     solution->objective);
}

static bool prepare_for_cbc(Program *program) {
    for (size_t j = 0; j < program->column_count; j++) {
        TRY(program->magnitude[j] <= CBC_LARGEST_VALUE);
        program->magnitude[j] = lesser(program->magnitude[j], 1);
    }
    return program_integer_count(program) > 0;
}

// Loads the domain in hand, with binaries for CBC or as its relaxation. It may turn out empty.
static bool load(Brancher *brancher, Program *program, bool exact) {
    Domain *domain = &brancher->domain;
    brancher->solver = brancher->solver ? brancher->solver : solver_new();
    if (!brancher->solver)
        return FAIL_MEMORY(brancher->error);
    // The circuit's own ranges keep the guarded neurons in the cone.
    goal_cone(brancher->goal, brancher->cone, brancher->root->ranges, brancher->slots);
    TRY(sparse_from_cone(program, brancher->cone, domain->box, domain->ranges, exact,
                         brancher->error));
    if (!add_goal(brancher, program))
        domain->bound = INFINITY;
    return program_ok(program, brancher->error);
}

static bool ask_cbc(Brancher *brancher, Program *program, bool *hopeless) {
    TRY(load(brancher, program, true));
    *hopeless = brancher->domain.bound == INFINITY || !prepare_for_cbc(program);
    if (*hopeless)
        return true;
    solver_load(brancher->solver, program);
    double cutoff = goal_limit(brancher->goal, 0);
    MilpSettings settings = {.has_cutoff = isfinite(cutoff), .cutoff = cutoff, .gap = 1e-8};
    Solution solution;
    TRY(solver_solve_milp(brancher->solver, settings, brancher->job, &solution, brancher->error));
    offer(brancher, &solution);
    *hopeless = solution.status != SOLVE_STOPPED;
    return true;
}

bool leaf_seek_point(Brancher *brancher, bool *hopeless) {
    Program program = {0};
    bool ok = ask_cbc(brancher, &program, hopeless);
    program_free(&program);
    return ok;
}

// The unstable neuron that the relaxation's optimum leaves furthest above its ReLU, or NULL.
static const ConeNeuron *loosest_neuron(const Brancher *brancher, const double *values) {
    const Cone *cone = brancher->cone;
    const ConeNeuron *loosest = NULL;
    double most = 0;
    for (const ConeNeuron *at = cone->neurons; at < cone->neurons + cone->neuron_count; at++) {
        Range range = brancher->domain.ranges[at->neuron];
        double excess = values ? values[at->out] - greater(values[at->pre], 0) : range.upper;
        if (range_is_unstable(range) && excess > greater(CLP_EXACT_SHARE * range.upper, most)) {
            most = excess;
            loosest = at;
        }
    }
    return loosest;
}

static bool bound_and_split(Brancher *brancher, Program *program) {
    Domain *domain = &brancher->domain;
    TRY(load(brancher, program, false));
    if (domain->bound == INFINITY)
        return true;
    solver_load(brancher->solver, program);
    Solution solution;
    TRY(solver_solve_lp(brancher->solver, (LpSettings){0}, brancher->job, &solution,
                        brancher->error));
    offer(brancher, &solution);
    domain->bound = greater(solution.bound, domain->bound);
    if (brancher_closes(brancher, domain->bound))
        return true;
    if (job_expired(brancher->job))
        return brancher_store_domain(brancher, (DomainSplit){SPLIT_NOTHING, 0});
    const ConeNeuron *loosest = loosest_neuron(brancher, solution.values);
    if (loosest)
        return brancher_store_domain(brancher, (DomainSplit){SPLIT_NEURON, loosest->neuron});
    brancher_give_up(brancher, domain->bound, solution.values ? solution.objective : NAN);
    return true;
}

bool leaf_solve(Brancher *brancher) {
    Program program = {0};
    bool ok = bound_and_split(brancher, &program);
    program_free(&program);
    return ok;
}
