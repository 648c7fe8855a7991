// Shares the time among the trees, the attack, tighter bounds and CBC, by their progress.
#include "search/loose/loose.h"
#include "search/portfolio/state.h"
#include "search/tighten/bounders.h"
#include "support/rounding.h"
#include "support/tuning.h"

// Beside a learner, even a dive must not overrun its turn by much.
static bool take_turn(Search *search, Tree *tree, double seconds) {
    if (search->portfolio->record->problem->sense == SENSE_NONE) {
        TRY(loose_take_turn(tree, search->branchers, LEARNING_SHARE * seconds, search->job,
                            search->error));
        if (tree->root_bound == INFINITY)
            search_note(search, BY_LOOSE);
    }
    Job job = job_slice(search->job,
                        loose_is_learning(tree->loose) ? LEARNING_SHARE * seconds : INFINITY);
    bool ok = !tree_is_open(tree) ||
              tree_run(tree, search->branchers, (Turn){clock_now() + seconds, SIZE_MAX}, &job,
                       search->error);
    for (int t = 0; t < job.threads; t++)
        search->branchers[t].job = search->job;
    return ok;
}

// Each open tree gets a turn, then the attack a share of that time.
static bool take_turns(Search *search, double seconds) {
    const Portfolio *portfolio = search->portfolio;
    bool verifies = portfolio->record->problem->sense == SENSE_NONE;
    size_t bytes =
        verifies && portfolio->circuit->smooth_count ? SMOOTH_FRONTIER_BYTES : FRONTIER_BYTES;
    double start = clock_now();
    for (Tree *tree = search->trees; tree < search->trees + search->open_count; tree++) {
        if (!tree_is_open(tree) || job_expired(search->job))
            continue;
        tree->frontier.byte_limit = bytes / search->open_count;
        TRY(take_turn(search, tree, seconds));
    }
    if (!search_review(search))
        return true;
    return search_attack(search, SIZE_MAX, ATTACK_STEPS,
                         clock_now() + ATTACK_SHARE * (clock_now() - start));
}

// How far the open trees are from closing, at their roots or as they stand.
static double total_gap(const Search *search, bool at_root) {
    double total = DBL_MIN;
    for (const Tree *tree = search->trees; tree < search->trees + search->open_count; tree++)
        total += tree->goal.incumbent->cutoff - (at_root ? tree->root_bound : tree_bound(tree));
    return total;
}

// Bounding a stage's neurons by branching can shrink a deep network's gap a hundredfold, and does
// next to nothing for others. So its pace is measured, and it runs while the trees' is slower.
typedef struct {
    size_t stage, passes; // the first stage is exact already, so its turn is α-CROWN alone
    double pace;          // expected, in e-foldings of the gap per second
    double patience; // seconds that the trees get first, since a refinement throws their work away
} TighteningEffort;

static bool bound_by_branching(Search *search, const TighteningEffort *next) {
    Bounder bounder;
    bool ok = branching_bounder_open(&bounder, &search->sweep,
                                     (BranchingEffort){.passes = next->passes}, search->error) &&
              sweep_neurons(&search->sweep, bounder, next->stage, next->stage + 1, search->error);
    branching_bounder_close(&bounder, &search->sweep);
    return ok;
}

static bool refine(Search *search, TighteningEffort *next, double trees_seconds) {
    double start = clock_now();
    double gap = total_gap(search, true);
    for (size_t t = 0; t < search->open_count; t++)
        tree_restart(&search->trees[t]);
    TRY((next->stage == 0 || bound_by_branching(search, next)) &&
        search_tighten(search, alpha_bounder(SEARCH_ALPHA_STEPS), next->stage + 1) &&
        search_open_branchers(search));
    search_review(search);
    double gain = log(gap / total_gap(search, true));
    double seconds = clock_now() - start;
    bool paid = gain >= WORTHWHILE_GAIN;
    next->pace = gain / seconds;
    next->patience = paid ? seconds / 10 : 10 * (seconds + trees_seconds);
    if (++next->stage == search->portfolio->circuit->stage_count || !paid)
        *next = (TighteningEffort){1, PASSES_GROWTH * next->passes, next->pace / 2, next->patience};
    return true;
}

