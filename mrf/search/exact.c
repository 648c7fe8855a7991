// The proven optimum. On a pairwise field, message passing settles the easy cases and shrinks
// others; elimination takes the narrow ones; cycle inequalities on Clp settle most of the rest; CBC
// branches on what is still fractional. With hyperedges, elimination leads and the solvers get
// turns.
#include "mrf/search/state.h"

#include "mrf/reduce.h"
#include "mrf/search/elimination.h"
#include "mrf/search/messages.h"
#include "support/rounding.h"

enum {
    SWEEPS_PER_ASSESSMENT = 4,
    MAX_ASSESSMENTS = 500,
    // Branches that are tried before CBC: more of them where its fresh start would cost more.
    MIN_BRANCHES = 4,
    COLUMNS_PER_BRANCH = 50,
    MAX_BRANCHES = 400,
    SWEEPS_PER_VARIABLE_BEFORE_BRANCHING = 50,
    MAX_ANNEALING_WORK = 50000000,
    // With more edges a field is seldom narrow, and asking would slow down those that Clp settles.
    FEW_EDGES = 1000,
};
// Message passing ends once an assessment finds less of the gap closed than this.
#define POOR_SHARE 0.005
// CBC may overlook a cost that is this much smaller than the largest.
#define CBC_RESOLUTION 1e-9
// Entries of an exact elimination that take about as long as starting Clp, and as its LP per link.
#define ENTRIES_PER_WORKER 1e6
#define ENTRIES_PER_LINK 200
// This many times more entries than fit in memory still leave the search little to do.
#define NARROW_EXCESS 16
#define SECONDS_PER_ENTRY 4e-9
// The solvers' turn after a round of elimination, as a share of that round's time. A shorter turn
// would not see Clp through the LP, or CBC through its root.
#define SOLVER_SHARE 0.5
#define SHORTEST_CLP_TURN 0.03
#define SECONDS_PER_COLUMN 2e-6
#define SHORTEST_CBC_TURN 2
// A field whose exact elimination needs more entries, such as a noisy-or network, is more often
// Clp's than not. Its first turn comes earlier, and is this many of the shortest.
#define WIDE_ENTRIES 0x1p50
#define WIDE_FIRST_TURNS 6

static bool is_over(const MapSearch *search) {
    return map_is_closed(search) || job_expired(search->job);
}

static void pass_messages(MapSearch *search, Messages *messages) {
    for (int assessment = 0; assessment < MAX_ASSESSMENTS; assessment++) {
        for (int sweep = 0; sweep < SWEEPS_PER_ASSESSMENT; sweep++)
            messages_sweep(messages, search->job, search->labels);
        map_descend(search, &search->field);
        double before = messages->bound;
        messages_assess(messages);
        map_offer_bound(search, messages->bound, "messages");
        if (is_over(search) ||
            messages->bound - before < POOR_SHARE * (search->energy - messages->bound))
            return;
    }
}

static bool presolve(MapSearch *search, Error *error) {
    Messages messages;
    bool ok = messages_start(&search->field, &messages, error);
    if (ok)
        pass_messages(search, &messages);
    if (ok && !is_over(search)) {
        // A small share of the LP's time, which grows with the tables and faster than the field.
        const Field *field = &search->field;
        map_anneal(search,
                   sqrt(field->variable_count) * field->link_count / (2 * field->edge_count + 1),
                   MAX_ANNEALING_WORK);
        messages_prune(&messages, search->energy);
        Field pruned = *field;
        ok = field_reduce(&pruned, true, &search->field, error);
        field_free(&pruned);
        if (ok)
            map_offer_bound(search, field_floor(&search->field), "messages");
    }
    arena_free(&messages.arena);
    return ok;
}

// A large field is often fractional in only a few spots, which a few branches from Clp's last basis
// settle. Raises the parent's bound to the lesser of its two children's.
static bool probe(MapSearch *search, FieldModel *model, Cutting *parent, double elsewhere,
                  size_t *branches_left, Error *error) {
    Column column = parent->fractional;
    if (column == NO_COLUMN)
        return true;
    Program *program = &model->program;
    double bounds[2] = {parent->bound, parent->bound};
    for (int side = 0;
         side < 2 && *branches_left && !is_over(search) && !map_settles(search, parent->bound);
         side++) {
        --*branches_left;
        program->lower[column] = program->upper[column] = (parent->value > 0.5) != side;
        double others = lesser(bounds[1 - side], elsewhere);
        Cutting child;
        TRY(map_cut_again(search, model, others, &child, error));
        child.bound = greater(child.bound, parent->bound);
        TRY(probe(search, model, &child, others, branches_left, error));
        bounds[side] = child.bound;
    }
    program->lower[column] = 0;
    program->upper[column] = 1;
    parent->bound = lesser(bounds[0], bounds[1]);
    map_offer_bound(search, lesser(parent->bound, elsewhere), "duals");
    return true;
}

static bool has_moderate_costs(const MapSearch *search) {
    return field_largest_cost(&search->field) <= LARGEST_MODERATE_COST;
}

