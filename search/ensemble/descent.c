#include "search/ensemble/descent.h"

#include "search/ensemble/diffusion.h"
#include "support/rounding.h"

#include <string.h>

// A round is this many sweeps and a bound. Rounds go on while each leaves at most this share of the
// room above the floors, and the forest is restricted when this share of it has died. Halving or
// doubling any of them changes the time by less than a fifth.
enum { SWEEPS = 4 };
#define PROGRESS 0.7
#define SHRINKAGE 0.1
// Of the logarithm of a multiplier.
#define FIRST_STEP 0.5
#define LEAST_STEP 0.02
// No row's share of the multipliers falls below this, so that it can come back.
#define LEAST_SHARE 1e-4
// Keeps a cut in the running that no message or bound speaks for.
#define FAINT 1e-9
#define MOST_STACK_BYTES ((size_t)2 << 30U)

// A forest that waits for its second branch: the cells of one variable from `first` up to `end`.
typedef struct {
    Forest forest;
    uint32_t variable, first, end;
    double bound; // on the first row
} Fork;

typedef struct {
    Descent *descent;
    const Job *job;
    Error *error;
    Arena arena;
    Sieve sieve;
    Diffusion diffusion;
    uint32_t *point, *origins; // per variable
    bool *scratch_leaves;
    double *values, *unit; // per row
    double *scales;        // per row: its first multiplier
    Fork *forks;
    size_t fork_count, fork_capacity, stack_bytes;
    Forest forest; // the subproblem in hand, unless it is closed
    double bound;  // on its first row
    double least;  // what its weighted rows had to reach when they were last bounded
    bool closed, stopped;
} Explorer;

// What the weighted rows come to at least, at a point that is still wanted.
static double least_wanted(const Explorer *explorer, const double *multipliers) {
    const Descent *descent = explorer->descent;
    size_t rows = explorer->forest.size.rows;
    double least = 0;
    double size = 0;
    for (size_t r = 0; r < rows; r++) {
        least += multipliers[r] * (descent->floors[r] - descent->tolerances[r]);
        size += multipliers[r] * (fabs(descent->floors[r]) + descent->tolerances[r]);
    }
    return least - sum_error(rows + 1) * size;
}

// Takes each variable's most promising cell.
static void try_point(Explorer *explorer) {
    const Forest *forest = &explorer->forest;
    Descent *descent = explorer->descent;
    const double *bounds = explorer->diffusion.cell_bounds;
    for (size_t v = 0; v < forest->size.variables; v++) {
        uint32_t best = forest->cell_starts[v];
        for (uint32_t c = best + 1; c < forest->cell_starts[v + 1]; c++)
            best = bounds[c] > bounds[best] ? c : best;
        explorer->point[v] = best;
        explorer->origins[v] = forest->origins[best];
    }
    bool wanted =
        forest_evaluate(forest, explorer->point, explorer->scratch_leaves, explorer->values);
    for (size_t r = 0; wanted && r < forest->size.rows; r++)
        wanted = explorer->values[r] >= descent->floors[r] - descent->tolerances[r];
    if (wanted)
        explorer->stopped = !descent->offer(descent->listener, explorer->origins, explorer->values);
}

// Moves weight to the rows that the best leaves and cells leave below their floors. A step shrinks
// when it turns round.
static void adjust_multipliers(Explorer *explorer) {
    Forest *forest = &explorer->forest;
    const Diffusion *diffusion = &explorer->diffusion;
    size_t rows = forest->size.rows;
    double *excess = explorer->values;
    for (size_t r = 0; r < rows; r++) {
        excess[r] = forest->constants[r] - explorer->descent->floors[r];
        for (size_t v = 0; v < forest->size.variables; v++)
            excess[r] += forest->cell_weights[explorer->point[v] * rows + r];
    }
    for (size_t t = 0; t < forest->size.trees; t++) {
        size_t leaf = forest->trees[t].first_leaf;
        while (diffusion->beliefs[leaf] < diffusion->tree_bounds[t])
            leaf++;
        for (size_t r = 0; r < rows; r++)
            excess[r] += forest->leaf_weights[leaf * rows + r];
    }
    double mean = 0;
    double share = 0;
    for (size_t r = 0; r < rows; r++) {
        mean += forest->multipliers[r] * excess[r];
        share += forest->multipliers[r] / explorer->scales[r];
    }
    for (size_t r = 0; r < rows; r++) {
        double scale = explorer->scales[r];
        double direction = excess[r] * scale < mean / share ? 1 : -1;
        double step = fabs(forest->steps[r]) * (direction * forest->steps[r] > 0 ? 1.25 : 0.5);
        forest->steps[r] = direction * lesser(greater(step, LEAST_STEP), FIRST_STEP);
        forest->multipliers[r] =
            greater(forest->multipliers[r] * exp(forest->steps[r]) / share, LEAST_SHARE * scale);
    }
}

