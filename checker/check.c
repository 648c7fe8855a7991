// Walks the scopes. A scope is a list of steps that must leave no point. A branch or a set of cases
// sends some points to an inner scope and keeps just the others, so the scopes cover the region.
//
// Every thread walks the outer scopes, in the same order. Each lemma there, and each scope that
// lies deeper, is checked by the first thread to reach it.
#include "checker/check.h"

#include "checker/cases.h"
#include "checker/definitions.h"
#include "checker/lemmas.h"

#include <fenv.h>
#include <inttypes.h>
#include <stdatomic.h>

enum { SHARED_DEPTH = 5 };

typedef struct ScopeWalker ScopeWalker;

typedef struct {
    const ProofFile *file;
    const Job *job;
    Wiring wiring;
    ProofScope start;
    ScopeWalker *walkers;
    atomic_size_t taken;     // of the tasks that threads share
    atomic_size_t failed_at; // the first task at which any has failed
} SharedCheck;

struct ScopeWalker {
    SharedCheck *shared;
    CheckState state;
    Lemmas lemmas;
    bool *visited;        // per record
    ProofCursor *clauses; // where their limits lie
    size_t clause_capacity;
    size_t task;
    bool failed, located;
};

static bool takes_task(ScopeWalker *walker) {
    size_t task = walker->task++;
    return atomic_compare_exchange_strong(&walker->shared->taken, &task, task + 1);
}

static bool walk_scope(ScopeWalker *walker, ProofScope scope);

// The caller has gone one deeper, and made the scope's assumptions.
static bool walk_inner(ScopeWalker *walker, ProofScope scope, size_t undo_count) {
    CheckState *state = &walker->state;
    if (state->depth > DEEPEST_SCOPE)
        return FAIL(&state->error, "scopes nest more than %d deep", DEEPEST_SCOPE);
    TRY((state->depth == SHARED_DEPTH + 1 && !takes_task(walker)) || walk_scope(walker, scope));
    state_undo(state, undo_count);
    state->depth--;
    return true;
}

static bool read_limit(CheckState *state, ProofCursor *cursor, Element *value, Limit *limit) {
    Name name = (Name)read_below(cursor, state->wiring->statement->name_count);
    uint64_t relation = read_below(cursor, 4);
    *limit = (Limit){read_double(cursor), relation / 2, relation % 2};
    return !cursor->damaged && state_value(state, name, value);
}

// Refutes the points that meet so many limits, the last of which it leaves in `value` and `limit`.
static bool refute_limits(ScopeWalker *walker, ProofCursor *cursor, uint64_t count, Element *value,
                          Limit *limit) {
    CheckState *state = &walker->state;
    size_t undo_count = state->undo_count;
    state->depth++;
    for (; count > 0; count--) {
        TRY(read_limit(state, cursor, value, limit));
        state_assume(state, *value, *limit);
    }
    ProofScope scope = read_below(cursor, UINT64_MAX);
    return !cursor->damaged && walk_inner(walker, scope, undo_count);
}

static bool branch(ScopeWalker *walker, ProofCursor *cursor) {
    Element value = 0;
    Limit limit = {0};
    TRY(refute_limits(walker, cursor, 1, &value, &limit));
    state_assume(&walker->state, value, limit_opposite(limit));
    return true;
}

static bool learn_clause(ScopeWalker *walker, ProofCursor *cursor) {
    CheckState *state = &walker->state;
    ProofCursor clause = *cursor;
    TRY(refute_limits(walker, cursor, read_below(cursor, UINT32_MAX), &(Element){0}, &(Limit){0}));
    size_t count = (size_t)state->clause_count;
    TRY(GROW(&state->arena, walker->clauses, walker->clause_capacity, count + 1) ||
        FAIL_MEMORY(&state->error));
    walker->clauses[count] = clause;
    state_set(state, &state->clause_count, (double)count + 1);
    return true;
}