static bool branch(MapSearch *search, const FieldModel *model, Error *error) {
    if (!search->field.hyperedge_count)
        map_anneal(search,
                   (double)SWEEPS_PER_VARIABLE_BEFORE_BRANCHING * search->field.variable_count,
                   MAX_ANNEALING_WORK);
    if (is_over(search))
        return true;
    // Half of the gap is spent on the cutoff, and half on CBC's own test.
    double gap = search->settings.gap / 2;
    MilpSettings settings = {.has_cutoff = isfinite(search->energy), .gap = gap};
    if (settings.has_cutoff)
        settings.cutoff = search->energy - gap_allowance(gap, search->energy);
    Solution solution;
    TRY(solver_solve_milp(search->solver, settings, search->job, &solution, error));
    if (solution.values)
        map_round_values(search, model, solution.values);
    // By this much CBC's bound may be too high.
    double doubt =
        has_moderate_costs(search) ? 0 : CBC_RESOLUTION * field_largest_cost(&search->field);
    map_offer_bound(search, solution.bound - doubt, "cbc");
    return true;
}

static bool cut_and_probe(MapSearch *search, FieldModel *model, Error *error) {
    Cutting root;
    TRY(map_cut(search, has_moderate_costs(search), model, &root, error));
    size_t branches = MIN_BRANCHES + model->program.column_count / COLUMNS_PER_BRANCH;
    branches = branches < MAX_BRANCHES ? branches : MAX_BRANCHES;
    return probe(search, model, &root, INFINITY, &branches, error);
}

static bool run_solvers(MapSearch *search, double seconds, bool with_cbc, Error *error) {
    const Job *job = search->job;
    Job slice = job_slice(job, seconds);
    search->job = &slice;
    FieldModel model = {0};
    bool ok = cut_and_probe(search, &model, error) &&
              (!with_cbc || is_over(search) || branch(search, &model, error));
    model_free(&model);
    search->job = job;
    return ok;
}

typedef struct {
    bool given;   // at least one
    bool relaxed; // Clp has had one that it did not use up, and so has no more to say
} SolverTurns;

static bool give_turn(const Elimination *work, double round_seconds, SolverTurns *turns,
                      Error *error) {
    MapSearch *search = work->search;
    double shortest =
        SHORTEST_CLP_TURN + SECONDS_PER_COLUMN * (double)field_entry_count(&search->field);
    double seconds = SOLVER_SHARE * round_seconds;
    bool with_cbc = seconds >= SHORTEST_CBC_TURN;
    if (!turns->given && work->ordering.entries > WIDE_ENTRIES && 2 * round_seconds > shortest)
        seconds = greater(WIDE_FIRST_TURNS * shortest, seconds);
    if (seconds < shortest || (turns->relaxed && !with_cbc))
        return true;
    double start = clock_now();
    TRY(run_solvers(search, seconds, with_cbc, error));
    turns->given = true;
    turns->relaxed |= clock_now() - start < seconds;
    return true;
}

static bool eliminate(MapSearch *search, bool with_solvers, Error *error) {
    SolverTurns turns = {0};
    Elimination work;
    bool ok = elimination_begin(search, &work, error);
    while (ok && !elimination_is_over(&work)) {
        double start = clock_now();
        ok = elimination_round(&work, error);
        if (ok && with_solvers && !elimination_is_over(&work))
            ok = give_turn(&work, clock_now() - start, &turns, error);
    }
    elimination_end(&work);
    return ok;
}

// INFINITY unless the field is narrow.
static bool count_bucket_entries(const MapSearch *search, double *entries, Error *error) {
    const Field *field = &search->field;
    OrderingLimits limits = {NARROW_EXCESS * (double)search->settings.bucket_entries,
                             ENTRIES_PER_WORKER + (double)field->link_count};
    Arena scratch = {0};
    Ordering ordering = {.variables = NEW(&scratch, uint32_t, field->variable_count)};
    bool ok = arena_ok(&scratch, error) &&
              ordering_by_fill(field, 0, limits, search->job, &ordering, error);
    *entries = ordering.entries <= limits.entries ? ordering.entries : INFINITY;
    arena_free(&scratch);
    return ok;
}

static bool solve_pairwise(MapSearch *search, Error *error) {
    bool few = search->field.edge_count <= FEW_EDGES;
    double entries = INFINITY;
    TRY(!few || count_bucket_entries(search, &entries, error));
    if (isfinite(entries)) {
        if (entries > ENTRIES_PER_WORKER + ENTRIES_PER_LINK * (double)search->field.link_count)
            TRY(run_solvers(search, SECONDS_PER_ENTRY * entries, false, error));
        return is_over(search) || eliminate(search, false, error);
    }
    FieldModel model = {0};
    bool ok = cut_and_probe(search, &model, error) &&
              (few || is_over(search) || count_bucket_entries(search, &entries, error));
    if (ok && !is_over(search))
        ok = isfinite(entries) ? eliminate(search, false, error) : branch(search, &model, error);
    model_free(&model);
    return ok;
}

// Huge costs can keep the gap open. A better labelling may then let the next pass forbid them.
bool map_exact(MapSearch *search, Error *error) {
    for (;;) {
        bool pairwise = !search->field.hyperedge_count;
        TRY(!pairwise || presolve(search, error));
        double pruned_at = search->energy;
        TRY(is_over(search) ||
            (pairwise ? solve_pairwise(search, error) : eliminate(search, true, error)));
        if (is_over(search) || search->energy == pruned_at)
            return true;
    }
}
