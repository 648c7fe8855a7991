// Staircases and selections. On a lattice each step keeps exactly its own points. Elsewhere no
// solver can tell the two sides of a riser apart, so both keep it, and no point is lost.
#include "backend/lowering/lowering.h"

static Range range_of(const Lowering *lowering, Element element) {
    return (Range){lowering->lower[element], lowering->upper[element]};
}

// Our own search of a program cuts off assignments of binaries, so it gets an integer's digits.
void keep_whole(Lowering *lowering, Column column, Range range) {
    Program *program = lowering->program;
    if (program->state)
        return;
    if (!lowering->settings->for_worker) {
        program->integer[column] = true;
        program->magnitude[column] = 1;
        return;
    }
    sum_add_column(lowering, -1, column);
    sum_add_constant(lowering, range.lower);
    for (int digit = 0; ldexp(1, digit) <= range.upper - range.lower; digit++)
        sum_add_column(lowering, ldexp(1, digit), add_binary(lowering, NULL));
    sum_constrain(lowering, EQUAL_TO_ZERO, NULL);
}

static Column add_whole(Lowering *lowering, Element element, Range range, double start,
                        const char *name) {
    Column column = add_continuous(lowering, element, range.lower, range.upper, name);
    keep_whole(lowering, column, range);
    return starting_at(lowering, start, column);
}

// A binary for x ≥ 0, or x > 0. All comparisons of one value share these two.
static Column side_of(Lowering *lowering, Element x, bool strict, size_t index) {
    Column *sides = lowering->sides[x];
    if (sides[strict])
        return sides[strict] - 1;
    double quantum = quantum_of(&lowering->problem->bounds, x);
    Range range = range_of(lowering, x);
    Range nearest =
        sides_of_zero(lowering, x, strict, strict ? (Range){0, quantum} : (Range){-quantum, 0});
    double above = nearest.upper;
    double below = nearest.lower;
    double start = lowering->at_start[x];
    Column binary =
        starting_at(lowering, strict ? start > 0 : start >= 0,
                    add_binary(lowering, make_name(lowering, strict ? "w" : "z", index)));
    sum_add_element(lowering, 1, x);
    sum_add_constant(lowering, -below);
    sum_add_column(lowering, -big_m(round_up(range.upper - below), range.upper - range.lower),
                   binary);
    sum_constrain(lowering, AT_MOST_ZERO, make_name(lowering, strict ? "under" : "off", index));
    sum_add_element(lowering, 1, x);
    sum_add_constant(lowering, -above);
    sum_add_complement(lowering, big_m(round_up(above - range.lower), range.upper - range.lower),
                       binary);
    sum_constrain(lowering, AT_LEAST_ZERO, make_name(lowering, strict ? "over" : "on", index));
    sides[strict] = binary + 1;
    if (sides[0] && sides[1]) {
        sum_add_column(lowering, 1, sides[1] - 1);
        sum_add_column(lowering, -1, sides[0] - 1);
        sum_constrain(lowering, AT_MOST_ZERO, make_name(lowering, "order", index));
    }
    return binary;
}

// Its risers, one or two, are at zero.
static void lower_steps(Lowering *lowering, const Node *node, size_t index, Range levels) {
    const Unit *unit = unit_of(&node->activation);
    Element x = node->activation.source + (Element)index;
    Column binaries[] = {NO_COLUMN, NO_COLUMN};
    for (int k = 0; k < levels.upper - levels.lower; k++)
        binaries[k] = side_of(lowering, x, unit->riser(levels.lower + k + 1) > 0, index);
    sum_add_constant(lowering, levels.lower);
    sum_add_column(lowering, 1, binaries[0]);
    sum_add_column(lowering, 1, binaries[1]);
}

// k + start ≤ x ≤ k + start + 1, for a whole number k. Where a lattice has points on the risers,
// those of a floor belong above, and those of a rounding to the even k.
static void lower_endless(Lowering *lowering, const Node *node, size_t index, Range levels) {
    Element x = node->activation.source + (Element)index;
    Element y = node->first + (Element)index;
    double start = unit_of(&node->activation)->riser(0);
    double quantum = quantum_of(&lowering->problem->bounds, x);
    double level = lowering->at_start[y];
    Column whole = add_whole(lowering, y, levels, level, make_name(lowering, "k", index));
    Column odd = NO_COLUMN;
    if (start != 0 && quantum > 0 && quantum < 1) {
        odd = starting_at(lowering, level - 2 * floor(level / 2),
                          add_binary(lowering, make_name(lowering, "odd", index)));
        Range halves = {floor(levels.lower / 2), floor(levels.upper / 2)};
        sum_add_column(
            lowering, 2,
            add_whole(lowering, y, halves, floor(level / 2), make_name(lowering, "half", index)));
        sum_add_column(lowering, 1, odd);
        sum_add_column(lowering, -1, whole);
        sum_constrain(lowering, EQUAL_TO_ZERO, make_name(lowering, "parity", index));
    }
    for (int top = 0; top < 2; top++) {
        sum_add_element(lowering, 1, x);
        sum_add_column(lowering, -1, whole);
        sum_add_constant(lowering, -start - top * (start == 0 ? 1 - quantum : 1));
        sum_add_column(lowering, top ? quantum : -quantum, odd);
        sum_constrain(lowering, top ? AT_MOST_ZERO : AT_LEAST_ZERO,
                      make_name(lowering, top ? "top" : "bottom", index));
    }
    sum_add_column(lowering, 1, whole);
}

