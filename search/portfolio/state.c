#include "search/portfolio/state.h"

#include "support/rounding.h"

#include <stdlib.h>
#include <string.h>

void search_note(Search *search, Effort effort) {
    static const char *const names[] = {[BY_INTERVALS] = "intervals",
                                        [BY_ATTACK] = "attack",
                                        [BY_CROWN] = "crown",
                                        [BY_LOOSE] = "parts-and-clauses",
                                        [BY_ALPHA] = "alpha-crown"};
    if ((int)effort <= search->remainder->effort)
        return;
    search->remainder->effort = effort;
    search->remainder->method =
        effort == BY_BRANCHING ? tree_method(search->portfolio->circuit) : names[effort];
}

static int compare_trees(const void *a, const void *b) {
    double first = tree_is_open(a) ? tree_bound(a) : INFINITY;
    double second = tree_is_open(b) ? tree_bound(b) : INFINITY;
    return (first > second) - (first < second);
}

static void report(Search *search) {
    const Record *record = search->portfolio->record;
    const Remainder *remainder = search->remainder;
    double sign = sense_sign(record->problem->sense);
    double bound = lesser(remainder->bound, remainder->waiting_bound);
    Progress progress = {.phase = remainder->method,
                         .incumbent = record->found ? sign * record->objective : NAN,
                         .cases = search->open_count + remainder->waiting_cases};
    for (size_t t = 0; t < search->portfolio->goal_count; t++) {
        bound = lesser(tree_bound(&search->trees[t]), bound);
        progress.done += search->trees[t].processed;
        progress.open += t < search->open_count ? search->trees[t].frontier.count : 0;
    }
    progress.bound = isfinite(bound) ? sign * bound : NAN;
    job_report(search->job, progress);
    search->sweep.standing = progress;
}

bool search_review(Search *search) {
    for (Tree *tree = search->trees; tree < search->trees + search->open_count; tree++)
        for (size_t k = 0; k < tree->goal.count; k++) {
            double lower = search->bounds.lower[tree->goal.wires[k]];
            if (k < tree->goal.margin_count || lower > 0)
                tree->root_bound =
                    greater(k < tree->goal.margin_count ? lower : INFINITY, tree->root_bound);
        }
    qsort(search->trees, search->open_count, sizeof(Tree), compare_trees);
    while (search->open_count && !tree_is_open(&search->trees[search->open_count - 1]))
        search->open_count--;
    bool expired = job_expired(search->job);
    // The last report should name the phase that used up the time.
    if (!expired || search->branching || !search->sweep.workspaces)
        report(search);
    return search->open_count && !expired;
}

bool search_open_branchers(Search *search) {
    for (int t = 0; t < search->job->threads; t++) {
        brancher_close(&search->branchers[t]);
        TRY(brancher_open(&search->branchers[t], &search->sweep, t, search->most_wires,
                          search->error));
        search->branchers[t].job = search->job;
        search->branchers[t].weighs_rounding =
            search->branching && search->portfolio->covers_execution;
    }
    return true;
}

size_t search_list_wires(Search *search) {
    size_t count = 0;
    for (const Tree *tree = search->trees; tree < search->trees + search->open_count; tree++) {
        memcpy(search->wires + count, tree->goal.wires, tree->goal.count * sizeof(Wire));
        count += tree->goal.count;
    }
    return count;
}

bool search_bound_goals(Search *search, Bounder bounder) {
    return sweep_wires(&search->sweep, bounder, search->wires, search_list_wires(search),
                       search->error);
}

bool search_tighten(Search *search, Bounder bounder, size_t first_stage) {
    sweep_focus(&search->sweep, search->wires, search_list_wires(search));
    return sweep_neurons(&search->sweep, bounder, first_stage,
                         search->portfolio->circuit->stage_count, search->error) &&
           search_bound_goals(search, bounder) &&
           // Only CROWN goes by twins, and it gains from the narrower ranges.
           (!search->portfolio->circuit->twin_count || bounder.bound == crown_bounder().bound ||
            search_tighten(search, crown_bounder(), 0));
}
