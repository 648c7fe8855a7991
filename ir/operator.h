// What each IR operator provides. Its file in ops/ fills one row of this table.
#ifndef MILPC_IR_OPERATOR_H
#define MILPC_IR_OPERATOR_H

#include "ir/ensemble.h"
#include "ir/kernels/panel.h"

// A dense piece of a linear operator: every output gains weights[output.weight + input.weight]
// times every input. Each element of the node is an output of exactly one block. Evaluation,
// intervals, transposes and MILP rows all come from blocks, so no convolution becomes a matrix.
typedef struct {
    Tap *outputs, *inputs;
    size_t output_count, input_count;
    const double *weights;
} Block;

typedef struct {
    size_t count, most_outputs, most_inputs;
} BlockLayout;

// The elements that a node reads: `list` if there is one, else the run from `first`.
typedef struct {
    const Element *list;
    Element first;
    size_t count;
} Reads;

typedef struct {
    const char *name;
    // Whether the node's attributes fit its size and are finite.
    bool (*well_formed)(const Node *node);
    Reads (*reads)(const Node *node);
    // Makes the node read map[e] wherever it read e. Runs must stay runs.
    bool (*redirect)(Node *node, const Element *map, Arena *arena);

    // Linear operators only.
    BlockLayout (*layout)(const Node *node);
    void (*block)(const Node *node, size_t index, Block *block);
    double (*bias)(const Node *node, size_t index);
    // Where an element's bias lies among the node's, as do its error and its size.
    size_t (*bias_index)(const Node *node, size_t index);

    // The others only. The arrays have an entry per element of the graph.
    void (*evaluate)(const Node *node, double *values);
    // As `node_enclose`. The node's entries must already hold bounds, if only infinite ones. An
    // ensemble has none, since it needs scratch.
    bool (*enclose)(const Node *node, double *lower, double *upper);
} Operator;

extern const Operator INPUT_OPERATOR, DENSE_OPERATOR, CONV_OPERATOR, AFFINE_OPERATOR,
    ACTIVATION_OPERATOR, MAX_OPERATOR, SELECT_OPERATOR, CURVE_OPERATOR, PRODUCT_OPERATOR,
    ENSEMBLE_OPERATOR, LINK_OPERATOR, LABEL_OPERATOR, UNSUPPORTED_OPERATOR;

const Operator *node_operator(const Node *node);

static inline bool node_is_linear(const Node *node) {
    return node->kind == OP_DENSE || node->kind == OP_CONV || node->kind == OP_AFFINE;
}

static inline Element reads_at(Reads reads, size_t index) {
    return reads.list ? reads.list[index] : reads.first + (Element)index;
}

// The run of places, among a node's reads, that holds all that one of its elements depends on.
Reads node_operands(const Node *node, Element index);
// The bias of an element of a linear node, as the start of its sum.
RowSum node_bias_row(const Node *node, size_t index);
// Whether an element whose one term has this weight is just that operand, in every execution.
bool node_row_copies(const Node *node, size_t index, double weight);
// The terms of one output of a block, without its bias.
RowSum block_row(const Block *block, Tap output, const double *lower, const double *upper);

// Finds the least value of that output, bias included, or with `side` 1 the greatest, if every
// execution reaches it without rounding.
bool block_exact_end(const Node *node, const Block *block, Tap output, const double *lower,
                     const double *upper, double side, double *end);

// At least the multiplications of one evaluation.
double graph_products(const Graph *graph);

// The most outputs, and the most inputs, of any block.
BlockLayout graph_largest_block(const Graph *graph);
// Makes room in `block` for any block of the graph.
bool block_reserve(const Graph *graph, Arena *arena, Block *block, Error *error);
// What a pass over the nodes works in.
typedef struct {
    Block block;
    Panel panel;
    Tally *tallies; // for any ensemble
} Scratch;

bool scratch_reserve(const Graph *graph, Arena *arena, Scratch *scratch, Error *error);

// Inputs and unsupported nodes are left as they are.
void node_evaluate(const Node *node, Scratch *scratch, double *values);
// Narrows the node's bounds by interval arithmetic, with all its errors. Returns whether every
// execution of it stays finite.
bool node_enclose(const Node *node, Scratch *scratch, double *lower, double *upper);

// For the operators' own files.
bool redirect_list(const Element **list, size_t count, const Element *map, Arena *arena);

#endif
