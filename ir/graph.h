// The lowered network: a DAG of tensors, in an order in which it can be evaluated.
//
// The elements of all tensors share one numbering, node after node. Operators name what they read
// by these numbers, so values and bounds are flat arrays, and a reshape needs no node.
#ifndef MILPC_IR_GRAPH_H
#define MILPC_IR_GRAPH_H

#include "ir/rounding.h"
#include "ir/trees.h"
#include "ir/window.h"
#include "support/arena.h"

enum { MAX_GRAPH_ELEMENTS = 1 << 27 };
// Of an integer input, a category or a class. Up to here every whole number is a float32.
enum { LARGEST_WHOLE = 1 << 24 };

typedef uint32_t Element;

typedef enum {
    OP_INPUT,
    OP_DENSE,
    OP_CONV,
    OP_AFFINE,
    OP_ACTIVATION,
    OP_MAX,
    OP_SELECT,
    OP_CURVE,
    OP_PRODUCT,
    OP_ENSEMBLE,
    OP_LINK,
    OP_LABEL,
    OP_UNSUPPORTED,
    OP_KIND_COUNT
} OpKind;

// y[b][r] = bias[r] + Σ weights[r][c]·x[b][c], where x is the run of elements from `source`.
typedef struct {
    Element source;
    size_t batch, rows, columns;
    const double *weights, *bias;
} Dense;

// x is [batch][in_channels][window.input], from `source`; y is
// [batch][out_channels][window.output]. Weights are [out_channels][in_channels /
// groups][window.kernel], for a transposed window too.
typedef struct {
    Element source;
    size_t batch, groups, in_channels, out_channels;
    Window window;
    const double *weights, *bias;
} Conv;

// y[i] = bias[i] + Σ weights[k]·sources[k], for starts[i] ≤ k < starts[i + 1]. A row may be empty
// or name an element twice.
typedef struct {
    const uint32_t *starts;
    const Element *sources;
    const double *weights, *bias;
} Affine;

typedef enum {
    ACTIVATION_RELU,  // max(x, 0)
    ACTIVATION_LEAKY, // x if x ≥ 0, else slopes[i]·x, for any slope: Abs has −1
    ACTIVATION_CLAMP, // min(max(x, low), high), with finite low < high
    ACTIVATION_STEP,  // 1 if x ≥ 0, else 0
    ACTIVATION_ABOVE, // 1 if x > 0, else 0
    ACTIVATION_SIGN,
    ACTIVATION_FLOOR,
    ACTIVATION_ROUND,  // halves go to the even neighbour
    ACTIVATION_WITHIN, // x, which has no value outside [low, high]
} ActivationKind;

// Applies to the run of elements from `source`.
typedef struct {
    Element source;
    ActivationKind kind;
    const double *slopes;
    double low, high;
} Activation;

// What an ONNX MaxPool said, for validation, dumps and the coordinates of selectors.
typedef struct {
    Shape input_shape;
    Element source; // the first element of that input
    Window window;
    bool ceil_mode, indices_used;
} Pool;

// Validation says these, and so does the importer of a MaxPool whose input it has refused.
#define POOL_DILATION_REFUSAL "dilations other than 1 are refused; in PyTorch, set dilation=1"
#define POOL_CEIL_MODE_REFUSAL                                                                     \
    "ceil_mode=1 is refused; in PyTorch, set ceil_mode=False and pad the input instead"

// y[i] = max candidates[k], for starts[i] ≤ k < starts[i + 1]: the output × candidate incidence
// matrix, by rows. No row is empty.
typedef struct {
    const uint32_t *starts;
    const Element *candidates;
    const Pool *pool;       // NULL unless it is a MaxPool
    size_t first_candidate; // in the numbering of all the graph's candidates; set by `graph_add`
} Max;

// Each y[i] has three operands in a row: a condition that is 0 or 1, its value at 1, and that at 0.
typedef struct {
    const Element *operands;
} Select;

typedef enum {
    CURVE_SIGMOID,
    CURVE_TANH,
    CURVE_ERF,
    CURVE_SOFTPLUS,
    CURVE_SILU,
    CURVE_GELU,
    CURVE_GELU_TANH,
    CURVE_HARD_SWISH,
    CURVE_ELU,
    CURVE_EXP,
    CURVE_LOG,
    CURVE_SQRT,
    CURVE_RECIPROCAL,
    CURVE_SQUARE,
    CURVE_POWER,
    CURVE_SIN,
    CURVE_COS,
    CURVE_KIND_COUNT
} CurveKind;

// A smooth unit, applied to the run of elements from `source`. Its file says what a and b are.
typedef struct {
    Element source;
    CurveKind kind;
    double a, b;
    bool never_positive; // its argument, by construction, though intervals cannot see it
} Curve;

// Each y[i] is a sum of `terms` products, whose operands lie in pairs in a row. A quotient has one
// term.
typedef struct {
    const Element *operands;
    size_t terms;
    bool divides;
} Product;

// y[i] is the sum of the votes for i, of the leaf that each tree reaches.
typedef struct {
    const Element *features;
    const Trees *trees;
} Ensemble;