// Each row by itself, which also settles a forest of one point. Returns how much it has killed.
static size_t check_rows(Explorer *explorer) {
    Forest *forest = &explorer->forest;
    Diffusion *diffusion = &explorer->diffusion;
    size_t killed = 0;
    for (size_t r = 0; r < forest->size.rows && !explorer->closed; r++) {
        explorer->unit[r] = 1;
        double bound = diffusion_bound(diffusion, forest, explorer->unit, true) + diffusion->error;
        double least = least_wanted(explorer, explorer->unit);
        explorer->unit[r] = 0;
        explorer->closed = bound < least;
        explorer->bound = r ? explorer->bound : lesser(bound, explorer->bound);
        killed += diffusion_prune(diffusion, forest, least);
    }
    return killed;
}

static bool replace_forest(Explorer *explorer, Forest *parent) {
    Forest child;
    TRY(forest_restrict(parent, &explorer->sieve, &child, &explorer->closed, explorer->error));
    arena_free(&explorer->forest.arena);
    explorer->forest = child;
    return true;
}

// Bounds and prunes while that pays. Leaves the cells' bounds for branching.
static bool tighten(Explorer *explorer) {
    Forest *forest = &explorer->forest;
    Diffusion *diffusion = &explorer->diffusion;
    const Descent *descent = explorer->descent;
    double room = INFINITY;
    size_t killed = 0;
    for (;;) {
        size_t rows = forest->size.rows;
        killed += rows > 1 ? check_rows(explorer) : 0;
        if (explorer->closed)
            return true;
        diffusion_load(diffusion, forest, forest->multipliers, false);
        for (int sweep = 0; sweep < SWEEPS && !job_expired(explorer->job); sweep++)
            diffusion_sweep(diffusion, forest, sweep % 2);
        double bound = diffusion_bound(diffusion, forest, forest->multipliers, false);
        try_point(explorer);
        double least = explorer->least = least_wanted(explorer, forest->multipliers);
        double before = room;
        room = bound + diffusion->error - least;
        explorer->bound =
            lesser(round_up(descent->floors[0] + round_up(room / forest->multipliers[0])),
                   explorer->bound);
        explorer->closed =
            !explorer->stopped && (room < 0 || forest->size.cells == forest->size.variables);
        if (explorer->closed || explorer->stopped || job_expired(explorer->job))
            return true;
        killed += diffusion_prune(diffusion, forest, least);
        bool shrinks =
            (double)killed > SHRINKAGE * (double)(forest->size.cells + forest->size.leaves);
        if (rows > 1)
            adjust_multipliers(explorer);
        if (!shrinks && !(room < PROGRESS * before))
            return true;
        if (shrinks) {
            TRY(replace_forest(explorer, forest));
            killed = 0;
        }
        if (explorer->closed)
            return true;
    }
}

// Weighs the cut before each cell but the first: by how much the trees' messages change there, and
// by how near the worse side's bound is to the better's. Returns the sum.
static double weigh_cuts(const Explorer *explorer, size_t variable, double *weights) {
    const Forest *forest = &explorer->forest;
    const double *bounds = explorer->diffusion.cell_bounds;
    uint32_t first = forest->cell_starts[variable];
    uint32_t end = forest->cell_starts[variable + 1];
    double *before = explorer->diffusion.table;
    double best = -INFINITY;
    for (uint32_t c = first; c < end; c++) {
        weights[c] = FAINT;
        before[c - first] = best;
        best = greater(bounds[c], best);
    }
    for (uint32_t k = forest->edge_starts[variable]; k < forest->edge_starts[variable + 1]; k++) {
        const ForestEdge *edge = &forest->edges[forest->edges_by_variable[k]];
        for (const CellSegment *at = forest->segments + edge->first_segment + 1;
             at < forest->segments + edge->end_segment; at++)
            weights[at->first] += fabs(at->message - at[-1].message);
    }
    double sum = 0;
    double after = -INFINITY;
    for (uint32_t c = end - 1; c > first; c--) {
        after = greater(bounds[c], after);
        double room = lesser(after, before[c - first]) - explorer->least;
        weights[c] *= FAINT + (room > 0 ? room / (best - explorer->least) : 0);
        sum += weights[c];
    }
    return sum;
}