// CBC can find points in a small network of loosely coupled parts, where our branching would
// multiply their cases.
static bool try_cbc(Search *search, double seconds) {
    Job slice = job_slice(search->job, seconds);
    for (size_t t = 0; t < search->open_count && !job_expired(&slice); t++)
        TRY(search->trees[t].cbc_is_hopeless ||
            tree_try_cbc(&search->trees[t], search->branchers, &slice, search->error));
    return true;
}

// β-CROWN bounds a goal's first margin, and takes the others as constraints. So the margin that is
// nearest to closing the case goes first.
static bool lead_with_best_margins(Search *search) {
    for (Tree *tree = search->trees; tree < search->trees + search->open_count; tree++) {
        Wire *wires = COPY(&search->arena, Wire, tree->goal.wires, tree->goal.count);
        TRY(arena_ok(&search->arena, search->error));
        for (size_t k = 1; k < tree->goal.margin_count; k++) {
            Wire wire = wires[k];
            if (search->bounds.lower[wire] > search->bounds.lower[wires[0]]) {
                wires[k] = wires[0];
                wires[0] = wire;
            }
        }
        tree->goal.wires = wires;
    }
    return true;
}

bool search_branch(Search *search) {
    const Circuit *circuit = search->portfolio->circuit;
    search_note(search, BY_BRANCHING);
    search->branching = true;
    TRY(lead_with_best_margins(search) && search_open_branchers(search));
    bool refinable = circuit->input_count > MOST_SPLIT_INPUTS && circuit->stage_count > 1 &&
                     !circuit->smooth_count;
    TighteningEffort refinement = {
        !search->defers_alpha, FIRST_PASSES, refinable ? 1 : 0,
        search->defers_alpha ? DEFERRED_ALPHA_PATIENCE * search->crown_seconds : FIRST_PATIENCE};
    double planted = clock_now();
    double start = planted;
    double cbc_after = circuit->products <= CBC_MOST_PRODUCTS && !circuit_is_discrete(circuit) &&
                               !circuit->lacks_ball_rows && !circuit->smooth_count
                           ? CBC_FIRST_AFTER
                           : INFINITY;
    double marked = planted; // the trees' pace is measured from here
    double marked_gap = INFINITY;
    double facets_after = FIRST_FACETS_AFTER;
    double seconds = FIRST_TURN;
    while (search_review(search)) {
        // A turn over smooth units starts by tuning their lines afresh.
        TRY(take_turns(search,
                       circuit->smooth_count ? greater(seconds, search->crown_seconds) : seconds));
        seconds = lesser(TURN_GROWTH * seconds, LONGEST_TURN);
        if (clock_now() - planted > facets_after) {
            for (size_t t = 0; t < search->open_count; t++)
                TRY(tree_fit_facets(&search->trees[t], search->branchers, search->job,
                                    &search->arena, search->error));
            facets_after = FACETS_GROWTH * (clock_now() - planted);
        }
        if (clock_now() - start > cbc_after) {
            TRY(try_cbc(search, CBC_SHARE * cbc_after));
            cbc_after *= 4;
        }
        double now = clock_now();
        if (now - marked < (marked - planted) / 2 || !search_review(search))
            continue;
        double gap = total_gap(search, false);
        if (refinement.pace > 0 && now - planted > refinement.patience &&
            log(marked_gap / gap) / (now - marked) < refinement.pace) {
            TRY(refine(search, &refinement, now - planted));
            now = planted = clock_now();
            gap = INFINITY;
            seconds = FIRST_TURN;
            facets_after = FIRST_FACETS_AFTER;
        }
        marked = now;
        marked_gap = gap;
    }
    return true;
}
