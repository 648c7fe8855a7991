#include "search/ensemble/descent.h"

#include "search/ensemble/diffusion.h"
#include "support/rounding.h"
#include "support/tuning.h"

#include <string.h>

#define MOST_STACK_BYTES ((size_t)2 << 30U)

// A field that waits for its second branch: the cells of one variable from `first` up to `end`.
typedef struct {
    TreeField field;
    uint32_t variable, first, end;
    double bound; // on the first row
    ProofScope scope;
} OpenBranch;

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
    OpenBranch *forks;
    size_t fork_count, fork_capacity, stack_bytes;
    TreeField field; // the subproblem in hand, unless it is closed
    double bound;    // on its first row
    double least;    // what its weighted rows had to reach when they were last bounded
    bool closed, stopped;
} DescentState;

// What the weighted rows come to at least, at a point that is still wanted.
static double least_wanted(const DescentState *state, const double *multipliers) {
    const Descent *descent = state->descent;
    size_t rows = state->field.size.rows;
    double least = 0;
    double size = 0;
    for (size_t r = 0; r < rows; r++) {
        least += multipliers[r] * (descent->floors[r] - descent->tolerances[r]);
        size += multipliers[r] * (fabs(descent->floors[r]) + descent->tolerances[r]);
    }
    return least - sum_error(rows + 1) * size;
}

// Takes each variable's most promising cell.
static void try_point(DescentState *state) {
    const TreeField *field = &state->field;
    Descent *descent = state->descent;
    const double *bounds = state->diffusion.cell_bounds;
    for (size_t v = 0; v < field->size.variables; v++) {
        uint32_t best = field->cell_starts[v];
        for (uint32_t c = best + 1; c < field->cell_starts[v + 1]; c++)
            best = bounds[c] > bounds[best] ? c : best;
        state->point[v] = best;
        state->origins[v] = field->origins[best];
    }
    bool wanted = tree_field_evaluate(field, state->point, state->scratch_leaves, state->values);
    for (size_t r = 0; wanted && r < field->size.rows; r++)
        wanted = state->values[r] >= descent->floors[r] - descent->tolerances[r];
    if (wanted)
        state->stopped = !descent->offer(descent->listener, state->origins, state->values);
}

// Moves weight to the rows that the best leaves and cells leave below their floors. A step shrinks
// when it turns round.
static void adjust_multipliers(DescentState *state) {
    TreeField *field = &state->field;
    const Diffusion *diffusion = &state->diffusion;
    size_t rows = field->size.rows;
    double *excess = state->values;
    for (size_t r = 0; r < rows; r++) {
        excess[r] = field->constants[r] - state->descent->floors[r];
        for (size_t v = 0; v < field->size.variables; v++)
            excess[r] += field->cell_weights[state->point[v] * rows + r];
    }
    for (size_t t = 0; t < field->size.trees; t++) {
        size_t leaf = field->trees[t].first_leaf;
        while (diffusion->beliefs[leaf] < diffusion->tree_bounds[t])
            leaf++;
        for (size_t r = 0; r < rows; r++)
            excess[r] += field->leaf_weights[leaf * rows + r];
    }
    double mean = 0;
    double share = 0;
    for (size_t r = 0; r < rows; r++) {
        mean += field->multipliers[r] * excess[r];
        share += field->multipliers[r] / state->scales[r];
    }
    for (size_t r = 0; r < rows; r++) {
        double scale = state->scales[r];
        double direction = excess[r] * scale < mean / share ? 1 : -1;
        double step = fabs(field->steps[r]) * (direction * field->steps[r] > 0 ? 1.25 : 0.5);
        field->steps[r] =
            direction * lesser(greater(step, LEAST_MULTIPLIER_STEP), FIRST_MULTIPLIER_STEP);
        field->multipliers[r] = greater(field->multipliers[r] * exp(field->steps[r]) / share,
                                        LEAST_MULTIPLIER_SHARE * scale);
    }
}

// Each row by itself, which also settles a field of one point. Returns how much it has killed.
static size_t check_rows(DescentState *state) {
    TreeField *field = &state->field;
    Diffusion *diffusion = &state->diffusion;
    size_t killed = 0;
    for (size_t r = 0; r < field->size.rows && !state->closed; r++) {
        state->unit[r] = 1;
        double bound = diffusion_bound(diffusion, field, state->unit, true) + diffusion->error;
        double least = least_wanted(state, state->unit);
        state->closed = bound < least;
        if (state->closed && state->descent->proof)
            descent_prove_closed(state->descent->proof, field, state->unit, true);
        state->unit[r] = 0;
        state->bound = r ? state->bound : lesser(bound, state->bound);
        killed += field->is_proven ? 0 : diffusion_prune(diffusion, field, least);
    }
    return killed;
}

