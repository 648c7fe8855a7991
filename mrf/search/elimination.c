#include "mrf/search/elimination.h"

#include "mrf/elimination/andor.h"
#include "mrf/reduce.h"
#include "mrf/search/feasible.h"
#include "support/rounding.h"

#include <string.h>

// Effort is counted in entries of tables, and the parts of a round take a like time for it.
enum {
    FIRST_EFFORT = 1 << 15,
    EFFORT_GROWTH = 4,
    SWEEPS = 6,                // over the largest clusters
    SWEEPS_PER_PRUNING = 8,    // over the smallest, since rebuilding the field costs a few
    SWEEPS_PER_DECODING = 4,   // local search costs about one
    MESSAGE_EFFORTS = 20,      // for all sweeps over the smallest
    ENTRIES_PER_CLUSTER = 32,  // what visiting a cluster costs, however small
    ORDERING_EFFORTS = 32,     // for one order, before it gives up on fill
    FEASIBILITY_EFFORTS = 32,  // while there is no labelling
    ANNEALING_EFFORTS = 16,    // less after each attempt that finds nothing better
    STEPS_PER_DIVE_STEP = 8,   // a dive that backtracks so much seldom ends
    STRIDES_PER_GAP = 64,      // at first; a stride that adds little search doubles
    STRIDES_PER_CEILING = 4096 // likewise without a labelling, when the gap means little
};
// Sweeps end once one closes less of the gap than this, and prunes less of the labels.
#define POOR_SHARE 0.002
#define POOR_PRUNING 0.05

bool elimination_is_over(const Elimination *work) {
    return work->settled || work->bound >= work->limit || map_is_closed(work->search) ||
           job_expired(work->search->job);
}

static double most_entries(const Elimination *work) {
    return (double)work->search->settings.bucket_entries;
}

static void offer_bound(Elimination *work, double ticks) {
    MapSearch *search = work->search;
    work->bound = lesser(greater(ticks, work->bound), work->limit);
    // Without a labelling the limit is still the ceiling, which every allowed one is under.
    bool infeasible = work->bound == work->limit && isinf(search->energy);
    map_offer_bound(search, infeasible ? INFINITY : ticks_to_energy(&work->scale, work->bound),
                    "buckets");
}

// Half of the gap goes to looking no further than for labellings that are better by that much.
static void lower_limit(Elimination *work) {
    double energy = work->search->energy;
    if (isinf(energy))
        return;
    double wanted = energy - gap_allowance(lesser(work->search->settings.gap, 1), energy) / 2;
    work->limit = lesser(ticks_reaching(&work->scale, wanted), work->limit);
}

// A quarter goes to the search, so that it does not tell apart labellings that all but tie.
static double search_slack(const Elimination *work) {
    const MapSearch *search = work->search;
    double least = greater(greater(search->bound, -search->energy), 0);
    double slack = gap_allowance(search->settings.gap, least) / 4 / work->scale.tick;
    return whole_ticks(lesser(slack, work->scale.ceiling));
}

static void offer_labels(Elimination *work, Buckets *buckets) {
    map_descend(work->search, &work->field);
    lower_limit(work);
    buckets->limit = work->limit;
    offer_bound(work, work->bound);
}

// Eliminates, and again for as long as that pays. Returns whether it still does.
static bool sweep(Elimination *work, Buckets *buckets, int most) {
    MapSearch *search = work->search;
    for (int count = 1;; count++) {
        double before = buckets->bound;
        buckets_forward(buckets, search->job);
        offer_bound(work, buckets->bound);
        if (elimination_is_over(work))
            return false;
        double gap = isinf(search->energy) ? buckets->bound : work->limit - buckets->bound;
        bool pays = !buckets->exact && (count == 1 || buckets->bound - before > POOR_SHARE * gap);
        bool last = !pays || count == most;
        if (last || count % SWEEPS_PER_DECODING == 1) {
            buckets_decode(buckets, search->labels);
            offer_labels(work, buckets);
        }
        if (last || elimination_is_over(work))
            return pays;
        buckets_backward(buckets, search->job);
    }
}

static bool reduce(Elimination *work, Field *from, Error *error) {
    Field reduced;
    bool ok = field_reduce(from, true, &reduced, error);
    field_free(&work->field);
    work->field = reduced;
    if (ok && isinf(field_floor(&reduced)))
        offer_bound(work, INFINITY);
    return ok;
}

