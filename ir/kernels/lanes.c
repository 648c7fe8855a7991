#include "ir/kernels/lanes.h"

enum { PREFETCH_AHEAD = 12 };

#define UNROLLED _Pragma("GCC unroll 8")

#define NAMED(name) name##_plain
#define TARGET
#define WIDTH 2
#define ROWS 1
#include "ir/kernels/product_tile.h"

#ifdef __x86_64__
#define NAMED(name) name##_avx2
#define TARGET __attribute__((target("avx2,fma")))
#define WIDTH 4
#define ROWS 3
#include "ir/kernels/product_tile.h"

#define NAMED(name) name##_avx512
#define TARGET __attribute__((target("avx512f")))
#define WIDTH 8
#define ROWS 8
#include "ir/kernels/product_tile.h"
#endif

void lanes_product(Lanes *slots, const double *weights, Taps targets, Taps sources) {
    void (*product)(Lanes *, const double *, Taps, Taps) = product_plain;
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512f"))
        product = product_avx512;
    else if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        product = product_avx2;
#endif
    product(slots, weights, targets, sources);
}

// Every check of a graph reads all its weights.
VECTORIZED static double sum_of_zeros(const double *values, size_t count) {
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t i = 0; i < count; i++)
        sum += 0 * values[i];
    return sum;
}

bool all_finite(const double *values, size_t count) {
    return sum_of_zeros(values, count) == 0;
}
