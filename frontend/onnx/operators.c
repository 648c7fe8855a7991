#include "frontend/onnx/operators.h"

#include "frontend/onnx/import.h"

#include <stdlib.h>
#include <string.h>

#define FOLDED "constants only"
#define PLACE "axis:i keepdims:i select_last_index:i"
#define WINDOW "auto_pad:s dilations:I kernel_shape:I pads:I strides:I"
#define REDUCTION "axes:I keepdims:i noop_with_empty_axes:i"
#define NORMALIZATION "axis:i epsilon:f stash_type:i"
#define RECURRENCE "activations:S direction:s hidden_size:i layout:i"
#define UNROLLED "sequences of full length; no clip; the default activations"
#define TREE_NODES                                                                                 \
    "base_values:F base_values_as_tensor:t nodes_falsenodeids:I nodes_featureids:I "               \
    "nodes_hitrates:F nodes_hitrates_as_tensor:t nodes_missing_value_tracks_true:I nodes_modes:S " \
    "nodes_nodeids:I nodes_treeids:I nodes_truenodeids:I nodes_values:F "                          \
    "nodes_values_as_tensor:t post_transform:s"

// Sorted by name. After the function and its variant: the least and most inputs, and the flags.
// clang-format off
static const OperatorRow OPERATORS[] = {
    {"Abs", lower_abs, 0, 1, 1, COUNTS, "", ""},
    {"Add", lower_add, 1, 2, 2, COUNTS, "", ""},
    {"And", lower_logic, FOLD_AND, 2, 2, TAKES_INTEGERS, "", ""},
    {"ArgMax", lower_arg_extremum, 1, 1, 1, SELECTS, PLACE,
     "of up to 256 values, or with no layer after it"},
    {"ArgMin", lower_arg_extremum, -1, 1, 1, SELECTS, PLACE, "of up to 256 values"},
    {"ArrayFeatureExtractor", lower_array_feature_extractor, 0, 2, 2, ML_DOMAIN | SELECTS, "",
     "ai.onnx.ml; constant indices"},
    {"Attention", lower_attention, 0, 3, 7, HAS_WEIGHTS,
     "is_causal:i kv_num_heads:i q_num_heads:i qk_matmul_output_mode:i scale:f softcap:f",
     "its first output; no cache or softcap"},
    {"AveragePool", lower_average_pool, 0, 1, 1, 0, WINDOW " ceil_mode:i count_include_pad:i",
     "1 to 3 dimensions"},
    {"BatchNormalization", lower_batch_normalization, 0, 5, 5, 0,
     "epsilon:f momentum:f spatial:i training_mode:i", "inference mode"},
    {"Binarizer", lower_binarizer, 0, 1, 1, ML_DOMAIN, "threshold:f", "ai.onnx.ml"},
    {"Cast", lower_cast, 0, 1, 1, TAKES_COMPARISON, "round_mode:s saturate:i to:i",
     "to float16 only of constants, bytes and bool"},
    {"CastLike", lower_cast, 0, 2, 2, TAKES_COMPARISON, "round_mode:s saturate:i", "as Cast"},
    {"Ceil", lower_staircase, FOLD_CEIL, 1, 1, 0, "", ""},
    {"Clip", lower_clip, 0, 1, 3, SELECTS, "max:f min:f", ""},
    {"Concat", lower_concat, 0, 1, VARIADIC, SELECTS, "axis:i", ""},
    {"Constant", lower_constant, 0, 0, 0, 0,
     "sparse_value:z value:t value_float:f value_floats:F value_int:i value_ints:I", "numbers"},
    {"ConstantOfShape", lower_constant_of_shape, 0, 1, 1, SELECTS, "value:t", "constant shape"},
    {"Conv", lower_conv, false, 2, 3, HAS_WEIGHTS, WINDOW " group:i",
     "1 to 3 dimensions; constant weights"},
    {"ConvTranspose", lower_conv, true, 2, 3, HAS_WEIGHTS,
     WINDOW " group:i output_padding:I output_shape:I", "1 to 3 dimensions; constant weights"},
    {"Cos", lower_curve, CURVE_COS, 1, 1, 0, "", ""},
    {"CumSum", lower_cumsum, 0, 2, 2, 0, "exclusive:i reverse:i", ""},
    {"DepthToSpace", lower_depth_to_space, 0, 1, 1, REARRANGES, "blocksize:i mode:s", ""},
    {"DequantizeLinear", lower_dequantize, 0, 2, 3, TAKES_INTEGERS,
     "axis:i block_size:i output_dtype:i", "of 8 bits or more"},
    {"Div", lower_div, FOLD_DIV, 2, 2, 0, "", ""},
    {"Dropout", lower_dropout, 0, 1, 3, 0, "ratio:f seed:i", "inference mode"},
    {"Einsum", lower_einsum, 0, 1, VARIADIC, 0, "equation:s", "two operands, or all but one constant"},
    {"Elu", lower_elu, false, 1, 1, 0, "alpha:f", ""},
    {"Equal", lower_logic, FOLD_EQUAL, 2, 2, TAKES_INTEGERS, "", ""},
    {"Erf", lower_curve, CURVE_ERF, 1, 1, 0, "", ""},
    {"Exp", lower_curve, CURVE_EXP, 1, 1, 0, "", ""},
    {"Expand", lower_expand, 0, 2, 2, REARRANGES, "", ""},
    {"EyeLike", lower_eye_like, 0, 1, 1, SELECTS, "dtype:i k:i", ""},
    {"Flatten", lower_flatten, 0, 1, 1, REARRANGES, "axis:i", ""},
    {"Floor", lower_staircase, FOLD_FLOOR, 1, 1, 0, "", ""},
    {"GRU", lower_recurrent, RECURRENT_GRU, 3, 6, HAS_WEIGHTS, RECURRENCE " linear_before_reset:i",
     UNROLLED},
    {"Gather", lower_gather, 0, 2, 2, REARRANGES, "axis:i", ""},
    {"GatherElements", lower_gather_elements, 0, 2, 2, REARRANGES, "axis:i", ""},
    {"GatherND", lower_gather_nd, 0, 2, 2, REARRANGES, "batch_dims:i", "constant indices"},
    {"Gelu", lower_gelu, 0, 1, 1, 0, "approximate:s", ""},
    {"Gemm", lower_gemm, 0, 2, 3, HAS_WEIGHTS, "alpha:f beta:f transA:i transB:i", ""},
    {"GlobalAveragePool", lower_global_pool, REDUCE_MEAN, 1, 1, 0, "", ""},
    {"GlobalMaxPool", lower_global_pool, REDUCE_MAX, 1, 1, 0, "", ""},
    {"Greater", lower_comparison, FOLD_GREATER, 2, 2, TAKES_INTEGERS, "", ""},
    {"GreaterOrEqual", lower_comparison, FOLD_GREATER_OR_EQUAL, 2, 2, TAKES_INTEGERS, "", ""},
    {"HardSigmoid", lower_hard_sigmoid, 0, 1, 1, 0, "alpha:f beta:f", ""},
    {"HardSwish", lower_hard_swish, 0, 1, 1, 0, "", ""},
    {"Identity", lower_identity, 0, 1, 1, TAKES_COMPARISON | TAKES_SEQUENCE | REARRANGES, "", ""},
    {"If", lower_if, 0, 1, 1, SELECTS, "else_branch:g then_branch:g", "constant condition"},
    {"Imputer", lower_imputer, 0, 1, 1, ML_DOMAIN, "imputed_value_floats:F replaced_value_float:f",
     "ai.onnx.ml; of NaN, so it changes no real number"},
    {"IsInf", lower_is_special, true, 1, 1, 0, "detect_negative:i detect_positive:i",
     "false for any real number"},
    {"IsNaN", lower_is_special, false, 1, 1, 0, "", "always false"},
    {"LSTM", lower_recurrent, RECURRENT_LSTM, 3, 8, HAS_WEIGHTS, RECURRENCE " input_forget:i",
     UNROLLED},
    {"LabelEncoder", lower_label_encoder, 0, 1, 1, ML_DOMAIN,
     "default_float:f default_int64:i default_string:s default_tensor:t keys_floats:F "
     "keys_int64s:I keys_tensor:t values_floats:F values_int64s:I values_tensor:t",
     "ai.onnx.ml; numbers, not strings"},
    {"LayerNormalization", lower_layer_normalization, true, 2, 3, 0, NORMALIZATION, ""},
    {"LeakyRelu", lower_leaky_relu, 0, 1, 1, 0, "alpha:f", ""},
    {"Less", lower_comparison, FOLD_LESS, 2, 2, TAKES_INTEGERS, "", ""},
    {"LessOrEqual", lower_comparison, FOLD_LESS_OR_EQUAL, 2, 2, TAKES_INTEGERS, "", ""},
    {"LinearClassifier", lower_linear_model, true, 1, 1, ML_DOMAIN,
     "classlabels_ints:I classlabels_strings:S coefficients:F intercepts:F multi_class:i "
     "post_transform:s", "ai.onnx.ml; a row of coefficients for each class"},
    {"LinearRegressor", lower_linear_model, false, 1, 1, ML_DOMAIN,
     "coefficients:F intercepts:F post_transform:s targets:i", "ai.onnx.ml; no post_transform"},
    {"Log", lower_curve, CURVE_LOG, 1, 1, 0, "", ""},
    {"LogSoftmax", lower_softmax, true, 1, 1, 0, "axis:i", ""},
    {"MatMul", lower_matmul, 0, 2, 2, HAS_WEIGHTS, "", ""},
    {"Max", lower_extremum, 1, 1, VARIADIC, SELECTS, "", ""},
    {"MaxPool", lower_max_pool, 0, 1, 1, TAKES_INTEGERS, WINDOW " ceil_mode:i storage_order:i",
     "1 to 3 dimensions; no dilation, ceil_mode or use of the indices"},
    {"Mean", lower_sum, REDUCE_MEAN, 1, VARIADIC, 0, "", ""},
    {"Min", lower_extremum, -1, 1, VARIADIC, SELECTS, "", ""},
    {"Mod", lower_fold, FOLD_MOD, 2, 2, CONSTANTS_ONLY, "fmod:i", FOLDED},
    {"Mul", lower_mul, 0, 2, 2, COUNTS, "", "of integers, one factor constant"},
    {"Neg", lower_neg, 0, 1, 1, COUNTS, "", ""},
    {"Normalizer", lower_normalizer, 0, 1, 1, ML_DOMAIN, "norm:s",
     "ai.onnx.ml; the L1 norm of probabilities"},
    {"Not", lower_not, FOLD_NOT, 1, 1, TAKES_COMPARISON | TAKES_INTEGERS, "", ""},
    {"OneHot", lower_one_hot, 0, 3, 3, SELECTS, "axis:i", "integer indices"},
    {"OneHotEncoder", lower_one_hot_encoder, 0, 1, 1, ML_DOMAIN, "cats_int64s:I zeros:i",
     "ai.onnx.ml; numbers, not strings"},
    {"Or", lower_logic, FOLD_OR, 2, 2, TAKES_INTEGERS, "", ""},
    {"PRelu", lower_prelu, 0, 2, 2, 0, "", "constant slopes"},
    {"Pad", lower_pad, 0, 1, 4, SELECTS, "mode:s pads:I value:f",
     "constant, reflect, edge and wrap; -infinity only before a MaxPool"},
    {"Pow", lower_pow, FOLD_POW, 2, 2, 0, "", "an exponent that varies needs a positive base"},
    {"QGemm", lower_quantized, QUANTIZED_GEMM, 6, 9, RUNTIME_DOMAIN | TAKES_INTEGERS,
     "alpha:f transA:i transB:i", "com.microsoft"},
    {"QLinearAdd", lower_quantized, QUANTIZED_ADD, 7, 8, RUNTIME_DOMAIN | TAKES_INTEGERS, "",
     "com.microsoft"},
    {"QLinearConv", lower_quantized, QUANTIZED_CONV, 8, 9, TAKES_INTEGERS, WINDOW " group:i",
     "constant weights"},
    {"QLinearMatMul", lower_quantized, QUANTIZED_MATMUL, 8, 8, TAKES_INTEGERS, "",
     "one factor constant"},
    {"QuantizeLinear", lower_quantize, 0, 2, 3, 0, "axis:i block_size:i output_dtype:i saturate:i",
     "to 8 or 16 bits; constant scales"},
    {"RMSNormalization", lower_layer_normalization, false, 2, 2, 0, NORMALIZATION, ""},
    {"RNN", lower_recurrent, RECURRENT_PLAIN, 3, 6, HAS_WEIGHTS, RECURRENCE, UNROLLED ", or Relu"},
    {"Range", lower_range, 0, 3, 3, CONSTANTS_ONLY, "stash_type:i", FOLDED},
    {"Reciprocal", lower_curve, CURVE_RECIPROCAL, 1, 1, 0, "", ""},
    {"ReduceL1", lower_reduce, REDUCE_L1, 1, 2, 0, REDUCTION, ""},
    {"ReduceL2", lower_reduce, REDUCE_L2, 1, 2, 0, REDUCTION, ""},
    {"ReduceMax", lower_reduce, REDUCE_MAX, 1, 2, TAKES_INTEGERS, REDUCTION, ""},
    {"ReduceMean", lower_reduce, REDUCE_MEAN, 1, 2, 0, REDUCTION, ""},
    {"ReduceMin", lower_reduce, REDUCE_MIN, 1, 2, TAKES_INTEGERS, REDUCTION, ""},
    {"ReduceProd", lower_reduce, REDUCE_PROD, 1, 2, CONSTANTS_ONLY, REDUCTION, FOLDED},
    {"ReduceSum", lower_reduce, REDUCE_SUM, 1, 2, COUNTS, REDUCTION, ""},
    {"ReduceSumSquare", lower_reduce, REDUCE_SQUARES, 1, 2, 0, REDUCTION, ""},
    {"Relu", lower_relu, 0, 1, 1, SELECTS, "", ""},
    {"Reshape", lower_reshape, 0, 2, 2, REARRANGES, "allowzero:i", ""},
    {"Resize", lower_resize, false, 1, 4, 0,
     "antialias:i axes:I coordinate_transformation_mode:s cubic_coeff_a:f exclude_outside:i "
     "extrapolation_value:f keep_aspect_ratio_policy:s mode:s nearest_mode:s",
     "nearest, linear and cubic"},
    {"Round", lower_staircase, FOLD_ROUND, 1, 1, 0, "", ""},
    {"Scaler", lower_scaler, 0, 1, 1, ML_DOMAIN, "offset:F scale:F", "ai.onnx.ml"},
    {"ScatterElements", lower_scatter_elements, 0, 3, 3, 0, "axis:i reduction:s",
     "constant indices; reduction none or add"},
    {"ScatterND", lower_scatter_nd, 0, 3, 3, 0, "reduction:s",
     "constant indices; reduction none or add"},
    {"Selu", lower_elu, true, 1, 1, 0, "alpha:f gamma:f", ""},
    {"SequenceAt", lower_sequence_at, 0, 2, 2, TAKES_SEQUENCE | SELECTS, "", "of SplitToSequence"},
    {"Shape", lower_shape, false, 1, 1, TAKES_COMPARISON | SELECTS, "end:i start:i", ""},
    {"Shrink", lower_shrink, 0, 1, 1, 0, "bias:f lambd:f", "bias equal to lambd"},
    {"Sigmoid", lower_sigmoid, 0, 1, 1, 0, "", ""},
    {"Sign", lower_staircase, FOLD_SIGN, 1, 1, SELECTS, "", ""},
    {"Sin", lower_curve, CURVE_SIN, 1, 1, 0, "", ""},
    {"Size", lower_shape, true, 1, 1, TAKES_COMPARISON | SELECTS, "", ""},
    {"Slice", lower_slice, 0, 1, 5, REARRANGES, "axes:I ends:I starts:I", ""},
    {"Softmax", lower_softmax, false, 1, 1, 0, "axis:i", "scores may be masked by -infinity"},
    {"Softplus", lower_curve, CURVE_SOFTPLUS, 1, 1, 0, "", ""},
    {"SpaceToDepth", lower_space_to_depth, 0, 1, 1, REARRANGES, "blocksize:i mode:s", ""},
    {"Split", lower_split, 0, 1, 2, SELECTS, "axis:i num_outputs:i split:I", ""},
    {"SplitToSequence", lower_split_to_sequence, 0, 1, 2, SELECTS, "axis:i keepdims:i",
     "read by SequenceAt"},
    {"Sqrt", lower_curve, CURVE_SQRT, 1, 1, 0, "", ""},
    {"Squeeze", lower_squeeze, 0, 1, 2, REARRANGES, "axes:I", ""},
    {"Sub", lower_add, -1, 2, 2, COUNTS, "", ""},
    {"Sum", lower_sum, REDUCE_SUM, 1, VARIADIC, 0, "", ""},
    {"Swish", lower_swish, 0, 1, 1, 0, "alpha:f", ""},
    {"Tanh", lower_curve, CURVE_TANH, 1, 1, 0, "", ""},
    {"ThresholdedRelu", lower_thresholded_relu, 0, 1, 1, 0, "alpha:f", ""},
    {"Tile", lower_tile, 0, 2, 2, REARRANGES, "", ""},
    {"TopK", lower_top_k, 0, 1, 2, 0, "axis:i k:i largest:i sorted:i",
     "the values, sorted; no use of the indices"},
    {"Transpose", lower_transpose, 0, 1, 1, REARRANGES, "perm:I", ""},
    {"TreeEnsemble", lower_tree_ensemble, 0, 1, 1, ML_DOMAIN,
     "aggregate_function:i leaf_targetids:I leaf_weights:t membership_values:t n_targets:i "
     "nodes_falseleafs:I nodes_falsenodeids:I nodes_featureids:I nodes_hitrates:t "
     "nodes_missing_value_tracks_true:I nodes_modes:t nodes_splits:t nodes_trueleafs:I "
     "nodes_truenodeids:I post_transform:i tree_roots:I", "ai.onnx.ml"},
    {"TreeEnsembleClassifier", lower_tree_classifier, 0, 1, 1, ML_DOMAIN,
     TREE_NODES " class_ids:I class_nodeids:I class_treeids:I class_weights:F "
     "class_weights_as_tensor:t classlabels_int64s:I classlabels_strings:S", "ai.onnx.ml"},
    {"TreeEnsembleRegressor", lower_tree_regressor, 0, 1, 1, ML_DOMAIN,
     TREE_NODES " aggregate_function:s n_targets:i target_ids:I target_nodeids:I "
     "target_treeids:I target_weights:F target_weights_as_tensor:t", "ai.onnx.ml"},
    {"Trilu", lower_trilu, 0, 1, 2, SELECTS, "upper:i", ""},
    {"Unsqueeze", lower_unsqueeze, 0, 1, 2, REARRANGES, "axes:I", ""},
    {"Upsample", lower_resize, true, 1, 2, 0, "mode:s scales:F", "nearest and linear"},
    {"Where", lower_where, 0, 3, 3, TAKES_COMPARISON | SELECTS, "", ""},
    {"Xor", lower_logic, FOLD_XOR, 2, 2, TAKES_INTEGERS, "", ""},
    {"ZipMap", lower_identity, 0, 1, 1, ML_DOMAIN, "classlabels_int64s:I classlabels_strings:S",
     "ai.onnx.ml; counts as the scores that go into it"},
};
// clang-format on

