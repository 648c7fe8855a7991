#include "search/loose/learner.h"

#include "search/branch/tree.h"
#include "search/loose/clause_proof.h"
#include "search/loose/propagate.h"

#include <stdlib.h>
#include <string.h>

struct Learner {
    Trail trail;
    ClauseProof proof;
    ProofScope start;
    IndexStack choices; // the variables whose phases it decides
    double *activity;   // per variable
    bool *was_active;   // likewise
    double bump;
    bool *needed; // per moment, during an analysis
    size_t needed_capacity;
    IndexStack learned, expanded;
    size_t leaves, conflicts, restarts, restart_at, most_kept;
};

// A linear program is exact at a ReLU that it only wants to lower, so the others are decided.
static void list_choices(Learner *learner) {
    Trail *trail = &learner->trail;
    const SparseGoal *sparse = trail->sparse;
    for (uint32_t v = (uint32_t)sparse->inputs; v < sparse->count; v++) {
        for (size_t g = 0; g < sparse->goal_count; g++)
            learner->activity[v] -= lesser(trail->gaps[g].on_output[v], 0) *
                                    range_chord(sparse->ranges[v]).intercept * FIRST_ACTIVITY;
        if (learner->activity[v] > 0 || trail->readers[v].count > 1)
            stack_push(&learner->choices, v, &trail->arena);
    }
}

Learner *learner_new(const SparseGoal *sparse) {
    Learner *learner = calloc(1, sizeof *learner);
    if (!learner)
        return NULL;
    Prover *prover = sparse->bounds->circuit->prover;
    Arena *arena = &learner->trail.arena;
    trail_open(&learner->trail, sparse);
    learner->proof = (ClauseProof){{.prover = prover},
                                   {.prover = prover},
                                   {.prover = prover},
                                   .holes = NEW(arena, Hole, 2 * sparse->count)};
    learner->activity = NEW(arena, double, sparse->count);
    learner->was_active = NEW(arena, bool, sparse->count);
    if (arena->exhausted) {
        learner_free(learner);
        return NULL;
    }
    learner->bump = 1;
    learner->most_kept = FIRST_KEPT_CLAUSES;
    list_choices(learner);
    if (prover) {
        trace_enter(&learner->proof.outer, learner->start = proof_new_scope(prover));
        trace_row_lines(&learner->proof.outer, sparse);
    }
    return learner;
}

void learner_free(Learner *learner) {
    if (!learner)
        return;
    trace_free(&learner->proof.outer);
    trace_free(&learner->proof.inner);
    trace_free(&learner->proof.leaf);
    trail_close(&learner->trail);
    free(learner);
}

typedef struct {
    Learner *learner;
    uint32_t level; // the highest that is needed
    size_t open;    // events of it
} Analysis;

static void need(void *context, Moment moment) {
    Analysis *analysis = context;
    Learner *learner = analysis->learner;
    const Event *event = &learner->trail.events[moment];
    if (!moment || !event->level || learner->needed[moment])
        return;
    learner->needed[moment] = true;
    if (event->level > analysis->level)
        *analysis = (Analysis){learner, event->level, 0};
    analysis->open += event->level == analysis->level;
    learner->activity[event->variable] += event->is_phase ? learner->bump : 0;
}

// Replaces events by their reasons until only phases are left, and one of the last level. Without
// a conflict on the trail, it is all the decisions that leave no point.
static bool analyze(Learner *learner) {
    Trail *trail = &learner->trail;
    Analysis analysis = {.learner = learner};
    TRY(GROW(&trail->arena, learner->needed, learner->needed_capacity, trail->count + 2));
    learner->learned.count = learner->expanded.count = 0;
    if (trail->in_conflict)
        trail_explain(trail, trail->count + 1, need, &analysis);
    for (Moment moment = 1; !trail->in_conflict && moment <= trail->count; moment++)
        need(&analysis, trail->events[moment].reason.kind == BY_DECISION ? moment : 0);
    for (Moment moment = trail->count; moment > 0 && trail->events[moment].level; moment--) {
        const Event *event = &trail->events[moment];
        if (!learner->needed[moment])
            continue;
        learner->needed[moment] = false;
        analysis.open -= event->level == analysis.level;
        bool stays = event->is_phase && (event->level < analysis.level || analysis.open == 0);
        TRY(stays ? stack_push(&learner->learned, event_literal(event) ^ 1U, &trail->arena)
                  : stack_push(&learner->expanded, moment, &trail->arena));
        if (!stays)
            trail_explain(trail, moment, need, &analysis);
    }
    return true;
}

