// max(x, 0).
#include "ir/units/unit.h"

static double value(const Activation *activation, size_t index, double x) {
    (void)activation, (void)index;
    return x < 0 ? 0 : x;
}

static Pieces pieces(const Activation *activation, size_t index, double from, double to) {
    (void)activation, (void)index;
    return to <= 0 || from >= 0 ? straight_piece(0, 0, to > 0) : (Pieces){1, .right = 1};
}

const Unit RELU_UNIT = {"relu", .value = value, .pieces = pieces};
