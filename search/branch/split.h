// The splits that lead from a tree's root to a subproblem. Siblings share their parent's.
#ifndef MILPC_SEARCH_BRANCH_SPLIT_H
#define MILPC_SEARCH_BRANCH_SPLIT_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct Split {
    struct Split *parent; // NULL at the root
    atomic_uint holders;
    uint32_t neuron; // by its place in the goal's cone
    bool active;
} Split;

// The caller holds the result, which holds `parent`. NULL if there is no memory.
Split *split_new(Split *parent, uint32_t neuron, bool active);
// Frees the splits that nothing else holds. Takes NULL.
void split_release(Split *split);

#endif
