// ReLU, leaky ReLU and clamp: the input is split into its travel along each linear piece, and a
// binary at each kink lets only one side of it move.
#include "backend/lowering/lowering.h"

#include "support/rounding.h"

// In widths of the input's range, or in units if that is narrower.
static const double GREATEST_REACH = 0x1p20;

// The function over a range: its value at `knot`, its slopes on either side, and, if there are two
// kinks, where it turns flat again.
typedef struct {
    int kinks;
    double knot, value, left, right, end;
} Pieces;

static Pieces straight(double knot, double value, double slope) {
    return (Pieces){.knot = knot, .value = value, .left = slope, .right = slope};
}

// Measured from a kink any further away, as a Clip at 1e30 is, the input would be rounded away.
static bool within_reach(double knot, double from, double to) {
    return greater(from - knot, knot - to) <= GREATEST_REACH * greater(to - from, 1);
}

static Pieces clamp_pieces(double low, double high, double from, double to, bool full) {
    bool keeps_low = full && within_reach(low, from, to);
    bool keeps_high = full && within_reach(high, from, to);
    if ((to <= low && !keeps_low) || (from >= high && !keeps_high))
        return straight(0, to <= low ? low : high, 0);
    bool meets_low = keeps_low || from < low;
    bool meets_high = keeps_high || to > high;
    if (meets_low)
        return (Pieces){1 + meets_high, low, low, .left = 0, .right = 1, .end = high};
    return meets_high ? (Pieces){1, high, high, .left = 1, .right = 0} : straight(0, 0, 1);
}

static Pieces pieces_over(const Activation *activation, size_t index, double from, double to,
                          bool full) {
    if (activation->kind == ACTIVATION_CLAMP)
        return clamp_pieces(activation->low, activation->high, from, to, full);
    double slope = activation->kind == ACTIVATION_LEAKY ? activation->slopes[index] : 0;
    if (!(full && within_reach(0, from, to)) && (to <= 0 || from >= 0 || slope == 1))
        return straight(0, 0, to <= 0 ? slope : 1);
    return (Pieces){1, .left = slope, .right = 1};
}

static Pieces pieces_of(const Lowering *lowering, const Node *node, size_t index) {
    size_t source = node->activation.source + index;
    return pieces_over(&node->activation, index, lowering->lower[source], lowering->upper[source],
                       lowering->settings->full_relu);
}

bool activation_reads_source(const Lowering *lowering, const Node *node, size_t index) {
    Pieces pieces = pieces_of(lowering, node, index);
    return pieces.kinks || pieces.right != 0;
}

// How far the input can travel from `from` up to `to`.
static double travel(double from, double to) {
    if (to <= from)
        return 0;
    return from == 0 || to == 0 ? to - from : round_up(to - from);
}

// Adds column ≤ its upper bound × binary, or × (1 − binary).
static void gate(Lowering *lowering, Column column, Column binary, bool complement, double width,
                 const char *name) {
    if (lowering->program->state)
        return;
    double limit = big_m(lowering->program->upper[column], width);
    sum_add_column(lowering, 1, column);
    (complement ? sum_add_complement : sum_add_column)(lowering, -limit, binary);
    sum_constrain(lowering, AT_MOST_ZERO, name);
}

// Writes input = knot + above − below (+ beyond), and leaves the output in the sum.
static void split_at_kinks(Lowering *lowering, const Node *node, size_t i, Pieces pieces) {
    Element source = node->activation.source + (Element)i;
    double from = lowering->wide_lower[source];
    double to = lowering->wide_upper[source];
    bool capped = pieces.kinks == 2;
    sum_add_element(lowering, -1, source);
    sum_add_constant(lowering, pieces.knot);
    Column above =
        add_continuous(lowering, source, 0, travel(pieces.knot, capped ? pieces.end : to),
                       make_name(lowering, "p", i));
    Column below =
        add_continuous(lowering, source, 0, travel(from, pieces.knot), make_name(lowering, "m", i));
    Column beyond = capped ? add_continuous(lowering, source, 0, travel(pieces.end, to),
                                            make_name(lowering, "q", i))
                           : NO_COLUMN;
    // A clamp's output must not vanish in a solver's tolerance beside a far larger input.
    double *magnitude = lowering->program->magnitude;
    if (capped && lowering->magnitudes && !lowering->program->state)
        magnitude[above] = lesser(magnitude[above], pieces.end - pieces.knot);
    sum_add_column(lowering, 1, above);
    sum_add_column(lowering, -1, below);
    sum_add_column(lowering, 1, beyond);
    sum_constrain(lowering, EQUAL_TO_ZERO, make_name(lowering, "split", i));

    Column active = add_binary(lowering, make_name(lowering, "z", i));
    gate(lowering, above, active, false, capped ? 0 : to - from, make_name(lowering, "on", i));
    gate(lowering, below, active, true, to - from, make_name(lowering, "off", i));
    if (capped) {
        Column saturated = add_binary(lowering, make_name(lowering, "w", i));
        gate(lowering, beyond, saturated, false, to - from, make_name(lowering, "over", i));
        sum_add_column(lowering, 1, above);
        sum_add_column(lowering, pieces.knot - pieces.end, saturated);
        sum_constrain(lowering, AT_LEAST_ZERO, make_name(lowering, "top", i));
    }
    sum_add_column(lowering, pieces.right, above);
    sum_add_column(lowering, -pieces.left, below);
    sum_add_constant(lowering, pieces.value);
}

void lower_activation(Lowering *lowering, const Node *node, NodeReport *report) {
    report->choices = node->size;
    for (size_t i = 0; i < node->size; i++) {
        Element source = node->activation.source + (Element)i;
        if (!lowering->uses[node->first + i])
            continue;
        Pieces pieces = pieces_of(lowering, node, i);
        // A constant's bounds may straddle a kink by rounding alone.
        const Form *form = &lowering->forms[source];
        if (pieces.kinks && !form->count && !lowering->settings->full_relu)
            pieces = pieces_over(&node->activation, i, form->constant, form->constant, false);
        if (pieces.kinks) {
            split_at_kinks(lowering, node, i, pieces);
            report->open++;
        } else {
            sum_add_element(lowering, pieces.right, source);
            sum_add_constant(lowering, pieces.value);
        }
        sum_define(lowering, node, i);
    }
}