typedef enum {
    LINK_LOGISTIC,
    LINK_SOFTMAX,
    LINK_NORMALIZE, // divides probabilities by their sum
} LinkKind;

// From a classifier's scores, the run from `source` in rows of `width`, to its probabilities.
typedef struct {
    Element source;
    LinkKind kind;
    size_t width;
    const char *scores; // what `--output` calls them; may be NULL
} LinkFunction;

// y[i] is the class of the first greatest score, in the i-th `count` of them from `source`.
typedef struct {
    Element source;
    size_t count;
    const double *classes;
    const char *scores; // as in a LinkFunction
} Label;

// Stands for a node with no exact encoding, so that validation can report all of them at once.
typedef struct {
    const char *reason;      // why, and what the user can do
    const Element *operands; // one of each tensor that it reads, for dumps
    size_t operand_count;
} Unsupported;

typedef struct {
    OpKind kind;
    const char *name;   // the ONNX node's name: untrusted bytes
    const char *origin; // the ONNX operator
    Shape shape;
    Element first; // set by `graph_add`, like `size`
    size_t size;
    uint32_t place;     // among the nodes of a proof's statement, of the one whose values it has
    bool measures_ball; // it serves only the distance from the centre of an InputBall
    // Of a node that does arithmetic. An input's format is the type that it is rounded to.
    Rounding rounding;
    union {
        const bool *whole; // per element of an input, whether it is a whole number; or NULL
        Dense dense;
        Conv conv;
        Affine affine;
        Activation activation;
        Max max;
        Select select;
        Curve curve;
        Product product;
        Ensemble ensemble;
        LinkFunction link;
        Label label;
        Unsupported unsupported;
    };
} Node;

typedef enum { ROLE_INPUT, ROLE_OUTPUT, ROLE_HIDDEN, ROLE_COUNT } Role;

// A tensor that properties may speak of: a run of elements inside one node.
typedef struct {
    Role role;
    const char *name; // untrusted bytes
    Shape shape;
    FloatType type;
    Element first;
} Port;

// A zeroed Graph is empty. Whatever its nodes and ports point to lives in its arena.
typedef struct {
    Arena arena;
    Node *nodes;
    size_t node_count, node_capacity;
    Port *ports;
    size_t port_count, port_capacity;
    size_t element_count, candidate_count;
    // The elements of each role's ports, in order: X_i is variables[ROLE_INPUT][i], Y_j is
    // variables[ROLE_OUTPUT][j].
    Element *variables[ROLE_COUNT];
    size_t variable_count[ROLE_COUNT], variable_capacity[ROLE_COUNT];
} Graph;

// As in "input".
const char *role_name(Role role);

// Appends a copy of `node`, and sets its `first` and `size` in both.
bool graph_add(Graph *graph, Node *node, Error *error);
bool graph_add_port(Graph *graph, Port port, Error *error);
// The node that an element belongs to.
const Node *graph_owner(const Graph *graph, Element element);
// The i of the X_i that an element of an input node is.
size_t graph_input_number(const Graph *graph, Element element);
// The first port of a role that holds an element, or NULL.
const Port *graph_port_of(const Graph *graph, Role role, Element element);
// The first node of a kind, or NULL.
const Node *graph_find(const Graph *graph, OpKind kind);
// Whether it has no trees, labels or probabilities, as gradients and linear bounds need.
bool graph_is_network(const Graph *graph);
// Whether it has no labels or probabilities, so that it can be translated.
bool graph_has_circuit(const Graph *graph);
static inline bool node_is_smooth(const Node *node) {
    return node->kind == OP_CURVE || node->kind == OP_PRODUCT;
}

// The first curve or product, or NULL.
const Node *graph_find_smooth(const Graph *graph);
// An encoder's table is none.
bool graph_has_trees(const Graph *graph);
// Whether it has a staircase or a selection.
bool graph_jumps(const Graph *graph);
// Whether an element is an input that takes only whole numbers.
bool graph_is_whole(const Graph *graph, Element element);
bool graph_has_whole_input(const Graph *graph);
// Sets `is_operand[n]` for every node n that `node` reads, and leaves the other entries alone.
void graph_mark_operands(const Graph *graph, const Node *node, bool *is_operand);
// Checks what every frontend and pass must leave true.
bool graph_check(const Graph *graph, Error *error);
// Fills `values`, an entry per element, from the X_i in `x`. The graph has passed validation.
bool graph_evaluate(const Graph *graph, const double *x, double *values, Error *error);
// Whether the graph stands for its executions too, and not for the reals alone.
bool graph_covers_execution(const Graph *graph);
// Drops all that the graph says of execution.
bool graph_keep_to_reals(Graph *graph, Error *error);

// A runtime may fold a scale that is a node of its own into the weights before it. Those then
// underflow sooner, by as much as the scale shrinks them, which this adds to their errors.
bool graph_cover_folded_scales(Graph *graph, Error *error);
// A copy that shares what `graph` holds, and puts what is added to it in an arena of its own.
Graph graph_borrow(const Graph *graph);
void graph_free(Graph *graph);

// An encoder's table is an ensemble too, but has none.
static inline bool node_has_trees(const Node *node) {
    return node->kind == OP_ENSEMBLE && !node->ensemble.trees->table_width;
}

#endif
