#include "search/branch/leaf.h"

#include "search/branch/proof.h"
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
    box_center(brancher->circuit, brancher->domain.box, brancher->point);
    for (const Tap *input = cone->inputs; input < cone->inputs + cone->input_count; input++)
        brancher->point[input->weight] =
            input_nearest(cone->circuit, input->weight, solution->values[input->element]);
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

static DomainSplit split_fraction(const Brancher *brancher, const double *values) {
    const Cone *cone = brancher->cone;
    DomainSplit split = {0};
    double deepest = 0;
    for (const Tap *input = cone->inputs; values && input < cone->inputs + cone->input_count;
         input++) {
        double value = values[input->element];
        double excess = input_excess(brancher, input->weight, value);
        if (excess > deepest) {
            deepest = excess;
            split = split_of_input(brancher, input->weight, value);
        }
    }
    return split;
}

// How far the relaxation's optimum leaves a neuron from its unit; 0 if only by Clp's tolerance.
static double excess_at(const Brancher *brancher, const ConeNeuron *at, const double *values) {
    const Neuron *neuron = &brancher->circuit->neurons[at->neuron];
    Range range = brancher->domain.ranges[at->neuron];
    if (!neuron_is_unstable(neuron, range))
        return 0;
    if (!values)
        return neuron->stairs ? 1 : range.upper;
    if (neuron->stairs)
        return stairs_excess(neuron, range, values[at->pre], 0, values[at->out]);
    double excess = values[at->out] - greater(values[at->pre], 0);
    return excess > CLP_EXACT_SHARE * range.upper ? excess : 0;
}

static DomainSplit split_loosest(const Brancher *brancher, const double *values) {
    const Cone *cone = brancher->cone;
    DomainSplit split = {0};
    double most = 0;
    for (const ConeNeuron *at = cone->neurons; at < cone->neurons + cone->neuron_count; at++) {
        double excess = excess_at(brancher, at, values);
        if (excess > most) {
            most = excess;
            split = split_of_neuron(brancher, at->neuron,
                                    values ? values[at->pre]
                                           : range_middle(brancher->domain.ranges[at->neuron]));
        }
    }
    return split;
}

// A sum's row is the one kind that has an error. A unit's starts with its output, and a margin's
// ends with the last column. What is left on a column is a multiplier on its range.
static void prove_bound(Brancher *brancher, Program *program, const Solution *solution) {
    const Cone *cone = brancher->cone;
    const Circuit *circuit = brancher->circuit;
    Trace *trace = brancher->trace;
    double *left = NEW(&program->arena, double, program->column_count);
    if (!left || !solution->duals) {
        circuit->prover->log->exhausted |= !left;
        return;
    }
    trace_flat_lines(trace, cone);
    trace_begin_sum(trace);
    for (size_t r = 0; r < program->row_count; r++) {
        int32_t first = program->starts[r];
        int32_t end = program->starts[r + 1];
        double dual = solution->duals[r];
        bool of_margin = end > first && (size_t)program->columns[end - 1] >= cone->slot_count;
        for (int32_t k = first + of_margin * (end - first); k < end; k++)
            left[program->columns[k]] += dual * program->values[k];
        if (!of_margin && program->row_error[r] == 0 && end == first + 2 && dual != 0)
            trace_entry(trace, circuit->names[cone->wire_at[program->columns[first]]].operand,
                        ENTRY_SHIFT, -dual * program->values[first + 1]);
    }
    for (Slot slot = 1; slot < cone->slot_count; slot++)
        if (cone->wire_at[slot] >= circuit->input_count)
            trace_multiplier(trace, wire_name(brancher->root, cone->wire_at[slot]), left[slot]);
    brancher_end_sum(brancher, solution->bound);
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
    if (brancher_must_prove(brancher, solution.bound, domain->bound))
        prove_bound(brancher, program, &solution);
    domain->bound = greater(solution.bound, domain->bound);
    if (brancher_closes(brancher, domain->bound))
        return true;
    if (job_expired(brancher->job))
        return brancher_store_domain(brancher, (DomainSplit){0});
    DomainSplit split = split_fraction(brancher, solution.values);
    split = split.kind ? split : split_loosest(brancher, solution.values);
    return split.kind ? brancher_store_domain(brancher, split)
                      : brancher_split_or_give_up(brancher, domain->bound,
                                                  solution.values ? solution.objective : NAN);
}

bool leaf_solve(Brancher *brancher) {
    Program program = {0};
    bool ok = bound_and_split(brancher, &program);
    program_free(&program);
    return ok;
}