// Sweeps over the smallest clusters, which then become the field, less the labels that cannot win.
static bool pass_messages(Elimination *work, double *spent, bool *pays, Error *error) {
    const Job *job = work->search->job;
    Buckets buckets;
    Field shifted = {0};
    for (uint32_t k = 0, count = work->field.variable_count; k < count; k++)
        work->trial.variables[k] = count - 1 - k;
    bool ok = buckets_plan(&work->field, work->trial.variables, 0, &buckets, error) &&
              buckets_fill(&buckets, work->limit, job, error);
    *pays = ok && sweep(work, &buckets, SWEEPS_PER_PRUNING);
    *spent += SWEEPS_PER_PRUNING *
              (buckets.entries + ENTRIES_PER_CLUSTER * (double)buckets.cluster_count);
    if (ok && !elimination_is_over(work)) {
        buckets_backward(&buckets, job);
        ok = buckets_to_field(&buckets, &shifted, error);
        size_t pruned = ok ? buckets_prune(&buckets, shifted.node_cost) : 0;
        uint32_t before = work->field.node_count;
        ok = ok && reduce(work, &shifted, error);
        work->ordered &= work->field.node_count == before;
        *pays |= (double)pruned > POOR_PRUNING * (before - work->field.variable_count);
    }
    field_free(&shifted);
    arena_free(&buckets.arena);
    return ok;
}

// An exact elimination needs neither more sweeps nor a search, so it may be larger.
static bool can_be_exact(const Elimination *work) {
    return work->ordering.entries <= lesser(SWEEPS * work->effort, most_entries(work));
}

static bool improve_order(Elimination *work, Error *error) {
    OrderingLimits limits = {INFINITY, ORDERING_EFFORTS * work->effort};
    double spent = 0;
    do {
        TRY(ordering_by_fill(&work->field, work->seed++, limits, work->search->job, &work->trial,
                             error));
        spent += (double)work->trial.work;
        if (!work->ordered || work->trial.entries < work->ordering.entries) {
            Ordering worse = work->ordering;
            work->ordering = work->trial;
            work->trial = worse;
        }
        work->ordered = true;
    } while (spent < work->effort && !can_be_exact(work) && isfinite(work->ordering.entries) &&
             !elimination_is_over(work));
    return true;
}

// The largest clusters whose entries the round can afford.
static bool plan(Elimination *work, Buckets *buckets, Error *error) {
    double affordable = lesser(can_be_exact(work) ? INFINITY : work->effort, most_entries(work));
    for (double largest = affordable;;) {
        TRY(buckets_plan(&work->field, work->ordering.variables, (size_t)largest, buckets, error));
        double excess = (double)buckets->entries / affordable;
        if (excess <= 1 || largest < 1 || job_expired(work->search->job))
            return true;
        largest /= greater(excess, 2);
        arena_free(&buckets->arena);
    }
}

static void take_labels(Elimination *work, Buckets *buckets, const AndOrSearch *tree) {
    memcpy(work->search->labels, tree->labels, work->field.variable_count * sizeof *tree->labels);
    offer_labels(work, buckets);
}

static bool dive(Elimination *work, Buckets *buckets, size_t steps, Error *error) {
    AndOrSearch tree;
    bool ok = andor_begin(buckets, INFINITY, steps, work->search->job, &tree, error);
    double ticks = 0;
    if (ok && andor_solve(&tree, work->limit - buckets->bound, &ticks) == ANDOR_FOUND)
        take_labels(work, buckets, &tree);
    arena_free(&tree.arena);
    return ok;
}

