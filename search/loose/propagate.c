#include "search/loose/propagate.h"

#include "search/loose/gaps.h"

static bool push(Trail *trail, Event event, bool contradicts) {
    Event *events = arena_grow(&trail->arena, trail->events, &trail->event_capacity,
                               trail->count + 2, sizeof *events);
    TRY(events);
    trail->events = events;
    event.level = trail->level;
    events[trail->count + 1] = event;
    trail->in_conflict = contradicts;
    trail->count += !contradicts;
    return !contradicts;
}

// A bound must gain `least_gain` of the first range, or settle a phase, lest rows creep for ever.
static bool set_bound(Trail *trail, uint32_t variable, bool is_lower, double value, Reason reason,
                      double least_gain) {
    Range *range = &trail->ranges[variable];
    Range first = trail->sparse->ranges[variable];
    double *end = is_lower ? &range->lower : &range->upper;
    double gain = is_lower ? value - *end : *end - value;
    bool contradicts = is_lower ? value > range->upper : value < range->lower;
    bool settles = variable >= trail->sparse->inputs &&
                   (is_lower ? value >= 0 && *end < 0 : value <= 0 && *end > 0);
    if (!(contradicts || settles || gain > least_gain * (first.upper - first.lower)))
        return true;
    TRY(push(
        trail,
        (Event){variable, 0, false, is_lower, value, trail->bound_at[variable][is_lower], reason},
        contradicts));
    *end = value;
    trail->bound_at[variable][is_lower] = trail->count;
    bool has_phase = variable >= trail->sparse->inputs && (is_lower ? value >= 0 : value < 0);
    return !has_phase ||
           trail_assign(trail, 2 * variable + is_lower, (Reason){BY_EVENT, trail->count});
}

bool trail_assign(Trail *trail, Literal literal, Reason reason) {
    uint32_t variable = literal / 2;
    Moment known = trail->phase_at[variable];
    if (known && event_literal(&trail->events[known]) == literal)
        return true;
    TRY(push(trail, (Event){variable, 0, true, literal % 2, .reason = reason}, known != 0));
    trail->phase_at[variable] = trail->count;
    return set_bound(trail, variable, literal % 2, 0, (Reason){BY_EVENT, trail->count}, 0);
}

// With `side` 1 the row's greatest value bounds its operand from above, and so each term from
// below.
static bool propagate_side(Trail *trail, uint32_t own, int side, double least_gain) {
    const SparseGoal *sparse = trail->sparse;
    const SparseRow *row = &sparse->rows[own];
    const RowTerm *end = row->terms + row->count;
    Reason reason = {BY_ROW, 2 * own + (side > 0)};
    double greatest = side * row->constant + row->error;
    for (const RowTerm *term = row->terms; term < end; term++) {
        Range range = term_range(sparse, term->variable, trail->ranges[term->variable]);
        greatest += side * term->weight * (side * term->weight > 0 ? range.upper : range.lower);
    }
    TRY(set_bound(trail, own, side < 0, side * greatest, reason, least_gain));
    double room =
        greatest - side * (side > 0 ? trail->ranges[own].lower : trail->ranges[own].upper);
    for (const RowTerm *term = row->terms; term < end; term++) {
        Range range = term_range(sparse, term->variable, trail->ranges[term->variable]);
        double weight = side * term->weight;
        if (fabs(weight) * (range.upper - range.lower) <= room)
            continue;
        double value = (weight > 0 ? range.upper : range.lower) - room / weight;
        if (term->variable < sparse->inputs || value > 0)
            TRY(set_bound(trail, term->variable, weight > 0, value, reason, least_gain));
    }
    return true;
}

static bool narrow_by_gap(Trail *trail, uint32_t goal, uint32_t variable) {
    const GapRow *row = &trail->gaps[goal];
    Range range = trail->ranges[variable];
    bool alone = row->slack_from == 0;
    Range left =
        gap_narrow(row, variable, range, row->slack + (alone ? 0 : gap_of(row, variable, range)));
    Reason reason = {alone ? BY_GAP_ALONE : BY_GAPS, goal};
    return set_bound(trail, variable, true, left.lower, reason, FINE_GAIN) &&
           set_bound(trail, variable, false, left.upper, reason, FINE_GAIN);
}