// No point meets all of a clause's limits. So if all but one hold, that one does not.
static bool apply_clause(ScopeWalker *walker, ProofCursor *cursor) {
    CheckState *state = &walker->state;
    size_t index = read_below(cursor, (uint64_t)state->clause_count);
    TRY(!cursor->damaged);
    ProofCursor clause = walker->clauses[index];
    size_t open = 0;
    Element open_value = 0;
    Limit open_limit = {0};
    for (uint64_t left = read_below(&clause, UINT32_MAX); left > 0; left--) {
        Element value = 0;
        Limit limit;
        TRY(read_limit(state, &clause, &value, &limit));
        Range beyond = state_within(state, value, limit_opposite(limit));
        if (beyond.lower > beyond.upper)
            continue;
        open++;
        open_value = value;
        open_limit = limit;
    }
    if (open > 1)
        return FAIL(&state->error, "%zu limits of clause %zu may still fail", open, index);
    if (open)
        state_assume(state, open_value, limit_opposite(open_limit));
    state->refuted |= open == 0;
    return true;
}

static bool take_cases(ScopeWalker *walker, ProofCursor *cursor, Arena *arena) {
    CheckState *state = &walker->state;
    size_t total = state->wiring->statement->cases->child_count;
    size_t listed = read_below(cursor, total + 1);
    uint32_t *cases = NEW(arena, uint32_t, listed);
    TRY(arena_ok(arena, &state->error));
    size_t count = 0;
    for (size_t k = 0, next = 0; k < listed && !cursor->damaged; k++, next++) {
        next += read_below(cursor, total - next);
        cases[count] = (uint32_t)next;
        count += !cursor->damaged && state->case_editions[next] == state->case_edition;
    }
    ProofScope scope = read_below(cursor, UINT64_MAX);
    TRY(!cursor->damaged && cases_show_defined(state));
    if (state->refuted || count == 0)
        return true;
    size_t undo_count = state->undo_count;
    state->depth++;
    TRY(cases_assume(state, cases, count) && walk_inner(walker, scope, undo_count));
    for (size_t k = 0; k < count; k++)
        state_set(state, &state->case_editions[cases[k]], -1);
    state_set(state, &state->cases_left, state->cases_left - (double)count);
    state->refuted = state->cases_left == 0;
    return true;
}

static bool draw_lines(CheckState *state, ProofCursor *cursor) {
    state_set(state, &state->edition, ++state->editions);
    for (ProofEntry entry = {0};
         read_entry(cursor, state->wiring->statement->name_count, &entry);) {
        if (entry.kind != ENTRY_SLOPE && entry.kind < ENTRY_SLOPES)
            return FAIL(&state->error, "it is no list of slopes");
        if (entry.kind == ENTRY_TWIN && !are_twins(state->wiring, entry.name, entry.difference))
            return FAIL(&state->error, "value %u is no difference of value %u from a twin",
                        entry.difference, entry.name);
        DrawnSlopes *slopes = &state->slopes[entry.name];
        state_set(state, &slopes->below, entry.number);
        state_set(state, &slopes->above, entry.second);
        state_set(state, &slopes->difference,
                  entry.kind == ENTRY_TWIN ? (double)entry.difference : -1);
        state_set(state, &slopes->edition, state->edition);
    }
    return true;
}

// Up to the unit that has this operand; 0 stands for the whole graph.
static void enclose(CheckState *state, ProofCursor *cursor) {
    const Wiring *wiring = state->wiring;
    uint64_t name = read_below(cursor, wiring->statement->name_count + 1);
    state_enclose(state, name ? statement_reader(wiring->statement, (Name)name)->place + 1
                              : wiring->graph->node_count);
}

static bool take_step(ScopeWalker *walker, ProofCursor *cursor) {
    CheckState *state = &walker->state;
    uint64_t kind = read_below(cursor, STEP_APPLY + 1);
    Arena arena = {0};
    bool ok = true;
    if (kind == STEP_ENCLOSE)
        enclose(state, cursor);
    else if (kind == STEP_LINES)
        ok = draw_lines(state, cursor);
    else if (kind == STEP_BRANCH)
        ok = branch(walker, cursor);
    else if (kind == STEP_CASES)
        ok = take_cases(walker, cursor, &arena);
    else if (kind == STEP_LEARN)
        ok = learn_clause(walker, cursor);
    else if (kind == STEP_APPLY)
        ok = apply_clause(walker, cursor);
    else if (kind)
        ok = lemmas_step(&walker->lemmas, (StepKind)kind, cursor,
                         state->depth > SHARED_DEPTH || takes_task(walker));
    arena_free(&arena);
    if (cursor->damaged || !kind)
        return FAIL(&state->error, "it is damaged, or speaks of another problem's values");
    return ok && arena_ok(&state->arena, &state->error);
}