// Cuts the variable whose cuts weigh most, at their median. The side with its best cell goes first.
static Fork choose_fork(const Explorer *explorer) {
    const Forest *forest = &explorer->forest;
    double *weights = explorer->diffusion.changes;
    Fork fork = {.bound = explorer->bound};
    double heaviest = 0;
    for (uint32_t v = 0; v < forest->size.variables; v++) {
        double sum = weigh_cuts(explorer, v, weights);
        fork.variable = sum > heaviest ? v : fork.variable;
        heaviest = greater(sum, heaviest);
    }
    fork.first = forest->cell_starts[fork.variable];
    fork.end = forest->cell_starts[fork.variable + 1];
    uint32_t cut = fork.first + 1;
    for (double sum = weights[cut]; sum < heaviest / 2 && cut + 1 < fork.end;)
        sum += weights[++cut];
    *(explorer->point[fork.variable] < cut ? &fork.first : &fork.end) = cut;
    return fork;
}

// Goes on with the more promising side. The forest's dead are kept for the other.
static bool branch(Explorer *explorer) {
    Fork fork = choose_fork(explorer);
    Fork *forks = arena_grow(&explorer->arena, explorer->forks, &explorer->fork_capacity,
                             explorer->fork_count + 1, sizeof *forks);
    TRY(arena_ok(&explorer->arena, explorer->error));
    explorer->forks = forks;
    fork.forest = explorer->forest;
    explorer->forest = (Forest){0};
    Forest side = fork.forest;
    side.dead_cells = COPY(&fork.forest.arena, bool, side.dead_cells, side.size.cells);
    side.dead_leaves = COPY(&fork.forest.arena, bool, side.dead_leaves, side.size.leaves);
    forks[explorer->fork_count++] = fork;
    explorer->stack_bytes += forest_bytes(&side);
    TRY(arena_ok(&fork.forest.arena, explorer->error));
    if (explorer->stack_bytes > MOST_STACK_BYTES)
        return FAIL(explorer->error, "the search over the trees passes its limit of %zu MiB",
                    MOST_STACK_BYTES >> 20U);
    memset(side.dead_cells + fork.first, true, fork.end - fork.first);
    return replace_forest(explorer, &side);
}

static bool backtrack(Explorer *explorer) {
    Fork *fork = &explorer->forks[--explorer->fork_count];
    Forest *forest = &fork->forest;
    for (uint32_t c = forest->cell_starts[fork->variable];
         c < forest->cell_starts[fork->variable + 1]; c++)
        forest->dead_cells[c] |= c < fork->first || c >= fork->end;
    explorer->bound = fork->bound;
    explorer->stack_bytes -= forest_bytes(forest);
    bool ok = replace_forest(explorer, forest);
    arena_free(&forest->arena);
    return ok;
}

static double open_bound(const Explorer *explorer) {
    double bound = explorer->closed ? -INFINITY : explorer->bound;
    for (size_t k = 0; k < explorer->fork_count; k++)
        bound = greater(explorer->forks[k].bound, bound);
    return bound;
}

static bool explore(Explorer *explorer, Forest *root) {
    Descent *descent = explorer->descent;
    TRY(replace_forest(explorer, root));
    for (;;) {
        while (explorer->closed && explorer->fork_count)
            TRY(backtrack(explorer));
        descent->finished = explorer->closed;
        if (descent->finished)
            return true;
        descent->subproblems++;
        TRY(tighten(explorer));
        if (explorer->stopped || job_expired(explorer->job) ||
            (!explorer->closed && descent->subproblems >= descent->budget))
            return true;
        job_report(explorer->job,
                   (Progress){"trees", descent->subproblems, 0, explorer->fork_count, NAN, NAN, 0});
        TRY(explorer->closed || branch(explorer));
    }
}

bool descend(Descent *descent, Forest *root, const Job *job, Error *error) {
    Explorer explorer = {descent, job, error, .bound = INFINITY};
    Arena *arena = &explorer.arena;
    size_t rows = root->size.rows;
    explorer.point = NEW(arena, uint32_t, root->size.variables);
    explorer.origins = NEW(arena, uint32_t, root->size.variables);
    explorer.scratch_leaves = NEW(arena, bool, root->size.leaves);
    explorer.values = NEW(arena, double, rows);
    explorer.unit = NEW(arena, double, rows);
    explorer.scales = NEW(arena, double, rows);
    bool ok = sieve_reserve(&explorer.sieve, root, arena, error) &&
              diffusion_reserve(&explorer.diffusion, root, arena, error);
    for (size_t r = 0; ok && r < rows; r++) {
        explorer.scales[r] = root->multipliers[r];
        root->steps[r] = FIRST_STEP;
    }
    ok = ok && explore(&explorer, root);
    descent->stopped = explorer.stopped;
    descent->bound = open_bound(&explorer);
    arena_free(&explorer.forest.arena);
    for (size_t k = 0; k < explorer.fork_count; k++)
        arena_free(&explorer.forks[k].forest.arena);
    arena_free(arena);
    return ok;
}