// The slack stands only while no gap grows, since a term's own gap is added back to it.
static bool propagate_gaps(Trail *trail, uint32_t goal) {
    GapRow *row = &trail->gaps[goal];
    if (trail->level == 0)
        gap_row_rebase(row, trail->ranges);
    double grown = 0;
    for (size_t k = 0; k < row->variables.count; k++)
        grown += gap_of(row, row->variables.items[k], trail->ranges[row->variables.items[k]]);
    row->slack = row->first_slack - grown;
    row->slack_from = grown > 0 ? trail->count : 0;
    row->is_due = false;
    for (size_t k = 0; k < row->variables.count; k++)
        TRY(narrow_by_gap(trail, goal, row->variables.items[k]));
    return true;
}

// What concerns one variable alone goes first, so that the reasons of others pass through its
// phase.
static bool propagate_alone(Trail *trail, uint32_t variable) {
    for (uint32_t g = 0; g < trail->sparse->goal_count; g++) {
        GapRow *row = &trail->gaps[g];
        if (row->on_output[variable] == 0 && row->on_operand[variable] == 0)
            continue;
        row->is_due |= row->slack_from || gap_of(row, variable, trail->ranges[variable]) > 0;
        TRY(row->slack_from || narrow_by_gap(trail, g, variable));
    }
    const IndexStack *readers = &trail->readers[variable];
    for (const uint32_t *own = readers->items; own < readers->items + readers->count; own++)
        TRY(trail->sparse->rows[*own].count > 1 || (propagate_side(trail, *own, 1, FINE_GAIN) &&
                                                    propagate_side(trail, *own, -1, FINE_GAIN)));
    return true;
}

// 1 if it is true, −1 if it is false, and 0 if it is open.
static int truth_of(const Trail *trail, Literal literal) {
    Moment moment = trail->phase_at[literal / 2];
    return !moment ? 0 : event_literal(&trail->events[moment]) == literal ? 1 : -1;
}

static bool propagate_clauses(Trail *trail, Literal now_false) {
    IndexStack *watchers = &trail->watchers[now_false];
    for (size_t w = 0; w < watchers->count;) {
        uint32_t index = watchers->items[w];
        Literal *literals = trail->clauses[index].literals;
        uint32_t count = trail->clauses[index].count;
        Literal other = literals[0] ^ literals[1] ^ now_false;
        uint32_t k = truth_of(trail, other) > 0 ? count : 2;
        while (k < count && truth_of(trail, literals[k]) < 0)
            k++;
        if (k == count) {
            TRY(trail_assign(trail, other, (Reason){BY_CLAUSE, index}));
            w++;
            continue;
        }
        literals[0] = other;
        literals[1] = literals[k];
        literals[k] = now_false;
        TRY(stack_push(&trail->watchers[literals[1]], index, &trail->arena));
        watchers->items[w] = watchers->items[--watchers->count];
    }
    return true;
}

static bool propagate_rows(Trail *trail, Moment moment) {
    Event event = trail->events[moment];
    const IndexStack *readers = &trail->readers[event.variable];
    if (event.is_phase || trail->bound_at[event.variable][event.is_lower] != moment)
        return true;
    for (const uint32_t *own = readers->items; own < readers->items + readers->count; own++)
        TRY(trail->sparse->rows[*own].count == 1 || (propagate_side(trail, *own, 1, COARSE_GAIN) &&
                                                     propagate_side(trail, *own, -1, COARSE_GAIN)));
    return true;
}

bool trail_propagate(Trail *trail) {
    for (uint32_t goal = 0;;) {
        if (trail->watched < trail->count) {
            Event event = trail->events[++trail->watched];
            TRY(event.is_phase ? propagate_clauses(trail, event_literal(&event) ^ 1U)
                               : propagate_alone(trail, event.variable));
            goal = 0;
        } else if (trail->propagated < trail->count) {
            TRY(propagate_rows(trail, ++trail->propagated));
        } else if (goal < trail->sparse->goal_count) {
            TRY(!trail->gaps[goal].is_due || propagate_gaps(trail, goal));
            goal++;
        } else {
            return true;
        }
    }
}
