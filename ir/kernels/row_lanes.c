#include "ir/kernels/row_lanes.h"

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