// Iterative deepening: the bound rises as it goes, and a poor labelling costs no search.
static void deepen(Elimination *work, Buckets *buckets, AndOrSearch *tree) {
    double stride = (work->limit - work->bound) /
                    (isinf(work->search->energy) ? STRIDES_PER_CEILING : STRIDES_PER_GAP);
    for (size_t last_steps = 0; !elimination_is_over(work);) {
        double goal = work->bound + 1.5 * stride < work->limit
                          ? work->bound + whole_ticks(stride) + 1
                          : work->limit;
        double ticks = 0;
        size_t first_step = tree->steps;
        AndOrStatus status = andor_solve(tree, goal - buckets->bound + tree->slack, &ticks);
        if (status == ANDOR_STOPPED)
            return;
        if (status == ANDOR_FOUND)
            take_labels(work, buckets, tree);
        offer_bound(work, buckets->bound + ticks - tree->slack);
        if (status == ANDOR_FOUND) {
            work->settled = true;
            return;
        }
        size_t steps = tree->steps - first_step;
        stride *= steps < 2 * last_steps ? 2 : 1;
        stride /= last_steps && steps > 8 * last_steps ? 1.5 : 1;
        last_steps = steps;
    }
}

static bool search_buckets(Elimination *work, Buckets *buckets, Error *error) {
    size_t steps = (size_t)lesser(work->effort, 0x1p60) + 4 * (size_t)work->field.variable_count;
    TRY(dive(work, buckets, steps / STEPS_PER_DIVE_STEP, error));
    if (elimination_is_over(work))
        return true;
    AndOrSearch tree;
    bool ok = andor_begin(buckets, search_slack(work), steps, work->search->job, &tree, error);
    if (ok)
        deepen(work, buckets, &tree);
    arena_free(&tree.arena);
    return ok;
}

static bool eliminate_and_search(Elimination *work, Error *error) {
    Buckets buckets;
    bool ok = plan(work, &buckets, error);
    if (ok && !elimination_is_over(work)) {
        ok = buckets_fill(&buckets, work->limit, work->search->job, error);
        if (ok)
            sweep(work, &buckets, SWEEPS);
        work->settled |= buckets.exact;
        ok = ok && (elimination_is_over(work) || search_buckets(work, &buckets, error));
    }
    arena_free(&buckets.arena);
    return ok;
}

// From the labels that the buckets suggested last.
static bool find_any(Elimination *work, Error *error) {
    MapSearch *search = work->search;
    Outcome outcome = OUTCOME_UNKNOWN;
    TRY(labelling_find(&work->field, FEASIBILITY_EFFORTS * work->effort, search->job,
                       search->labels, &outcome, error));
    if (outcome == OUTCOME_SOLVED)
        map_descend(search, &work->field);
    if (outcome == OUTCOME_INFEASIBLE)
        offer_bound(work, INFINITY);
    return true;
}

// On a dense field it beats the buckets' labellings; among many zeros it finds none.
static void anneal(Elimination *work) {
    double before = work->search->energy;
    double doubt = 1 + work->vain_annealings * work->vain_annealings;
    map_anneal(work->search, INFINITY, ANNEALING_EFFORTS * work->effort / doubt);
    work->vain_annealings = work->search->energy < before ? 0 : work->vain_annealings + 1;
}

bool elimination_round(Elimination *work, Error *error) {
    lower_limit(work);
    offer_bound(work, work->bound);
    if (!work->ordered)
        TRY(improve_order(work, error));
    bool pays = !can_be_exact(work);
    for (double spent = 0;
         pays && spent < MESSAGE_EFFORTS * work->effort && !elimination_is_over(work);)
        TRY(pass_messages(work, &spent, &pays, error));
    if (!elimination_is_over(work) && !(work->ordered && can_be_exact(work)))
        TRY(improve_order(work, error));
    TRY(elimination_is_over(work) || eliminate_and_search(work, error));
    if (!elimination_is_over(work) && isinf(work->search->energy))
        TRY(find_any(work, error));
    if (!elimination_is_over(work))
        anneal(work);
    work->effort *= EFFORT_GROWTH;
    return true;
}

bool elimination_begin(MapSearch *search, Elimination *work, Error *error) {
    *work = (Elimination){.search = search};
    uint32_t count = search->field.variable_count;
    work->ordering.variables = NEW(&work->arena, uint32_t, count);
    work->trial.variables = NEW(&work->arena, uint32_t, count);
    TRY(arena_ok(&work->arena, error) &&
        ticks_count(&search->field, search->energy, &work->field, &work->scale, error));
    work->limit = work->scale.ceiling;
    work->effort = greater(FIRST_EFFORT, 2 * (double)field_entry_count(&work->field));
    return true;
}

void elimination_end(Elimination *work) {
    field_free(&work->field);
    arena_free(&work->arena);
}
