// `row_add_term` on several sums at once, one in each lane.
#ifndef MILPC_IR_KERNELS_ROW_LANES_H
#define MILPC_IR_KERNELS_ROW_LANES_H

#include "ir/kernels/lanes.h"
#include "ir/rounding.h"

enum { ROW_LANES = 8 };

typedef struct {
    double lower[LANES], upper[LANES], positive[LANES], negative[LANES];
    double operands[LANES], weights[LANES], count[LANES];
} RowLanes;

static inline void row_lanes_add(RowLanes *rows, int l, double weight, double lower, double upper) {
    double low = lesser(weight * lower, weight * upper);
    double high = greater(weight * lower, weight * upper);
    double size = greater(-lower, upper);
    double counted = size != 0 ? fabs(weight) : 0;
    rows->lower[l] += low;
    rows->upper[l] += high;
    rows->positive[l] += greater(high, 0);
    rows->negative[l] -= lesser(low, 0);
    rows->operands[l] += size;
    rows->weights[l] += counted;
    rows->count[l] += counted != 0 ? 1.0 : 0.0;
}

static inline RowSum row_in_lane(const RowLanes *rows, int l) {
    return (RowSum){rows->lower[l],
                    rows->upper[l],
                    rows->positive[l],
                    rows->negative[l],
                    rows->operands[l],
                    rows->weights[l],
                    .count = (size_t)rows->count[l]};
}

// One sum, whose number of terms is a multiple of ROW_LANES.
RowSum row_of_taps(const double *weights, Taps taps, const double *lower, const double *upper);

#endif
