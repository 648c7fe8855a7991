#include "search/portfolio/portfolio.h"

#include "passes/bounds/condense.h"
#include "passes/proof/lemmas.h"
#include "search/loose/loose.h"
#include "search/portfolio/state.h"
#include "support/rounding.h"
#include "support/tuning.h"

// Hands the open goals over to a condensed circuit, if that pays.
static bool condense_goals(Search *search) {
    const Portfolio *portfolio = search->portfolio;
    if (portfolio->is_condensed || portfolio->circuit->twin_count || portfolio->circuit->ball ||
        (double)portfolio->circuit->products < CONDENSED_LEAST_PRODUCTS)
        return true;
    size_t count = search_list_wires(search);
    Goal *goals = NEW(&search->arena, Goal, search->open_count);
    TRY(arena_ok(&search->arena, search->error));
    for (size_t k = 0; k < portfolio->constraint_count; k++)
        search->wires[count + k] = portfolio->constraints[k];
    TRY(condense(&search->sweep, CONDENSED_GAIN, search->wires, count + portfolio->constraint_count,
                 &search->condensed, search->error));
    if (search->condensed.wire_count == 0)
        return true;
    search->successor = *portfolio;
    search->successor.is_condensed = true;
    search->successor.circuit = &search->condensed;
    search->successor.constraints = search->wires + count;
    search->successor.goals = goals;
    search->successor.goal_count = search->open_count;
    const Wire *wires = search->wires;
    for (size_t g = 0; g < search->open_count; wires += goals[g++].count) {
        goals[g] = search->trees[g].goal;
        goals[g].wires = wires;
        search->trees[g].root_bound = INFINITY;
    }
    return true;
}

// With few inputs, a tree's first boxes cost no more than tuned lines would.
static bool finish_smooth(Search *search, bool branch) {
    if (search->portfolio->circuit->input_count > MOST_FORM_INPUTS) {
        search_note(search, BY_ALPHA);
        TRY(search_bound_goals(search, alpha_bounder(SMOOTH_ROOT_STEPS)));
    }
    if (search_review(search))
        TRY(search_attack(search, 1, ROOT_ATTACK_STEPS, INFINITY));
    return !search_review(search) || !branch || search_branch(search);
}

static bool run_ladder(Search *search, bool branch) {
    search_note(search, BY_INTERVALS);
    if (!search_review(search))
        return true;
    const Portfolio *portfolio = search->portfolio;
    TRY(sweep_open(&search->sweep, &search->bounds, search->job, search->most_wires,
                   search->error));
    search->sweep.constraints = portfolio->constraints;
    search->sweep.constraint_count = portfolio->constraint_count;
    TRY(search_open_branchers(search) && search_attack(search, 1, GLANCE_STEPS, INFINITY));
    if (!search_review(search))
        return true;
    search_note(search, BY_CROWN);
    double start = clock_now();
    TRY(search_tighten(search, crown_bounder(), 0));
    search->crown_seconds = clock_now() - start;
    if (!search_review(search))
        return true;
    if (portfolio->circuit->smooth_count)
        return finish_smooth(search, branch);
    TRY(!branch || condense_goals(search));
    if (search->successor.circuit)
        return true;
    if (portfolio->circuit->input_count > MOST_SPLIT_INPUTS) {
        search_note(search, BY_ALPHA);
        TRY(search_bound_goals(search, alpha_bounder(SEARCH_ALPHA_STEPS)));
    }
    if (search_review(search))
        TRY(search_attack(search, 2, ROOT_ATTACK_STEPS, INFINITY));
    search->defers_alpha =
        (double)count_unstable(&search->bounds) * (double)portfolio->circuit->products >
        DEFERRED_ALPHA_COST;
    if (branch && portfolio->circuit->input_count > MOST_SPLIT_INPUTS && !search->defers_alpha &&
        search_review(search))
        TRY(search_tighten(search, alpha_bounder(SEARCH_ALPHA_STEPS), 0));
    return !search_review(search) || !branch || search_branch(search);
}

static bool plant_trees(Search *search) {
    const Portfolio *portfolio = search->portfolio;
    size_t wires = portfolio->constraint_count;
    search->trees = NEW(&search->arena, Tree, portfolio->goal_count);
    search->branchers = NEW(&search->arena, Brancher, (size_t)search->job->threads);
    TRY(arena_ok(&search->arena, search->error));
    for (size_t g = 0; g < portfolio->goal_count; g++) {
        search->trees[search->open_count++] =
            tree_new(portfolio->goals[g], -INFINITY, FRONTIER_BYTES);
        size_t count = portfolio->goals[g].count;
        search->most_wires = count > search->most_wires ? count : search->most_wires;
        wires += count;
    }
    search->wires = NEW(&search->arena, Wire, wires);
    return arena_ok(&search->arena, search->error);
}

// A wire that is only implied gets a branch, in which intervals contradict its comparison.
static void prove_goal(const Search *search, const Tree *tree, Trace *trace) {
    ProofScope scope = tree->scope;
    for (const Wire *wire = tree->goal.wires; wire < tree->goal.wires + tree->goal.count; wire++) {
        WireName name = wire_name(&search->bounds, *wire);
        if (!name.implied)
            continue;
        ProofScope flat = proof_new_scope(trace->prover);
        trace_enter(trace, flat);
        trace_enclose(trace, NO_NAME);
        trace_leave_for(trace, 0);
        trace_enter(trace, proof_new_scope(trace->prover));
        ProofScope start = trace->scope;
        trace_branch(trace, name.value, (Limit){-name.sign * name.offset, name.sign < 0, false},
                     flat);
        trace_leave_for(trace, scope);
        scope = start;
    }
    trace_cases(trace, &tree->goal.case_number, 1, scope);
    trace_add_to_chain(trace);
}

static void prove_closed_goals(const Search *search) {
    Trace trace = {.prover = search->portfolio->circuit->prover};
    trace_enclose(&trace, NO_NAME);
    trace_add_to_chain(&trace);
    size_t handed_over = search->successor.circuit ? search->open_count : 0;
    for (const Tree *tree = search->trees + handed_over;
         tree < search->trees + search->portfolio->goal_count; tree++)
        if (tree_bound(tree) > 0)
            prove_goal(search, tree, &trace);
    trace_free(&trace);
}

bool portfolio_search(const Portfolio *portfolio, bool branch, const Job *job, Remainder *remainder,
                      Error *error) {
    Search search = {.portfolio = portfolio, .job = job, .error = error, .remainder = remainder};
    bool ok = plant_trees(&search) &&
              circuit_bounds_open(&search.bounds, portfolio->circuit, job, &search.arena, error) &&
              run_ladder(&search, branch);
    if (ok && portfolio->circuit->prover)
        prove_closed_goals(&search);
    remainder->open_cases = search.open_count;
    for (size_t t = 0; search.trees && t < portfolio->goal_count; t++) {
        remainder->bound = lesser(tree_bound(&search.trees[t]), remainder->bound);
        remainder->interrupted |= ok && tree_is_open(&search.trees[t]);
        remainder->processed += search.trees[t].processed;
        loose_free(search.trees[t].loose);
        tree_free(&search.trees[t]);
    }
    for (int t = 0; search.branchers && t < job->threads; t++)
        brancher_close(&search.branchers[t]);
    sweep_close(&search.sweep);
    if (ok && search.successor.circuit)
        ok = portfolio_search(&search.successor, branch, job, remainder, error);
    circuit_free(&search.condensed);
    arena_free(&search.arena);
    return ok;
}
