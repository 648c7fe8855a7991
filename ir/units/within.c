// x itself, where runtimes agree on it only within limits, as they do on a cast to an integer type.
#include "ir/units/unit.h"

static double value(const Activation *activation, size_t index, double x) {
    (void)index;
    return activation->low <= x && x <= activation->high ? x : NAN;
}

static Pieces pieces(const Activation *activation, size_t index, double from, double to) {
    (void)activation, (void)index, (void)from, (void)to;
    return straight_piece(0, 0, 1);
}

const Unit WITHIN_UNIT = {"within", .value = value, .pieces = pieces, .is_partial = true};