static bool replace_field(DescentState *state, TreeField *parent) {
    TreeField child;
    TRY(tree_field_restrict(parent, &state->sieve, &child, &state->closed, state->error));
    arena_free(&state->field.arena);
    state->field = child;
    return true;
}

// Bounds and prunes while that pays. Leaves the cells' bounds for branching.
static bool tighten(DescentState *state) {
    TreeField *field = &state->field;
    Diffusion *diffusion = &state->diffusion;
    const Descent *descent = state->descent;
    double room = INFINITY;
    size_t killed = 0;
    for (;;) {
        size_t rows = field->size.rows;
        killed += rows > 1 ? check_rows(state) : 0;
        if (state->closed)
            return true;
        diffusion_load(diffusion, field, field->multipliers, false);
        for (int sweep = 0; sweep < DIFFUSION_SWEEPS && !job_expired(state->job); sweep++)
            diffusion_sweep(diffusion, field, sweep % 2);
        double bound = diffusion_bound(diffusion, field, field->multipliers, false);
        try_point(state);
        double least = state->least = least_wanted(state, field->multipliers);
        double before = room;
        room = bound + diffusion->error - least;
        state->bound = lesser(round_up(descent->floors[0] + round_up(room / field->multipliers[0])),
                              state->bound);
        state->closed = !state->stopped && (room < 0 || field->size.cells == field->size.variables);
        if (state->closed && descent->proof) {
            TRY(room < 0 ||
                FAIL(state->error, "only rounding keeps a point from meeting the property"));
            descent_prove_closed(descent->proof, field, field->multipliers, false);
        }
        if (state->closed || state->stopped || job_expired(state->job))
            return true;
        killed += field->is_proven ? 0 : diffusion_prune(diffusion, field, least);
        bool shrinks =
            (double)killed > RESTRICTION_SHARE * (double)(field->size.cells + field->size.leaves);
        if (rows > 1)
            adjust_multipliers(state);
        if (!shrinks && !(room < DIFFUSION_PROGRESS * before))
            return true;
        if (shrinks) {
            TRY(replace_field(state, field));
            killed = 0;
        }
        if (state->closed)
            return true;
    }
}

// Weighs the cut before each cell but the first: by how much the trees' messages change there, and
// by how near the worse side's bound is to the better's. Returns the sum.
static double weigh_cuts(const DescentState *state, size_t variable, double *weights) {
    const TreeField *field = &state->field;
    const double *bounds = state->diffusion.cell_bounds;
    uint32_t first = field->cell_starts[variable];
    uint32_t end = field->cell_starts[variable + 1];
    double *before = state->diffusion.table;
    double best = -INFINITY;
    for (uint32_t c = first; c < end; c++) {
        weights[c] = LEAST_CUT_SCORE;
        before[c - first] = best;
        best = greater(bounds[c], best);
    }
    for (uint32_t k = field->edge_starts[variable]; k < field->edge_starts[variable + 1]; k++) {
        const FactorEdge *edge = &field->edges[field->edges_by_variable[k]];
        for (const CellSegment *at = field->segments + edge->first_segment + 1;
             at < field->segments + edge->end_segment; at++)
            weights[at->first] += fabs(at->message - at[-1].message);
    }
    double sum = 0;
    double after = -INFINITY;
    for (uint32_t c = end - 1; c > first; c--) {
        after = greater(bounds[c], after);
        double room = lesser(after, before[c - first]) - state->least;
        weights[c] *= LEAST_CUT_SCORE + (room > 0 ? room / (best - state->least) : 0);
        sum += weights[c];
    }
    return sum;
}

// Cuts the variable whose cuts weigh most, at their median. The side with its best cell goes first.
static OpenBranch choose_fork(const DescentState *state) {
    const TreeField *field = &state->field;
    double *weights = state->diffusion.changes;
    OpenBranch fork = {.bound = state->bound};
    double heaviest = 0;
    for (uint32_t v = 0; v < field->size.variables; v++) {
        double sum = weigh_cuts(state, v, weights);
        fork.variable = sum > heaviest ? v : fork.variable;
        heaviest = greater(sum, heaviest);
    }
    fork.first = field->cell_starts[fork.variable];
    fork.end = field->cell_starts[fork.variable + 1];
    uint32_t cut = fork.first + 1;
    for (double sum = weights[cut]; sum < heaviest / 2 && cut + 1 < fork.end;)
        sum += weights[++cut];
    *(state->point[fork.variable] < cut ? &fork.first : &fork.end) = cut;
    return fork;
}

