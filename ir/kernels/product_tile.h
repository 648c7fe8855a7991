// The body of `lanes_product` for one instruction set. lanes.c includes it once for each, with
// NAMED, TARGET, WIDTH (doubles in a register) and ROWS (targets whose sums fit the registers).

typedef double NAMED(Vector) __attribute__((vector_size(WIDTH * sizeof(double)), may_alias));

TARGET __attribute__((always_inline)) static inline void
NAMED(tile)(Lanes *slots, const double *weights, const Tap *targets, int rows, Taps sources) {
    NAMED(Vector) sums[ROWS][LANES / WIDTH];
    const double *row_weights[ROWS];
    UNROLLED for (int r = 0; r < rows; r++) {
        row_weights[r] = weights + targets[r].weight;
        UNROLLED for (int v = 0; v < LANES / WIDTH; v++) sums[r][v] = (NAMED(Vector)){0};
    }
    for (const Tap *source = sources.taps; source < sources.taps + sources.count; source++) {
        const NAMED(Vector) *from = (const NAMED(Vector) *)&slots[source->element];
        // A transpose walks down columns, which the processor does not foresee.
        __builtin_prefetch(row_weights[rows - 1] + source->weight + PREFETCH_AHEAD);
        UNROLLED for (int r = 0; r < rows; r++) {
            double weight = row_weights[r][source->weight];
            UNROLLED for (int v = 0; v < LANES / WIDTH; v++) sums[r][v] += weight * from[v];
        }
    }
    UNROLLED for (int r = 0; r < rows; r++) {
        NAMED(Vector) *to = (NAMED(Vector) *)&slots[targets[r].element];
        UNROLLED for (int v = 0; v < LANES / WIDTH; v++) to[v] += sums[r][v];
    }
}

TARGET static void NAMED(product)(Lanes *slots, const double *weights, Taps targets, Taps sources) {
    const Tap *next = targets.taps;
    size_t left = targets.count;
    for (; left >= ROWS; left -= ROWS, next += ROWS)
        NAMED(tile)(slots, weights, next, ROWS, sources);
    // Unrolled, so that each remainder gets a tile of constant size.
    UNROLLED for (int rows = 1; rows < ROWS; rows++) {
        if (left == (size_t)rows)
            NAMED(tile)(slots, weights, next, rows, sources);
    }
}

#undef NAMED
#undef TARGET
#undef WIDTH
#undef ROWS