// A leaf's scope counts on all the trail's bounds.
static uint32_t prove_learned(Learner *learner, ProofScope leaf) {
    const Trail *trail = &learner->trail;
    ClauseProof *proof = &learner->proof;
    for (Moment moment = proof->proven + 1; !trail->in_conflict && moment <= trail->count; moment++)
        prove_event(proof, trail, moment);
    for (size_t k = learner->expanded.count; k-- > 0;)
        prove_event(proof, trail, learner->expanded.items[k]);
    if (trail->in_conflict)
        prove_event(proof, trail, trail->count + 1);
    return prove_clause(proof, trail, learner->learned.items, learner->learned.count, leaf);
}

static uint32_t level_of(const Trail *trail, Literal literal) {
    return trail->events[trail->phase_at[literal / 2]].level;
}

static void backtrack(Learner *learner, uint32_t level) {
    Trail *trail = &learner->trail;
    for (Moment moment = trail->count; moment > 0 && trail->events[moment].level > level; moment--)
        if (trail->events[moment].is_phase)
            learner->was_active[trail->events[moment].variable] = trail->events[moment].is_lower;
    trail_backtrack(trail, level);
}

static bool watch(Trail *trail, uint32_t index) {
    const Clause *clause = &trail->clauses[index];
    return clause->count < 2 ||
           (stack_push(&trail->watchers[clause->literals[0]], index, &trail->arena) &&
            stack_push(&trail->watchers[clause->literals[1]], index, &trail->arena));
}

// Its literals are in falling order of their levels. Jumps back to where it implies the first.
static bool keep_clause(Learner *learner, uint32_t number) {
    Trail *trail = &learner->trail;
    const Literal *literals = learner->learned.items;
    Clause clause = {NULL, (uint32_t)learner->learned.count, 1, number};
    TRY(GROW(&trail->arena, trail->clauses, trail->clause_capacity, trail->clause_count + 1));
    TRY((clause.literals = malloc(clause.count * sizeof *literals)));
    memcpy(clause.literals, literals, clause.count * sizeof *literals);
    for (uint32_t k = 1; k < clause.count; k++)
        clause.levels += level_of(trail, literals[k]) != level_of(trail, literals[k - 1]);
    uint32_t index = (uint32_t)trail->clause_count++;
    trail->clauses[index] = clause;
    backtrack(learner, clause.count > 1 ? level_of(trail, literals[1]) : 0);
    TRY(watch(trail, index));
    trail_assign(trail, *literals, (Reason){BY_CLAUSE, index});
    learner->conflicts++;
    learner->bump *= ACTIVITY_GROWTH;
    for (size_t v = 0; learner->bump > LARGEST_ACTIVITY && v < trail->sparse->count; v++)
        learner->activity[v] /= LARGEST_ACTIVITY;
    learner->bump /= learner->bump > LARGEST_ACTIVITY ? LARGEST_ACTIVITY : 1;
    return true;
}

static int compare_clauses(const void *first, const void *second) {
    const Clause *a = first;
    const Clause *b = second;
    return a->levels != b->levels ? (int)a->levels - (int)b->levels : (int)a->count - (int)b->count;
}

// Keeps the half that spans the fewest levels. Before any decision, no reason is asked for again.
static void forget(Learner *learner) {
    Trail *trail = &learner->trail;
    qsort(trail->clauses, trail->clause_count, sizeof *trail->clauses, compare_clauses);
    while (trail->clause_count > learner->most_kept / 2)
        free(trail->clauses[--trail->clause_count].literals);
    for (size_t literal = 0; literal < 2 * trail->sparse->count; literal++)
        trail->watchers[literal].count = 0;
    for (uint32_t c = 0; c < trail->clause_count; c++)
        watch(trail, c);
    learner->most_kept += learner->most_kept / KEPT_CLAUSES_GROWTH;
}

