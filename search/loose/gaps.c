#include "search/loose/gaps.h"

void gap_row_build(GapRow *row, const SparseGoal *sparse, const SparseRow *wire, Arena *arena) {
    *row = (GapRow){NEW(arena, double, sparse->count), NEW(arena, double, sparse->count),
                    NEW(arena, float, sparse->count), NEW(arena, double, sparse->count),
                    .is_due = true};
    if (arena->exhausted)
        return;
    double error = 0;
    double size = 0;
    const SparseRow *from = wire;
    double handed = 1;
    for (uint32_t v = (uint32_t)sparse->count;;) {
        row->base += handed * from->constant;
        error += fabs(handed) * from->error;
        size += fabs(handed) * (from->size + from->error);
        for (const RowTerm *term = from->terms; term < from->terms + from->count; term++)
            (term->variable < sparse->inputs ? row->on_operand : row->on_output)[term->variable] +=
                handed * term->weight;
        if (v-- == sparse->inputs)
            break;
        Range range = sparse->ranges[v];
        row->slopes[v] =
            (float)(row->on_output[v] < 0 ? range_chord(range).slope
                                          : range.upper > -MOSTLY_ACTIVE * range.lower);
        handed = row->on_output[v] * row->slopes[v];
        row->on_operand[v] = -handed;
        size += fabs(row->on_output[v]) * range_magnitude(range);
        from = &sparse->rows[v];
    }
    row->base -= error + 16 * sum_error(sparse->count) * size + UNDERFLOW_SLACK;
    for (uint32_t v = 0; v < sparse->count; v++)
        if (row->on_output[v] != 0 || row->on_operand[v] != 0)
            stack_push(&row->variables, v, arena);
    gap_row_rebase(row, sparse->ranges);
}

static double term_at(const GapRow *row, uint32_t variable, double value) {
    return row->on_output[variable] * greater(value, 0) + row->on_operand[variable] * value;
}

static double least_term(const GapRow *row, uint32_t variable, Range range) {
    double least = lesser(term_at(row, variable, range.lower), term_at(row, variable, range.upper));
    return range_is_unstable(range) ? lesser(least, 0) : least;
}

void gap_row_rebase(GapRow *row, const Range *ranges) {
    row->first_slack = -row->base;
    for (const uint32_t *v = row->variables.items; v < row->variables.items + row->variables.count;
         v++)
        row->first_slack -= row->least[*v] = least_term(row, *v, ranges[*v]);
    row->slack = row->first_slack;
    row->slack_from = 0;
}

double gap_of(const GapRow *row, uint32_t variable, Range range) {
    double gap = least_term(row, variable, range) - row->least[variable];
    return gap > NEGLIGIBLE_GAP * row->first_slack ? gap : 0;
}

// The first point from `from` towards `to` at which the term is at most `cap`, or just short of it.
static double first_within(const GapRow *row, uint32_t variable, double from, double to,
                           double cap) {
    double stop = from * to < 0 ? 0 : to;
    double high = term_at(row, variable, from);
    double low = term_at(row, variable, stop);
    if (high <= cap)
        return from;
    if (low <= cap)
        return from + (stop - from) * ((high - cap) / (high - low)) * (1 - 16 * DBL_EPSILON);
    return stop == to ? NAN : first_within(row, variable, 0, to, cap);
}

Range gap_narrow(const GapRow *row, uint32_t variable, Range range, double room) {
    double cap = row->least[variable] + room;
    Range left = {first_within(row, variable, range.lower, range.upper, cap),
                  first_within(row, variable, range.upper, range.lower, cap)};
    return isnan(left.lower) || isnan(left.upper) ? (Range){INFINITY, -INFINITY} : left;
}
