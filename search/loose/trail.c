#include "search/loose/trail.h"

#include "search/loose/gaps.h"

#include <stdlib.h>

bool stack_push(IndexStack *stack, uint32_t item, Arena *arena) {
    uint32_t *items =
        arena_grow(arena, stack->items, &stack->capacity, stack->count + 1, sizeof *items);
    TRY(items);
    stack->items = items;
    items[stack->count++] = item;
    return true;
}

bool trail_open(Trail *trail, const SparseGoal *sparse) {
    *trail = (Trail){.sparse = sparse};
    Arena *arena = &trail->arena;
    trail->ranges = COPY(arena, Range, sparse->ranges, sparse->count);
    trail->bound_at = arena_allocate(arena, sparse->count, sizeof *trail->bound_at);
    trail->phase_at = NEW(arena, Moment, sparse->count);
    trail->readers = NEW(arena, IndexStack, sparse->count);
    trail->watchers = NEW(arena, IndexStack, 2 * sparse->count);
    trail->gaps = NEW(arena, GapRow, sparse->goal_count);
    TRY(!arena->exhausted);
    for (uint32_t v = (uint32_t)sparse->inputs; v < sparse->count; v++) {
        stack_push(&trail->readers[v], v, arena);
        for (size_t k = 0; k < sparse->rows[v].count; k++)
            stack_push(&trail->readers[sparse->rows[v].terms[k].variable], v, arena);
    }
    for (size_t g = 0; g < sparse->goal_count; g++)
        gap_row_build(&trail->gaps[g], sparse, &sparse->goals[g], arena);
    return !arena->exhausted;
}

void trail_close(Trail *trail) {
    for (size_t c = 0; c < trail->clause_count; c++)
        free(trail->clauses[c].literals);
    arena_free(&trail->arena);
}

void trail_backtrack(Trail *trail, uint32_t level) {
    for (; trail->count && trail->events[trail->count].level > level; trail->count--) {
        const Event *event = &trail->events[trail->count];
        uint32_t v = event->variable;
        if (event->is_phase) {
            trail->phase_at[v] = 0;
            continue;
        }
        trail->bound_at[v][event->is_lower] = event->previous;
        Range first = trail->sparse->ranges[v];
        *(event->is_lower ? &trail->ranges[v].lower : &trail->ranges[v].upper) =
            event->previous   ? trail->events[event->previous].value
            : event->is_lower ? first.lower
                              : first.upper;
    }
    for (GapRow *row = trail->gaps; row < trail->gaps + trail->sparse->goal_count; row++)
        if (row->slack_from > trail->count) {
            row->slack = row->first_slack;
            row->slack_from = 0;
            row->is_due = true;
        }
    trail->level = level;
    trail->propagated = trail->watched = trail->count;
    trail->in_conflict = false;
}

// The moment of a bound as it stood before `moment`.
static Moment bound_before(const Trail *trail, uint32_t variable, bool is_lower, Moment moment) {
    Moment at = trail->bound_at[variable][is_lower];
    while (at >= moment)
        at = trail->events[at].previous;
    return at;
}

typedef struct {
    const Trail *trail;
    const Event *event;
    Moment moment;
    void (*need)(void *context, Moment moment);
    void *context;
} Explanation;

static void need_bound(const Explanation *why, uint32_t variable, bool is_lower) {
    why->need(why->context, bound_before(why->trail, variable, is_lower, why->moment));
}

static void explain_row(const Explanation *why) {
    uint32_t own = why->event->reason.index / 2;
    bool greatest = why->event->reason.index % 2;
    const SparseRow *row = &why->trail->sparse->rows[own];
    if (own != why->event->variable)
        need_bound(why, own, greatest);
    for (const RowTerm *term = row->terms; term < row->terms + row->count; term++)
        if (term->variable != why->event->variable)
            need_bound(why, term->variable, (term->weight > 0) != greatest);
}

// An end of a range matters if the gap would be less without it.
static void explain_gap(const Explanation *why, const GapRow *row, uint32_t variable) {
    const Trail *trail = why->trail;
    Range first = trail->sparse->ranges[variable];
    Moment lower = bound_before(trail, variable, true, why->moment);
    Moment upper = bound_before(trail, variable, false, why->moment);
    Range range = {lower ? trail->events[lower].value : first.lower,
                   upper ? trail->events[upper].value : first.upper};
    double gap = gap_of(row, variable, range);
    if (gap_of(row, variable, (Range){first.lower, range.upper}) < gap)
        why->need(why->context, lower);
    if (gap_of(row, variable, (Range){range.lower, first.upper}) < gap)
        why->need(why->context, upper);
}

static void explain_gaps(const Explanation *why) {
    const Event *event = why->event;
    const GapRow *row = &why->trail->gaps[event->reason.index];
    for (size_t k = 0; event->reason.kind == BY_GAPS && k < row->variables.count; k++)
        if (row->variables.items[k] != event->variable)
            explain_gap(why, row, row->variables.items[k]);
    if (event_rests_on_phase(why->trail, why->moment))
        why->need(why->context, why->trail->phase_at[event->variable]);
    else
        need_bound(why, event->variable, event->is_lower);
}

// Past the kink a term is straight, so where it starts from there does not matter.
bool event_rests_on_phase(const Trail *trail, Moment moment) {
    const Event *event = &trail->events[moment];
    Moment phase = trail->phase_at[event->variable];
    return phase && phase < moment && trail->events[phase].is_lower == event->is_lower &&
           isfinite(event->value);
}

void trail_explain(const Trail *trail, Moment moment, void (*need)(void *context, Moment moment),
                   void *context) {
    const Event *event = &trail->events[moment];
    Explanation why = {trail, event, moment, need, context};
    if (moment > trail->count)
        need(context, event->is_phase ? trail->phase_at[event->variable]
                                      : trail->bound_at[event->variable][!event->is_lower]);
    if (event->reason.kind == BY_EVENT) {
        need(context, event->reason.index);
    } else if (event->reason.kind == BY_CLAUSE) {
        const Clause *clause = &trail->clauses[event->reason.index];
        for (uint32_t k = 0; k < clause->count; k++)
            if (clause->literals[k] / 2 != event->variable)
                need(context, trail->phase_at[clause->literals[k] / 2]);
    } else if (event->reason.kind == BY_ROW) {
        explain_row(&why);
    } else if (event->reason.kind != BY_DECISION) {
        explain_gaps(&why);
    }
}