// 1, 1, 2, 1, 1, 2, 4, … (Luby et al.)
static size_t luby(size_t index) {
    size_t period = 1;
    while (period < index)
        period = 2 * period + 1;
    return period == index ? (period + 1) / 2 : luby(index - period / 2);
}

// Returns false if no phase is left to decide.
static bool decide(Learner *learner) {
    Trail *trail = &learner->trail;
    if (learner->conflicts >= learner->restart_at) {
        learner->restart_at = learner->conflicts + RESTART_CONFLICTS * luby(++learner->restarts);
        backtrack(learner, 0);
        return true;
    }
    if (trail->level == 0 && trail->clause_count > learner->most_kept)
        forget(learner);
    const uint32_t *best = NULL;
    for (const uint32_t *v = learner->choices.items;
         v < learner->choices.items + learner->choices.count; v++)
        best = !trail->phase_at[*v] && (!best || learner->activity[*v] > learner->activity[*best])
                   ? v
                   : best;
    TRY(best);
    trail->level++;
    trail_assign(trail, 2 * *best + learner->was_active[*best], (Reason){.kind = BY_DECISION});
    return true;
}

// Gives the trail's domain to a tree, for a little work. It may find a point.
static bool close_leaf(const Trail *trail, Brancher *brancher, const Goal *goal, ProofScope *scope,
                       bool *closed) {
    const SparseGoal *sparse = trail->sparse;
    Domain *domain = &brancher->domain;
    brancher_reset_domain(brancher);
    for (uint32_t v = 0; v < sparse->count; v++) {
        Range *range = v < sparse->inputs ? &domain->box[v] : &domain->ranges[sparse->neurons[v]];
        *range = range_narrow(*range, trail->ranges[v]);
        if (v >= sparse->inputs)
            domain->guarded[sparse->neurons[v]] = !range_is_unstable(*range);
    }
    const Job *job = brancher->job;
    Job alone = job_alone(job);
    Tree tree = tree_new(*goal, -INFINITY, NEURON_FRONTIER_BYTES);
    bool ok = tree_plant_domain(&tree, brancher) &&
              tree_run(&tree, brancher, (Turn){INFINITY, LEAF_WORK}, &alone, brancher->error);
    *scope = tree.scope;
    *closed = tree_bound(&tree) > 0 && goal->incumbent->cutoff == 0;
    tree_free(&tree);
    brancher->job = job;
    return ok;
}

// Goes on to the next conflict or leaf, and learns its clause.
static bool learn_one(Learner *learner, Brancher *brancher, const Goal *goal, LearnerState *state) {
    Trail *trail = &learner->trail;
    bool proves = learner->proof.outer.prover;
    for (bool open = true; open && !trail->in_conflict;) {
        open = trail_propagate(trail);
        if (proves && trail->level == 0)
            prove_from_start(&learner->proof, trail, trail->count);
        open = open && decide(learner);
    }
    ProofScope leaf = 0;
    bool closed = true;
    TRY(arena_ok(&trail->arena, brancher->error) &&
        (trail->in_conflict || close_leaf(trail, brancher, goal, &leaf, &closed)));
    // Where propagation settles little, the tree does the same work better.
    learner->leaves += !trail->in_conflict;
    if (!closed || learner->leaves > MOST_FIRST_LEAVES + learner->conflicts / 2) {
        *state = LEARNER_GIVES_UP;
        return true;
    }
    TRY(analyze(learner) || FAIL_MEMORY(brancher->error));
    uint32_t number = proves ? prove_learned(learner, leaf) : 0;
    if (learner->learned.count)
        return keep_clause(learner, number) || FAIL_MEMORY(brancher->error);
    *state = LEARNER_REFUTES;
    if (proves) {
        trace_integer(&learner->proof.outer, STEP_APPLY);
        trace_integer(&learner->proof.outer, number);
        trace_leave_for(&learner->proof.outer, 0);
    }
    return true;
}

bool learner_run(Learner *learner, Brancher *brancher, const Goal *goal, double until,
                 LearnerState *state, ProofScope *scope) {
    *state = LEARNER_GOES_ON;
    *scope = learner->start;
    while (*state == LEARNER_GOES_ON && clock_now() < until && !job_expired(brancher->job))
        TRY(learn_one(learner, brancher, goal, state));
    return true;
}