size_t onnx_operator_count(void) {
    return sizeof OPERATORS / sizeof *OPERATORS;
}

OnnxOperator onnx_operator(size_t index) {
    return (OnnxOperator){OPERATORS[index].name, OPERATORS[index].note,
                          OPERATORS[index].flags & CONSTANTS_ONLY};
}

static int compare_name(const void *name, const void *row) {
    return strcmp(name, ((const OperatorRow *)row)->name);
}

const OperatorRow *operator_find(const char *name) {
    return bsearch(name, OPERATORS, onnx_operator_count(), sizeof *OPERATORS, compare_name);
}

bool operator_encodes(const OperatorRow *row) {
    return row->lower == lower_one_hot_encoder || row->lower == lower_label_encoder;
}

// Each name stands between spaces.
static bool is_among(const char *name, const char *names) {
    size_t length = strlen(name);
    for (const char *at = names; length && (at = strstr(at + 1, name));)
        if (at[-1] == ' ' && at[length] == ' ')
            return true;
    return false;
}

bool operator_keeps_shape(const char *name) {
    return is_among(name, " Acos Acosh Asin Asinh Atan Atanh Celu Cosh GroupNormalization Hardmax "
                          "InstanceNormalization LRN LpNormalization MeanVarianceNormalization "
                          "Mish Sinh Softsign Tan ");
}

const char *operator_advice(const char *domain, const char *name) {
    if (strncmp(domain, "com.microsoft", strlen("com.microsoft")) == 0)
        return "; it comes from onnxruntime's optimizer, so use the model as it was exported";
    if (is_among(name, " Loop Scan "))
        return "; unroll the recurrence, as with dynamo=True in PyTorch or unroll=True in Keras";
    return "";
}
