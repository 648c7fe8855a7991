// x where it is positive, else its element's slope times x. Any slope will do: Abs has −1.
#include "ir/operator.h"
#include "ir/units/unit.h"

static bool well_formed(const Activation *activation, size_t size) {
    return all_finite(activation->slopes, size);
}

static double value(const Activation *activation, size_t index, double x) {
    return x < 0 ? activation->slopes[index] * x : x;
}

static Pieces pieces(const Activation *activation, size_t index, double from, double to) {
    double slope = activation->slopes[index];
    return to <= 0 || from >= 0 ? straight_piece(0, 0, to <= 0 ? slope : 1)
                                : (Pieces){1, .left = slope, .right = 1};
}

const Unit LEAKY_UNIT = {"leaky", well_formed, value, .pieces = pieces};
