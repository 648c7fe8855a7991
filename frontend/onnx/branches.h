// Trees as ONNX lists them, node by node, and their way into an ensemble of the graph.
#ifndef MILPC_FRONTEND_ONNX_BRANCHES_H
#define MILPC_FRONTEND_ONNX_BRANCHES_H

#include "frontend/onnx/call.h"

#include <inttypes.h>

// Numbered as TreeEnsemble's modes.
typedef enum {
    BRANCH_LEQ,
    BRANCH_LT,
    BRANCH_GTE,
    BRANCH_GT,
    BRANCH_EQ,
    BRANCH_NEQ,
    BRANCH_MEMBER,
    BRANCH_LEAF,
    BRANCH_FAILURE,
} BranchMode;

typedef struct {
    int64_t tree, id; // as the file numbers them
    BranchMode mode;
    int64_t feature;
    double threshold;
    uint32_t if_true, if_false; // may be shared, or form a cycle
    uint32_t first, count;      // a leaf's votes, or a set's members
    uint32_t size;              // of its subtree, once that is measured
    bool reached, on_path;
} Branch;

typedef struct {
    Branch *branches;
    size_t count;
    const uint32_t *roots;
    size_t tree_count;
    const Vote *votes;
    const double *members;
    size_t width;       // outputs for each row of features
    const double *base; // added to them; may be NULL
    bool apart;         // each tree votes in `width` outputs of its own
    bool is_table;      // one tree, for each element in turn
    bool tree_by_root;  // a node's tree is the one that reaches it
} Branches;

#define FAIL_AT(call, branch, format, ...)                                                         \
    FAIL((call)->error, "tree %" PRId64 ", node %" PRId64 ": " format, (branch)->tree,             \
         (branch)->id, __VA_ARGS__)

bool check_node_count(Call *call, size_t count);

// The rows of x, whose last axis holds the features, by the outputs. Sums are in `type`.
bool emit_branches(Call *call, Value *x, Branches *source, DataType type, Value *result);

// Who votes for one output of an ensemble.
typedef struct {
    size_t trees;
    size_t always; // of those, the ones that do so at every leaf
    bool positive_only;
    // For the sum's exactness: the most that its terms come to, and what they are multiples of.
    double size, quantum;
    bool typed;
    size_t leaves; // of the tree in hand, as is `largest`
    double largest;
} Voters;

// An entry per element of an ensemble node, whose sums are in `format`. NULL on failure.
Voters *count_voters(Call *call, const Trees *trees, size_t outputs, const FloatFormat *format);

#endif
