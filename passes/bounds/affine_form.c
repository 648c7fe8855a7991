#include "passes/bounds/affine_form.h"

#include <string.h>

// Sums whose two halves fit the registers together, and the lanes of a sum of centres.
enum { TILE = 4, CENTER_LANES = 8 };
// Covers the low halves, and the rounding of a sum of sizes.
#define SIZE_MARGIN (1 + 0x1p-20)

#define INLINE __attribute__((always_inline)) static inline

Range form_range(const AffineForm *form) {
    double center = form->center.high;
    double reach = (form->radius + form->remainder + fabs(form->center.low)) * SIZE_MARGIN;
    return reach == 0 ? (Range){center, center}
                      : (Range){round_down(center - reach), round_up(center + reach)};
}

void form_operands_reserve(FormOperands *operands, size_t span, Arena *arena) {
    *operands =
        (FormOperands){.highs = NEW(arena, double, 4 * span), .varying = NEW(arena, FormTap, span)};
}

void form_operands_begin(FormOperands *operands, size_t span) {
    double *all = memset(operands->highs, 0, 4 * span * sizeof *all);
    *operands = (FormOperands){
        span, all, all + span, all + 2 * span, all + 3 * span, operands->varying, 0, 0};
}

void form_operands_set(FormOperands *operands, uint32_t weight, const AffineForm *form) {
    operands->highs[weight] = form->center.high;
    operands->lows[weight] = form->center.low;
    operands->radii[weight] = form->radius;
    operands->remainders[weight] = form->remainder;
    if (form->chunk_count)
        operands->varying[operands->varying_count++] = (FormTap){form, weight};
    if (form->chunk_count > operands->chunk_count)
        operands->chunk_count = form->chunk_count;
}

// A sum that starts from an offset of four times its terms' size changes by differences that are
// exact, so a fused multiply-add gives what each step rounds away (after Rump, Ogita and Oishi).
INLINE void accumulate(double *high, double *low, double weight, double x_high, double x_low) {
    double after = fma(weight, x_high, *high);
    *low += fma(weight, x_low, fma(weight, x_high, *high - after));
    *high = after;
}

// Each of the n parts of the low half is below 2^-50 of the terms' size.
static double accumulation_error(size_t count, double size) {
    return 2 * sum_error(count + CENTER_LANES) * sum_error(count + CENTER_LANES) * size +
           UNDERFLOW_SLACK;
}

typedef struct {
    double center, radius, remainder;
} Sizes;

// The terms' sizes, by intervals.
INLINE Sizes weigh(const double *weights, const FormOperands *operands) {
    size_t whole = operands->span / CENTER_LANES * CENTER_LANES;
    double centers[CENTER_LANES] = {0};
    double radii[CENTER_LANES] = {0};
    double remainders[CENTER_LANES] = {0};
    for (size_t k = 0; k < whole; k += CENTER_LANES)
#pragma omp simd
        for (size_t l = 0; l < CENTER_LANES; l++) {
            centers[l] += fabs(weights[k + l] * operands->highs[k + l]);
            radii[l] += fabs(weights[k + l]) * operands->radii[k + l];
            remainders[l] += fabs(weights[k + l]) * operands->remainders[k + l];
        }
    Sizes sizes = {0};
    for (size_t l = 0; whole && l < CENTER_LANES; l++)
        sizes = (Sizes){sizes.center + centers[l], sizes.radius + radii[l],
                        sizes.remainder + remainders[l]};
    for (size_t k = whole; k < operands->span; k++)
        sizes = (Sizes){sizes.center + fabs(weights[k] * operands->highs[k]),
                        sizes.radius + fabs(weights[k]) * operands->radii[k],
                        sizes.remainder + fabs(weights[k]) * operands->remainders[k]};
    return sizes;
}

INLINE Wide sum_centers(const FormSum *sum, const FormOperands *operands, double offset) {
    const double *weights = sum->weights;
    size_t whole = operands->span / CENTER_LANES * CENTER_LANES;
    double high = offset;
    double low = 0;
    if (whole) {
        double highs[CENTER_LANES];
        double lows[CENTER_LANES] = {0};
        for (int l = 0; l < CENTER_LANES; l++)
            highs[l] = offset;
        for (size_t k = 0; k < whole; k += CENTER_LANES)
#pragma omp simd
            for (size_t l = 0; l < CENTER_LANES; l++)
                accumulate(&highs[l], &lows[l], weights[k + l], operands->highs[k + l],
                           operands->lows[k + l]);
        for (int l = 0; l < CENTER_LANES; l++)
            accumulate(&high, &low, 1, highs[l] - offset, lows[l]);
    }
    for (size_t k = whole; k < operands->span; k++)
        accumulate(&high, &low, weights[k], operands->highs[k], operands->lows[k]);
    for (size_t k = 0, end = sum->weight_low != 0 ? operands->span : 0; k < end; k++)
        low += sum->weight_low * operands->highs[k];
    accumulate(&high, &low, 1, sum->bias.high, sum->bias.low);
    return wide_of(high - offset, low);
}

