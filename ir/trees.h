// Decision trees whose leaves vote for outputs. Every kind of branch is a list of cuts.
#ifndef MILPC_IR_TREES_H
#define MILPC_IR_TREES_H

#include "ir/floats.h"

#include <stddef.h>

// Frontends refuse deeper trees, so that walking one may recurse.
enum { MAX_TREE_DEPTH = 1000 };

typedef struct {
    uint32_t output;
    double value;
} Vote;

typedef enum {
    TREE_SPLIT,
    TREE_LEAF,
    TREE_FAILURE, // a leaf at which the model raises an error, so that it has no value
} TreeNodeKind;

// A split rounds its feature to that feature's type. Past an even number of its cuts it goes to the
// node after it, and else to `second`. Cuts are values of the type in increasing order, and a value
// that equals one has not passed it. So x ≤ t has one cut, and x = t has two.
typedef struct {
    TreeNodeKind kind;
    uint32_t feature, second;
    uint32_t first, count; // a split's cuts, or a leaf's votes, which name no output twice
} TreeNode;

typedef struct {
    const TreeNode *nodes; // in preorder: tree t has those from roots[t] up to roots[t + 1]
    const uint32_t *roots;
    const double *cuts;
    const Vote *votes;
    const FloatType *types; // per feature
    size_t count, feature_count;
    // Not 0 for an encoder. Tree t then reads only feature t, and alone votes for the t-th run of
    // this many outputs.
    size_t table_width;
    bool can_fail;
} Trees;

// The greatest power of two, up to 1, that divides every vote.
double trees_quantum(const Trees *trees);

// Sorts them and drops repeats. Returns how many are left.
size_t cuts_sort(double *cuts, size_t count);
// How many of the increasing cuts lie below the value.
size_t cuts_below(const double *cuts, size_t count, double value);

// Which of a split's sides, 0 or 1, a value of its feature's type goes to.
static inline unsigned split_side(const Trees *trees, const TreeNode *split, double value) {
    return cuts_below(trees->cuts + split->first, split->count, value) % 2;
}

static inline const TreeNode *split_child(const Trees *trees, const TreeNode *split,
                                          unsigned side) {
    return side ? &trees->nodes[split->second] : split + 1;
}

// Whether some value between two of its feature's type goes to that side.
bool split_reaches(const Trees *trees, const TreeNode *split, unsigned side, double lower,
                   double upper);

#endif
