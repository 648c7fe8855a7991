#include "search/portfolio/portfolio.h"

#include "search/portfolio/state.h"
#include "support/rounding.h"
#include "support/tuning.h"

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
    TRY(search_tighten(search, crown_bounder(), 0));
    if (!search_review(search))
        return true;
    if (portfolio->circuit->input_count > MOST_SPLIT_INPUTS) {
        search_note(search, BY_ALPHA);
        TRY(search_bound_goals(search, alpha_bounder(SEARCH_ALPHA_STEPS)));
    }
    if (search_review(search))
        TRY(search_attack(search, 2, ROOT_ATTACK_STEPS, INFINITY));
    if (branch && portfolio->circuit->input_count > MOST_SPLIT_INPUTS && search_review(search))
        TRY(search_tighten(search, alpha_bounder(SEARCH_ALPHA_STEPS), 0));
    return !search_review(search) || !branch || search_branch(search);
}

static bool plant_trees(Search *search) {
    const Portfolio *portfolio = search->portfolio;
    size_t wires = 0;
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

bool portfolio_search(const Portfolio *portfolio, bool branch, const Job *job, Remainder *remainder,
                      Error *error) {
    Search search = {.portfolio = portfolio, .job = job, .error = error, .remainder = remainder};
    bool ok = plant_trees(&search) &&
              circuit_bounds_open(&search.bounds, portfolio->circuit, job, &search.arena, error) &&
              run_ladder(&search, branch);
    remainder->open_cases = search.open_count;
    for (size_t t = 0; search.trees && t < portfolio->goal_count; t++) {
        remainder->bound = lesser(tree_bound(&search.trees[t]), remainder->bound);
        remainder->interrupted |= ok && tree_is_open(&search.trees[t]);
        remainder->processed += search.trees[t].processed;
        tree_free(&search.trees[t]);
    }
    for (int t = 0; search.branchers && t < job->threads; t++)
        brancher_close(&search.branchers[t]);
    sweep_close(&search.sweep);
    arena_free(&search.arena);
    return ok;
}