// Gives the result its centre and its remainder. Returns the offset for its generators' sums.
VECTORIZED static double start_sum(const FormSum *sum, const FormOperands *operands,
                                   size_t chunk_count) {
    Sizes sizes = weigh(sum->weights, operands);
    double size = sizes.center;
    double radius = sizes.radius;
    double carried = sizes.remainder;
    double error = sum->error + sum->weight_error * (size + radius + carried) + carried;
    size += fabs(sum->bias.high);
    error += accumulation_error(operands->span, size) +
             (double)(LANES * chunk_count) * accumulation_error(operands->varying_count, radius);
    *sum->result = (AffineForm){sum_centers(sum, operands, 4 * size * SIZE_MARGIN),
                                .chunk_count = chunk_count, .remainder = error * SIZE_MARGIN};
    return 4 * radius * SIZE_MARGIN;
}

// Half of a chunk's lanes, for `rows` sums. Returns with the offsets still in the high halves.
INLINE void sum_half(const FormSum *sums, int rows, const double *offsets, const FormTap *taps,
                     size_t count, size_t chunk, int first) {
    double highs[TILE][LANES / 2];
    double lows[TILE][LANES / 2];
    const double *weights[TILE];
    _Pragma("GCC unroll 4") for (int r = 0; r < rows; r++) {
        weights[r] = sums[r].weights;
#pragma omp simd
        for (int l = 0; l < LANES / 2; l++) {
            highs[r][l] = offsets[r];
            lows[r][l] = 0;
        }
    }
    for (const FormTap *tap = taps; tap < taps + count; tap++) {
        const WideLanes *from = &tap->form->chunks[chunk];
        _Pragma("GCC unroll 4") for (int r = 0; r < rows; r++) {
            double weight = weights[r][tap->weight];
#pragma omp simd
            for (int l = 0; l < LANES / 2; l++)
                accumulate(&highs[r][l], &lows[r][l], weight, from->high.at[first + l],
                           from->low.at[first + l]);
        }
    }
    _Pragma("GCC unroll 4") for (int r = 0; r < rows; r++) {
        WideLanes *to = (WideLanes *)&sums[r].result->chunks[chunk];
#pragma omp simd
        for (int l = 0; l < LANES / 2; l++) {
            to->high.at[first + l] = highs[r][l];
            to->low.at[first + l] = lows[r][l];
        }
    }
}

// Takes the offset off, and adds the lanes' sizes to the radius.
INLINE void settle(const FormSum *sum, double offset, const FormTap *taps, size_t count,
                   size_t chunk) {
    WideLanes *to = (WideLanes *)&sum->result->chunks[chunk];
    for (size_t k = 0; sum->weight_low != 0 && k < count; k++)
        FOR_LANES(l) {
            to->low.at[l] += sum->weight_low * taps[k].form->chunks[chunk].high.at[l];
        }
    double size = 0;
#pragma omp simd reduction(+ : size)
    for (int l = 0; l < LANES; l++) {
        double high = to->high.at[l] - offset;
        double total = high + to->low.at[l];
        double share = total - high;
        to->high.at[l] = total;
        to->low.at[l] = (high - (total - share)) + (to->low.at[l] - share);
        size += fabs(total);
    }
    sum->result->radius += size * SIZE_MARGIN;
}

VECTORIZED static void sum_chunk(const FormSum *sums, int rows, const double *offsets,
                                 const FormTap *taps, size_t count, size_t chunk) {
    for (int first = 0; first < LANES; first += LANES / 2) {
        if (rows == TILE)
            sum_half(sums, TILE, offsets, taps, count, chunk, first);
        for (int r = 0; rows < TILE && r < rows; r++)
            sum_half(sums + r, 1, offsets + r, taps, count, chunk, first);
    }
    for (int r = 0; r < rows; r++)
        settle(&sums[r], offsets[r], taps, count, chunk);
}

// The first `ready` taps have the next chunk. Adds those that end with this one.
static size_t gather_taps(FormTap *taps, size_t count, size_t ready, size_t chunk) {
    for (size_t k = ready; k < count; k++)
        if (taps[k].form->chunk_count > chunk) {
            FormTap moved = taps[k];
            taps[k] = taps[ready];
            taps[ready++] = moved;
        }
    return ready;
}

bool forms_sum(const FormSum *sums, size_t count, FormOperands *operands, size_t least_chunks,
               Arena *arena) {
    size_t chunks = operands->chunk_count > least_chunks ? operands->chunk_count : least_chunks;
    WideLanes *results = chunks ? NEW(arena, WideLanes, count * chunks) : NULL;
    double *offsets = chunks ? NEW(arena, double, count) : NULL;
    TRY(!arena->exhausted);
    for (size_t r = 0; r < count; r++) {
        double offset = start_sum(&sums[r], operands, chunks);
        if (chunks) {
            offsets[r] = offset;
            sums[r].result->chunks = results + r * chunks;
        }
    }
    size_t ready = 0;
    for (size_t chunk = operands->chunk_count; chunk-- > 0;) {
        ready = gather_taps(operands->varying, operands->varying_count, ready, chunk);
        for (size_t r = 0; r < count; r += TILE)
            sum_chunk(sums + r, count - r < TILE ? (int)(count - r) : TILE, offsets + r,
                      operands->varying, ready, chunk);
    }
    return true;
}

void form_add_generator(AffineForm *form, size_t generator, double size) {
    ((WideLanes *)form->chunks)[generator / LANES].high.at[generator % LANES] = size;
    form->radius += size * SIZE_MARGIN;
}
