// The operator table, and the functions in ops/ that its rows name.
#ifndef MILPC_FRONTEND_ONNX_OPERATORS_H
#define MILPC_FRONTEND_ONNX_OPERATORS_H

#include "frontend/onnx/call.h"

enum {
    HAS_WEIGHTS = 1U << 0U,      // input 1 arrives unloaded, so that it is decoded only once
    CONSTANTS_ONLY = 1U << 1U,   // folded, and refused on anything else
    TAKES_COMPARISON = 1U << 2U, // as input 0
    TAKES_SEQUENCE = 1U << 3U,   // as input 0
    ML_DOMAIN = 1U << 4U,        // of ai.onnx.ml
    REARRANGES = 1U << 5U,       // its one output holds elements of input 0, whatever they are
    SELECTS = 1U << 6U,          // otherwise copies or compares numbers, and does no arithmetic
    TAKES_INTEGERS = 1U << 7U,   // that vary
    COUNTS = 1U << 8U,           // does arithmetic on those, whose results are whole
    RUNTIME_DOMAIN = 1U << 9U,   // of com.microsoft
};

enum { VARIADIC = UINT8_MAX };

typedef struct {
    const char *name;
    // Sets the call's outputs. Inputs are loaded constants or variables, unless `flags` says more.
    bool (*lower)(Call *call);
    int variant; // tells apart the operators that share a function
    uint8_t least_inputs, most_inputs;
    unsigned flags;
    // All that it may have, as "name:type". f, i, s, t, g and z are a float, an integer, a string,
    // a tensor, a graph and a sparse tensor; a capital is a list.
    const char *attributes;
    const char *note;
} OperatorRow;

// NULL if there is none.
const OperatorRow *operator_find(const char *name);
// Whether it looks categories up, and so can read what a Cast has truncated.
bool operator_encodes(const OperatorRow *row);
// Whether an operator that has no row is known to keep its input's shape.
bool operator_keeps_shape(const char *name);
// What to do about an operator that has no row, to append to its refusal. May be empty.
const char *operator_advice(const char *domain, const char *name);

typedef enum {
    FOLD_AND,
    FOLD_CEIL,
    FOLD_DIV,
    FOLD_EQUAL,
    FOLD_FLOOR,
    FOLD_GREATER,
    FOLD_GREATER_OR_EQUAL,
    FOLD_LESS,
    FOLD_LESS_OR_EQUAL,
    FOLD_MOD,
    FOLD_NOT,
    FOLD_OR,
    FOLD_POW,
    FOLD_ROUND,
    FOLD_SIGN,
    FOLD_XOR,
} Fold;

typedef enum {
    REDUCE_SUM,
    REDUCE_MEAN,
    REDUCE_L1,
    REDUCE_MAX,
    REDUCE_MIN,
    REDUCE_PROD,
    REDUCE_L2,
    REDUCE_SQUARES,
} Reduction;

// By the number of their gates.
typedef enum { RECURRENT_PLAIN = 1, RECURRENT_GRU = 3, RECURRENT_LSTM = 4 } Recurrent;

typedef enum { QUANTIZED_ADD, QUANTIZED_CONV, QUANTIZED_GEMM, QUANTIZED_MATMUL } QuantizedOperator;

// activation.c
bool lower_abs(Call *call);
bool lower_clip(Call *call);
bool lower_extremum(Call *call); // variant: 1 for Max, −1 for Min
bool lower_hard_sigmoid(Call *call);
bool lower_leaky_relu(Call *call);
bool lower_prelu(Call *call);
bool lower_relu(Call *call);
bool lower_shrink(Call *call);

// arithmetic.c
bool lower_add(Call *call); // variant: the sign of the second input
bool lower_batch_normalization(Call *call);
bool lower_div(Call *call);
bool lower_mul(Call *call);
bool lower_neg(Call *call);
bool lower_sum(Call *call); // variant: a Reduction

// attention.c
bool lower_attention(Call *call);
// cast.c
bool lower_cast(Call *call);

// constant.c
bool lower_constant(Call *call);
bool lower_constant_of_shape(Call *call);
bool lower_eye_like(Call *call);
bool lower_is_special(Call *call); // variant: true for IsInf
bool lower_range(Call *call);
bool lower_shape(Call *call); // variant: true for Size

