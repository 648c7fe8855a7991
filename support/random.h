// Seeded pseudo-random numbers (SplitMix64), so that every run repeats.
#ifndef MILPC_SUPPORT_RANDOM_H
#define MILPC_SUPPORT_RANDOM_H

#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t state;
} Random;

static inline uint64_t random_bits(Random *random) {
    uint64_t bits = random->state += 0x9e3779b97f4a7c15U;
    bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31U);
}

static inline double random_between(Random *random, double low, double high) {
    return low + (high - low) * ((double)(random_bits(random) >> 11U) * 0x1p-53);
}

static inline size_t random_below(Random *random, size_t count) {
    return random_bits(random) % count;
}

#endif
