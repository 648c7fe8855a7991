// A unit's input is split into its travel along each linear piece, and a binary at each kink lets
// only one side of it move.
#include "backend/lowering/lowering.h"

// In widths of the input's range, or in units if that is narrower. Measured from a kink any further
// away, as a Clip at 1e30 is, the input would be rounded away.
static const double GREATEST_REACH = 0x1p20;

Pieces pieces_of(const Lowering *lowering, const Node *node, size_t index) {
    size_t source = node->activation.source + index;
    double from = lowering->lower[source];
    double to = lowering->upper[source];
    double reach = GREATEST_REACH * greater(to - from, 1);
    if (lowering->settings->full_relu)
        return unit_pieces(node, index, from - reach, to + reach);
    Pieces pieces = unit_pieces(node, index, from, to);
    return pieces.kinks && pieces.left == pieces.right ? straight_piece(0, 0, pieces.right)
                                                       : pieces;
}

bool activation_reads_source(const Lowering *lowering, const Node *node, size_t index) {
    if (node_is_staircase(node))
        return lowering->lower[node->first + index] < lowering->upper[node->first + index];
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

// Without its binary, both parts may grow alike, and the output moves to the side of the bend.
static bool needs_binary(const Lowering *lowering, Element output, Pieces pieces) {
    return pieces.kinks == 2 ||
           !(lowering->leeways[output] & (pieces.right > pieces.left ? MAY_RISE : MAY_FALL));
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

    double start = lowering->at_start[source];
    if (needs_binary(lowering, node->first + (Element)i, pieces)) {
        Column active = starting_at(lowering, start >= pieces.knot,
                                    add_binary(lowering, make_name(lowering, "z", i)));
        gate(lowering, above, active, false, capped ? 0 : to - from, make_name(lowering, "on", i));
        gate(lowering, below, active, true, to - from, make_name(lowering, "off", i));
    }
    if (capped) {
        Column saturated = starting_at(lowering, start >= pieces.end,
                                       add_binary(lowering, make_name(lowering, "w", i)));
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
            pieces = unit_pieces(node, i, form->constant, form->constant);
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
