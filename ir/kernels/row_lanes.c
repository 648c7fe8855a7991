#include "ir/kernels/row_lanes.h"

typedef struct {
    double lower[ROW_LANES], upper[ROW_LANES], positive[ROW_LANES], negative[ROW_LANES];
    double operands[ROW_LANES], weights[ROW_LANES], count[ROW_LANES];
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

VECTORIZED static RowSum sum_taps(const double *weights, Taps taps, const double *lower,
                                  const double *upper) {
    RowLanes parts = {0};
    for (const Tap *tap = taps.taps; tap < taps.taps + taps.count; tap += ROW_LANES)
#pragma omp simd
        for (int l = 0; l < ROW_LANES; l++)
            row_lanes_add(&parts, l, weights[(size_t)tap[l].weight], lower[(size_t)tap[l].element],
                          upper[(size_t)tap[l].element]);
    RowSum row = {0};
    for (int l = 0; l < ROW_LANES; l++) {
        RowSum part = row_in_lane(&parts, l);
        row = row_join(&row, &part);
    }
    return row;
}

RowSum row_of_taps(const double *weights, Taps taps, const double *lower, const double *upper) {
    return sum_taps(weights, taps, lower, upper);
}
