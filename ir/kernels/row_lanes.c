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

// As a dense layer's are. They need no gathering.
static inline bool are_consecutive(Taps taps) {
    uint32_t differences = 0;
#pragma omp simd reduction(| : differences)
    for (size_t k = 0; k < taps.count; k++)
        differences |= (taps.taps[k].element - taps.taps->element - (uint32_t)k) |
                       (taps.taps[k].weight - taps.taps->weight - (uint32_t)k);
    return differences == 0;
}

VECTORIZED static RowSum sum_taps(const double *weights, Taps taps, const double *lower,
                                  const double *upper) {
    RowLanes parts = {0};
    bool consecutive = are_consecutive(taps);
    for (const Tap *tap = taps.taps; consecutive && tap < taps.taps + taps.count;
         tap += ROW_LANES) {
        size_t weight = tap->weight;
        size_t element = tap->element;
#pragma omp simd
        for (int l = 0; l < ROW_LANES; l++)
            row_lanes_add(&parts, l, (weights + weight)[l], (lower + element)[l],
                          (upper + element)[l]);
    }
    for (const Tap *tap = taps.taps; !consecutive && tap < taps.taps + taps.count; tap += ROW_LANES)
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
