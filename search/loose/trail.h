// The bounds and phases that hold under the decisions so far, each with its reason, and the clauses
// that have been learned. A literal is twice a variable, plus 1 for v ≥ 0 and 0 for v < 0.
#ifndef MILPC_SEARCH_LOOSE_TRAIL_H
#define MILPC_SEARCH_LOOSE_TRAIL_H

#include "search/loose/rows.h"

typedef uint32_t Literal;
// A place on the trail, counted from 1. What holds from the start has 0.
typedef uint32_t Moment;

typedef enum {
    BY_DECISION,
    BY_CLAUSE,
    BY_EVENT, // a phase by a bound, or a bound by a phase
    BY_ROW,   // a neuron's. The index is twice its variable, plus 1 if the row's greatest value did
              // it
    BY_GAPS,  // a goal's, with the gaps that have grown
    BY_GAP_ALONE,
} ReasonKind;

typedef struct {
    ReasonKind kind;
    uint32_t index;
} Reason;

typedef struct {
    uint32_t variable, level;
    bool is_phase, is_lower; // the phase that is active is a lower bound too
    double value;
    Moment previous; // of that bound
    Reason reason;
} Event;

// Its literals are never all false. The first two are watched.
typedef struct {
    Literal *literals; // from malloc
    uint32_t count, levels;
    uint32_t number; // in a proof
} Clause;

typedef struct {
    uint32_t *items;
    size_t count, capacity;
} IndexStack;

// A goal's wire is at least `base`, plus for each variable on_output·relu(v) + on_operand·v. What a
// term is above its least value is its gap, and all gaps together must fit the slack.
typedef struct {
    double *on_output, *on_operand; // per variable
    float *slopes;                  // likewise: those of the backward pass
    double *least;                  // likewise, before any decision
    IndexStack variables;           // that have a term
    double base, first_slack, slack;
    Moment slack_from; // the slack rests on the trail up to here
    bool is_due;
} GapRow;

typedef struct {
    const SparseGoal *sparse;
    Arena arena;
    Event *events;
    size_t event_capacity;
    Moment count, propagated, watched;
    uint32_t level;
    Range *ranges;                    // per variable
    Moment (*bound_at)[2], *phase_at; // likewise; by `is_lower`
    IndexStack *readers;              // likewise: the variables whose rows it is in, its own too
    IndexStack *watchers;             // per literal
    GapRow *gaps;                     // per wire of the goal
    Clause *clauses;
    size_t clause_count, clause_capacity;
    // After a conflict: the event that would contradict, which lies just past the trail.
    bool in_conflict;
} Trail;

bool trail_open(Trail *trail, const SparseGoal *sparse);
void trail_close(Trail *trail);
bool stack_push(IndexStack *stack, uint32_t item, Arena *arena);

// Undoes the levels above this.
void trail_backtrack(Trail *trail, uint32_t level);

// Calls `need` on each earlier event that one rests on. At a conflict, the moment after the last
// also rests on what it contradicts.
void trail_explain(const Trail *trail, Moment moment, void (*need)(void *context, Moment moment),
                   void *context);

// Whether a bound by a gap follows from its variable's phase.
bool event_rests_on_phase(const Trail *trail, Moment moment);

static inline Literal event_literal(const Event *event) {
    return 2 * event->variable + event->is_lower;
}

#endif