// control.c
bool lower_function(Call *call, const Onnx__FunctionProto *function);
bool lower_if(Call *call);

// conv.c
bool lower_conv(Call *call); // variant: true for ConvTranspose

// curves.c
bool lower_curve(Call *call); // variant: a CurveKind
bool lower_elu(Call *call);   // variant: true for Selu
bool lower_gelu(Call *call);
bool lower_hard_swish(Call *call);
bool lower_pow(Call *call);
bool lower_swish(Call *call);
// einsum.c
bool lower_einsum(Call *call);

// encode.c
bool lower_binarizer(Call *call);
bool lower_label_encoder(Call *call);
bool lower_one_hot(Call *call);
bool lower_one_hot_encoder(Call *call);

// fold.c
bool lower_fold(Call *call); // variant: a Fold
bool fold_curve(Call *call, const Value *x, const Curve *curve, unsigned roundings, Value *result);
bool fold_softmax(Call *call, const Value *x, size_t width, bool logarithm, Value *result);
// index.c
bool lower_array_feature_extractor(Call *call);
bool lower_gather(Call *call);
bool lower_gather_elements(Call *call);
bool lower_gather_nd(Call *call);
bool lower_scatter_elements(Call *call);
bool lower_scatter_nd(Call *call);
bool lower_trilu(Call *call);

// layer_norm.c
bool lower_layer_normalization(Call *call); // variant: false for RMSNormalization
// layout.c
bool lower_depth_to_space(Call *call);
bool lower_dropout(Call *call);
bool lower_expand(Call *call);
bool lower_flatten(Call *call);
bool lower_identity(Call *call);
bool lower_reshape(Call *call);
bool lower_space_to_depth(Call *call);
bool lower_squeeze(Call *call);
bool lower_tile(Call *call);
bool lower_transpose(Call *call);
bool lower_unsqueeze(Call *call);

// matrix.c
bool lower_gemm(Call *call);
bool lower_imputer(Call *call);
bool lower_linear_model(Call *call); // variant: true for LinearClassifier
bool lower_matmul(Call *call);
bool lower_scaler(Call *call);
// a·b + bias, which may be NULL.
bool emit_matrix_product(Call *call, Value *a, Value *b, bool b_transposed, const Value *bias,
                         Value *result);

// pad.c
bool lower_pad(Call *call);

// pieces.c
bool lower_concat(Call *call);
bool lower_sequence_at(Call *call);
bool lower_slice(Call *call);
bool lower_split(Call *call);
bool lower_split_to_sequence(Call *call);

// pool.c
bool lower_average_pool(Call *call);
bool lower_max_pool(Call *call);
// For a MaxPool that cannot be lowered, its input being unknown: refuses what validation would.
bool check_max_pool_attributes(Call *call);

// probability.c
bool lower_normalizer(Call *call);
bool lower_sigmoid(Call *call);
bool lower_softmax(Call *call); // variant: true for LogSoftmax
// Over the axes from `from` up to `to`. The scores may be padded.
bool emit_softmax(Call *call, const Value *x, int from, int to, bool logarithm, Value *result);
// quantize.c
bool lower_dequantize(Call *call);
bool lower_quantize(Call *call);
bool lower_quantized(Call *call); // variant: a QuantizedOperator

// recurrent.c
bool lower_recurrent(Call *call); // variant: a Recurrent
// reduce.c
bool lower_cumsum(Call *call);
bool lower_global_pool(Call *call); // variant: a Reduction
bool lower_reduce(Call *call);      // variant: a Reduction

// resize.c
bool lower_resize(Call *call); // variant: true for Upsample

// sort.c
bool lower_top_k(Call *call);

// steps.c
bool lower_arg_extremum(Call *call); // variant: 1 for ArgMax, −1 for ArgMin
bool lower_logic(Call *call);        // variant: a Fold
bool lower_staircase(Call *call);    // variant: a Fold

// trees.c
bool lower_tree_classifier(Call *call);
bool lower_tree_ensemble(Call *call);
bool lower_tree_regressor(Call *call);

// where.c
bool lower_comparison(Call *call); // variant: a Fold
bool lower_masking(Call *call);    // a Mul by a comparison
bool lower_not(Call *call);
bool lower_thresholded_relu(Call *call);
bool lower_where(Call *call);

#endif
