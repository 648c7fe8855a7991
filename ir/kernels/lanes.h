// Bounds, gradients and subproblems are computed sixteen at a time, one in each lane of a vector.
#ifndef MILPC_IR_KERNELS_LANES_H
#define MILPC_IR_KERNELS_LANES_H

#include "ir/window.h"

enum { LANES = 16 };

typedef struct {
    _Alignas(64) double at[LANES];
} Lanes;

typedef struct {
    _Alignas(64) float at[LANES];
} FloatLanes;

// Each inlined copy is compiled for the vectors of its caller.
#define INLINED __attribute__((always_inline)) static inline

// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is declared
#define FOR_LANES(lane) _Pragma("omp simd") for (int lane = 0; (lane) < LANES; (lane)++)

// Compiles a function for AVX-512, AVX2 and any processor, and picks one when the program loads.
// ThreadSanitizer is not ready at that time.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define VECTORIZED __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define VECTORIZED
#endif

typedef struct {
    const Tap *taps;
    size_t count;
} Taps;

// slots[t.element] += Σ weights[t.weight + s.weight]·slots[s.element], for each target t, over the
// sources s. Swapping the two lists gives the transpose. Since it gathers its rows and columns, it
// skips dead neurons and follows a receptive field, which a BLAS product cannot.
void lanes_product(Lanes *slots, const double *weights, Taps targets, Taps sources);

bool all_finite(const double *values, size_t count);

#endif
