// The tree along which a search over buckets falls apart: once a variable and its ancestors have
// labels, its children's subtrees share no table. Its vertices are positions in the order, and one
// more above all of them. Subtrees without a split bucket are left out, since they cost nothing.
#ifndef MILPC_MRF_ELIMINATION_PSEUDOTREE_H
#define MILPC_MRF_ELIMINATION_PSEUDOTREE_H

#include "mrf/elimination/buckets.h"

typedef struct {
    uint32_t parent, first_child, next_sibling; // NO_VARIABLE for none
    uint32_t child_count;
    // The variables above on which the subtree's cost depends; NULL if they are very many.
    const uint32_t *context;
    uint32_t context_size;
    bool searched; // not left out
    bool cached;   // its contexts can recur, and can be numbered in 64 bits
} PseudoVertex;

// The root is the last vertex. NULL if the arena is exhausted.
PseudoVertex *pseudotree_build(const Buckets *buckets, Arena *arena);

#endif