static bool locate(ScopeWalker *walker, ProofScope scope, const uint8_t *step) {
    static const char *const KINDS[] = {"step",       "enclose step", "lines step",  "ranges step",
                                        "sums step",  "trees step",   "branch step", "cases step",
                                        "learn step", "apply step"};
    if (!walker->located)
        error_prefix(&walker->state.error, "the %s at byte %td, in scope %" PRIu64 ", fails: ",
                     KINDS[*step <= STEP_APPLY ? *step : 0], step - walker->shared->file->bytes,
                     scope);
    walker->located = true;
    return false;
}

static bool walk_scope(ScopeWalker *walker, ProofScope scope) {
    const ProofFile *file = walker->shared->file;
    CheckState *state = &walker->state;
    while (!state->refuted) {
        size_t record = proof_find(file, scope);
        if (record == file->record_count)
            return FAIL(&state->error, "points are left, and no record has scope %" PRIu64, scope);
        if (walker->visited[record])
            return FAIL(&state->error, "scope %" PRIu64 " is used twice", scope);
        walker->visited[record] = true;
        ProofScope next = 0;
        for (ProofCursor cursor = proof_steps(file, record, &next);
             cursor.at < cursor.end && !state->refuted;) {
            const uint8_t *step = cursor.at;
            walker->located =
                walker->task > walker->shared->failed_at || job_expired(walker->shared->job);
            TRY(!walker->located || FAIL(&state->error, "the check was stopped before its end"));
            TRY(take_step(walker, &cursor) || locate(walker, scope, step));
        }
        scope = next;
    }
    return true;
}

static void walk_proof(void *context, int thread) {
    SharedCheck *shared = context;
    ScopeWalker *walker = &shared->walkers[thread];
    CheckState *state = &walker->state;
    walker->shared = shared;
    bool ok = state_open(state, &shared->wiring) && pass_reserve(&walker->lemmas.pass, state);
    walker->visited = NEW(&state->arena, bool, shared->file->record_count);
    fesetround(FE_DOWNWARD);
    if (ok)
        cases_assume_region(state);
    walker->failed =
        !(ok && arena_ok(&state->arena, &state->error) && walk_scope(walker, shared->start));
    fesetround(FE_TONEAREST);
    for (size_t first = shared->failed_at; walker->failed && walker->task < first;)
        if (atomic_compare_exchange_weak(&shared->failed_at, &first, walker->task))
            break;
    arena_free(&state->arena);
}

// Without directed rounding nothing here would be a bound. Some emulators lack it.
static bool rounds_downwards(void) {
    volatile double one = 1;
    fesetround(FE_DOWNWARD);
    volatile double below = one - DBL_MIN;
    fesetround(FE_TONEAREST);
    return below < 1;
}

static bool check_statement(SharedCheck *shared, const Statement *statement, Arena *arena,
                            Error *error) {
    shared->walkers = NEW(arena, ScopeWalker, (size_t)shared->job->threads);
    TRY(wiring_build(&shared->wiring, statement, arena, error));
    if (!rounds_downwards())
        return FAIL(error, "this processor does not round towards minus infinity when asked");
    job_share(shared->job, walk_proof, shared);
    for (const ScopeWalker *walker = shared->walkers;
         walker < shared->walkers + shared->job->threads; walker++)
        if (walker->failed && walker->task == shared->failed_at) {
            *error = walker->state.error;
            return false;
        }
    return true;
}

bool proof_check(const ProofFile *file, ProofScope root, const Problem *problem, const Job *job,
                 Error *error) {
    SharedCheck shared = {file, job, .failed_at = SIZE_MAX};
    size_t record = proof_find(file, root);
    if (record == file->record_count)
        return FAIL(error, "the proof has no root scope %" PRIu64, root);
    ProofCursor cursor = proof_steps(file, record, &shared.start);
    bool spells_trees = read_below(&cursor, 2);
    if (cursor.damaged)
        return FAIL(error, "the root scope %" PRIu64 " is damaged", root);
    Statement statement;
    Arena arena = {0};
    bool ok = statement_make(problem, spells_trees, &statement, error) &&
              definitions_read(&cursor, &statement, error) &&
              check_statement(&shared, &statement, &arena, error);
    arena_free(&arena);
    graph_free(&statement.problem.graph);
    return ok;
}