void lower_stairs(Lowering *lowering, const Node *node, NodeReport *report) {
    report->choices = node->size;
    for (size_t i = 0; i < node->size; i++) {
        if (!lowering->uses[node->first + i])
            continue;
        Range levels = stairs_levels(unit_of(&node->activation),
                                     range_of(lowering, node->activation.source + (Element)i));
        bool open = activation_reads_source(lowering, node, i);
        report->open += open;
        if (!open)
            sum_add_constant(lowering, lowering->lower[node->first + i]);
        else if (isinf(unit_value(node, i, INFINITY)))
            lower_endless(lowering, node, i, levels);
        else
            lower_steps(lowering, node, i, levels);
        sum_define(lowering, node, i);
    }
}

// The operand that a selection copies, or 0 if its condition is open.
static int settled_branch(const Lowering *lowering, const Element *operands) {
    return lowering->lower[operands[0]] > 0.5 ? 1 : lowering->upper[operands[0]] > 0.5 ? 0 : 2;
}

void count_select_uses(Lowering *lowering, const Node *node, int32_t reader) {
    for (size_t i = 0; i < node->size; i++) {
        const Element *operands = node->select.operands + 3 * i;
        int settled = settled_branch(lowering, operands);
        for (int k = 0; lowering->uses[node->first + i] && k < 3; k++)
            if (!settled || k == settled)
                record_use(lowering, operands[k], settled ? 1 : 2, reader);
    }
}

// y is within the other branch's reach of each branch, and on it when that is chosen.
static void add_choice(Lowering *lowering, const Node *node, size_t index) {
    static const char *const NAMES[] = {"if_below", "if_above", "else_below", "else_above"};
    const Element *operands = node->select.operands + 3 * index;
    Element y = node->first + (Element)index;
    Column column = add_continuous(lowering, y, lowering->wide_lower[y], lowering->wide_upper[y],
                                   make_name(lowering, "v", index));
    for (int row = 0; row < 4; row++) {
        Range own = range_of(lowering, operands[1 + row / 2]);
        Range other = range_of(lowering, operands[2 - row / 2]);
        double reach =
            row % 2 ? round_down(other.lower - own.upper) : round_up(other.upper - own.lower);
        sum_add_column(lowering, 1, column);
        sum_add_element(lowering, -1, operands[1 + row / 2]);
        sum_add_element(lowering, row < 2 ? reach : -reach, operands[0]);
        sum_add_constant(lowering, row < 2 ? -reach : 0);
        sum_constrain(lowering, row % 2 ? AT_LEAST_ZERO : AT_MOST_ZERO,
                      make_name(lowering, NAMES[row], index));
    }
    sum_add_column(lowering, 1, column);
}

void lower_select(Lowering *lowering, const Node *node) {
    for (size_t i = 0; i < node->size; i++) {
        const Element *operands = node->select.operands + 3 * i;
        if (!lowering->uses[node->first + i])
            continue;
        int settled = settled_branch(lowering, operands);
        const Form *a = &lowering->forms[operands[1]];
        const Form *b = &lowering->forms[operands[2]];
        if (settled) {
            sum_add_element(lowering, 1, operands[settled]);
        } else if (!a->count && !b->count) {
            sum_add_element(lowering, a->constant - b->constant, operands[0]);
            sum_add_constant(lowering, b->constant);
        } else {
            add_choice(lowering, node, i);
        }
        sum_define(lowering, node, i);
    }
}

void note_jumps(Program *program) {
    static const char *const NOTES[] = {
        "Jumps: a step of whole numbers, or of their halves and quarters, keeps exactly its "
        "points.",
        "Any other keeps the riser itself on both sides, since no solver's tolerance parts them. "
        "So",
        "no point is lost, but a solution on a riser may take either value: run the model on it."};
    program_add_notes(program, NOTES, sizeof NOTES / sizeof *NOTES);
}
