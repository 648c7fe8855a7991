#include "ir/units/unit.h"

const Unit *unit_of(const Activation *activation) {
    static const Unit *const UNITS[] = {
        [ACTIVATION_RELU] = &RELU_UNIT,   [ACTIVATION_LEAKY] = &LEAKY_UNIT,
        [ACTIVATION_CLAMP] = &CLAMP_UNIT, [ACTIVATION_STEP] = &STEP_UNIT,
        [ACTIVATION_ABOVE] = &ABOVE_UNIT, [ACTIVATION_WITHIN] = &WITHIN_UNIT,
        [ACTIVATION_SIGN] = &SIGN_UNIT,   [ACTIVATION_FLOOR] = &FLOOR_UNIT,
        [ACTIVATION_ROUND] = &ROUND_UNIT,
    };
    return UNITS[activation->kind];
}

// The ends of the range, and the kinks between them.
static size_t list_corners(Pieces pieces, double from, double to, double corners[4]) {
    corners[0] = from;
    corners[1] = to;
    corners[2] = pieces.knot;
    corners[3] = pieces.end;
    return 2 + (size_t)pieces.kinks;
}

// The piece left of zero is a product, which rounds but keeps its sign.
static bool enclose_product(const Node *node, double slope, double from, double to, double *lower,
                            double *upper) {
    RowSum row = {0};
    row_add_term(&row, slope, from, lesser(to, 0));
    row_enclose(&row, row_error(&row, &node->rounding), lower, upper);
    if (node->rounding.stored.absolute == 0) {
        *lower = slope <= 0 ? greater(*lower, 0) : *lower;
        *upper = slope >= 0 ? lesser(*upper, 0) : *upper;
    }
    *upper = to > 0 ? greater(to, *upper) : *upper;
    return row_stays_finite(&row, &node->rounding);
}

bool unit_enclose(const Node *node, size_t index, double from, double to, double *lower,
                  double *upper) {
    double slope = node_is_staircase(node) ? 0 : unit_pieces(node, index, from, to).left;
    if (from < 0 && (slope_multiplies(slope) || !rounding_is_none(&node->rounding)))
        return enclose_product(node, slope, from, to, lower, upper);
    bool partial = unit_of(&node->activation)->is_partial;
    *lower = partial ? from : unit_value(node, index, from);
    *upper = partial ? to : unit_value(node, index, to);
    return true;
}

Band unit_band(const Node *node, size_t index, double from, double to) {
    const StoredError *stored = &node->rounding.stored;
    Pieces pieces = unit_pieces(node, index, from, to);
    double gap = multiply_up(stored_weight(stored, pieces.left).error, greater(-from, 0));
    if (pieces.kinks == 0)
        return (Band){pieces.right, pieces.value, gap};
    double slope = (unit_value(node, index, to) - unit_value(node, index, from)) / (to - from);
    double corners[4];
    double least = INFINITY;
    double greatest = -INFINITY;
    double size = 0;
    for (size_t k = list_corners(pieces, from, to, corners); k-- > 0;) {
        double value = unit_value(node, index, corners[k]);
        least = lesser(value - slope * corners[k], least);
        greatest = greater(value - slope * corners[k], greatest);
        size = greater(fabs(value) + fabs(slope * corners[k]), size);
    }
    return (Band){slope, least / 2 + greatest / 2,
                  round_up(gap + (greatest - least) / 2 + sum_error(2) * size)};
}