// Goes on with the more promising side. The field's dead are kept for the other.
static bool branch(DescentState *state) {
    OpenBranch fork = choose_fork(state);
    DescentProof *proof = state->descent->proof;
    if (proof) {
        ProofScope sides[2];
        bool upper_waits = fork.first > state->field.cell_starts[fork.variable];
        space_prove_split(proof->space, &proof->trace, fork.variable,
                          state->field.origins[upper_waits ? fork.first : fork.end], sides);
        fork.scope = sides[upper_waits];
        trace_enter(&proof->trace, sides[!upper_waits]);
    }
    OpenBranch *forks = arena_grow(&state->arena, state->forks, &state->fork_capacity,
                                   state->fork_count + 1, sizeof *forks);
    TRY(arena_ok(&state->arena, state->error));
    state->forks = forks;
    fork.field = state->field;
    state->field = (TreeField){0};
    TreeField side = fork.field;
    side.dead_cells = COPY(&fork.field.arena, bool, side.dead_cells, side.size.cells);
    side.dead_leaves = COPY(&fork.field.arena, bool, side.dead_leaves, side.size.leaves);
    forks[state->fork_count++] = fork;
    state->stack_bytes += tree_field_bytes(&side);
    TRY(arena_ok(&fork.field.arena, state->error));
    if (state->stack_bytes > MOST_STACK_BYTES)
        return FAIL(state->error, "the search over the trees passes its limit of %zu MiB",
                    MOST_STACK_BYTES >> 20U);
    memset(side.dead_cells + fork.first, true, fork.end - fork.first);
    return replace_field(state, &side);
}

static bool backtrack(DescentState *state) {
    OpenBranch *fork = &state->forks[--state->fork_count];
    TreeField *field = &fork->field;
    for (uint32_t c = field->cell_starts[fork->variable];
         c < field->cell_starts[fork->variable + 1]; c++)
        field->dead_cells[c] |= c < fork->first || c >= fork->end;
    state->bound = fork->bound;
    if (state->descent->proof)
        trace_enter(&state->descent->proof->trace, fork->scope);
    state->stack_bytes -= tree_field_bytes(field);
    bool ok = replace_field(state, field);
    arena_free(&field->arena);
    return ok;
}

static double open_bound(const DescentState *state) {
    double bound = state->closed ? -INFINITY : state->bound;
    for (size_t k = 0; k < state->fork_count; k++)
        bound = greater(state->forks[k].bound, bound);
    return bound;
}

static bool explore(DescentState *state, TreeField *root) {
    Descent *descent = state->descent;
    TRY(replace_field(state, root));
    for (;;) {
        while (state->closed && state->fork_count)
            TRY(backtrack(state));
        descent->finished = state->closed;
        if (descent->finished)
            return true;
        descent->subproblems++;
        TRY(tighten(state));
        if (state->stopped || job_expired(state->job) ||
            (!state->closed && descent->subproblems >= descent->budget))
            return true;
        job_report(state->job,
                   (Progress){"trees", descent->subproblems, 0, state->fork_count, NAN, NAN, 0});
        TRY(state->closed || branch(state));
    }
}

bool descend(Descent *descent, TreeField *root, const Job *job, Error *error) {
    DescentState state = {descent, job, error, .bound = INFINITY};
    Arena *arena = &state.arena;
    size_t rows = root->size.rows;
    state.point = NEW(arena, uint32_t, root->size.variables);
    state.origins = NEW(arena, uint32_t, root->size.variables);
    state.scratch_leaves = NEW(arena, bool, root->size.leaves);
    state.values = NEW(arena, double, rows);
    state.unit = NEW(arena, double, rows);
    state.scales = NEW(arena, double, rows);
    bool ok = sieve_reserve(&state.sieve, root, arena, error) &&
              diffusion_reserve(&state.diffusion, root, arena, error);
    for (size_t r = 0; ok && r < rows; r++) {
        state.scales[r] = root->multipliers[r];
        root->steps[r] = FIRST_MULTIPLIER_STEP;
    }
    ok = ok && explore(&state, root);
    descent->stopped = state.stopped;
    descent->bound = open_bound(&state);
    arena_free(&state.field.arena);
    for (size_t k = 0; k < state.fork_count; k++)
        arena_free(&state.forks[k].field.arena);
    arena_free(arena);
    return ok;
}
