// Matrix products, and the linear models and scalers of scikit-learn's converter.
#include "frontend/onnx/classes.h"
#include "frontend/onnx/emit.h"
#include "frontend/onnx/operators.h"
#include "frontend/onnx/smooth.h"
#include "frontend/onnx/tensor.h"

#include <math.h>

enum { TRANSPOSE_TILE = 32 };

static Number scaled(double scale, const Value *constant, size_t index) {
    return number_multiply(number_exact(scale), value_number(constant, index));
}

// A runtime rounds Gemm's alpha and beta to its type, and may apply them to either factor, or last.
static void note_scale(double scale, const Value *constant, RunError *run) {
    if (scale == 1)
        return;
    run->products += 2;
    double largest = 1;
    for (size_t i = 0; i < constant->size; i++)
        largest = greater(inexact_greatest_size(value_number(constant, i).real), largest);
    run->late_scale = greater(greater(fabs(scale), largest), run->late_scale);
    run->early_gain = greater(greater(fabs(scale), 1) * largest, run->early_gain);
}

// scale · matrix, or its transpose, in the graph's arena.
static bool keep_weights(Call *call, Value *matrix, bool transpose, double scale,
                         const double **kept, Rounding *rounding) {
    if (!transpose && scale == 1)
        return keep_coefficients(call, matrix, kept, &rounding->stored);
    TRY(tensor_load(call->importer, matrix));
    double *weights = NEW_FOR_GRAPH(call, double, matrix->size);
    TRY(weights);
    size_t height = transpose ? (size_t)matrix->shape.dims[0] : 1;
    size_t width = matrix->size / height;
    bool plain = scale == 1 && !matrix->folded;
    for (size_t top = 0; top < height; top += TRANSPOSE_TILE)
        for (size_t c = 0; c < width; c++)
            for (size_t r = top; r < height && r < top + TRANSPOSE_TILE; r++)
                weights[c * height + r] =
                    plain ? matrix->numbers[r * width + c]
                          : coefficient_of(call->importer, scaled(scale, matrix, r * width + c),
                                           &rounding->stored);
    *kept = weights;
    return true;
}

// scale·a·b + bias_scale·bias, where b may be stored transposed.
typedef struct {
    Value *a, *b;
    bool b_transposed;
    double scale;
    const Value *bias; // may be NULL
    double bias_scale;
    // Set by `measure`: each of the `batch` products is [height, depth] times [depth, width].
    int64_t height, depth, width;
    Shape a_batch, b_batch, batch, shape;
} MatrixProduct;

static Shape leading_dims(const Shape *shape) {
    Shape leading = *shape;
    leading.rank = shape->rank > 2 ? shape->rank - 2 : 0;
    return leading;
}

static bool measure(Call *call, MatrixProduct *p) {
    const Shape *a = &p->a->shape;
    const Shape *b = &p->b->shape;
    int depth_axis = b->rank < 2 || p->b_transposed ? b->rank - 1 : b->rank - 2;
    if (!a->rank || !b->rank || a->dims[a->rank - 1] != b->dims[depth_axis])
        return FAIL(call->error, "the shapes %s and %s%s cannot be multiplied", shape_text(a).text,
                    shape_text(b).text, p->b_transposed ? ", transposed," : "");
    p->height = a->rank > 1 ? a->dims[a->rank - 2] : 1;
    p->depth = b->dims[depth_axis];
    p->width = b->rank > 1 ? b->dims[2 * b->rank - 3 - depth_axis] : 1;
    p->batch = p->a_batch = leading_dims(a);
    p->b_batch = leading_dims(b);
    TRY(shape_broadcast(&p->batch, &p->b_batch, call->error));
    p->shape = p->batch;
    if (a->rank > 1)
        p->shape.dims[p->shape.rank++] = p->height;
    if (b->rank > 1)
        p->shape.dims[p->shape.rank++] = p->width;
    TRY(check_shape(&p->shape, call->error) &&
        check_products(&p->shape, (size_t)p->depth, call->error));
    return !p->bias || check_broadcasts_to(&p->bias->shape, &p->shape, call->error);
}

// Whether the bias is a constant that varies only with the dense node's row.
static bool bias_fits(const MatrixProduct *p, const Dense *dense) {
    const Value *bias = p->bias;
    TRY(is_constant(bias));
    if (bias->size == 1 || dense->batch == 1)
        return bias->size == 1 || bias->size == dense->rows;
    return is_constant(p->b) && bias->size == dense->rows &&
           bias->shape.dims[bias->shape.rank - 1] == p->width;
}

// Takes over the product's bias, if a dense node can hold it.
static bool emit_dense(Call *call, MatrixProduct *p, Value *result) {
    bool on_right = is_constant(p->b);
    Value *x = on_right ? p->a : p->b;
    Dense dense = {.batch = x->size / (size_t)p->depth,
                   .rows = (size_t)(on_right ? p->width : p->height),
                   .columns = (size_t)p->depth};
    Rounding rounding = {.run = {type_format(x->type), .products = 1, .absorbs = true}};
    Value *matrix = on_right ? p->b : p->a;
    Number *bias = NEW_SCRATCH(call, Number, dense.rows);
    TRY(bias && emit_run(call, x, &dense.source) &&
        keep_weights(call, matrix, on_right && !p->b_transposed, p->scale, &dense.weights,
                     &rounding));
    note_scale(p->scale, matrix, &rounding.run);
    if (p->bias && bias_fits(p, &dense)) {
        for (size_t r = 0; r < dense.rows; r++)
            bias[r] = scaled(p->bias_scale, p->bias, r % p->bias->size);
        note_scale(p->bias_scale, p->bias, &rounding.run);
        p->bias = NULL;
    }
    TRY(keep_biases(call, bias, dense.rows, &dense.bias, &rounding));
    Node node = {.kind = OP_DENSE, .shape = p->shape, .rounding = rounding, .dense = dense};
    return emit_node(call, node, x->type, result);
}

// Visits the pairs of elements that a product multiplies, output by output.
typedef struct {
    Walk a, b;
} Factors;

static Factors factors_of(const MatrixProduct *p) {
    Factors walks = {walk_broadcast(&p->a_batch, &p->batch),
                     walk_broadcast(&p->b_batch, &p->batch)};
    for (int axis = 0; axis < p->batch.rank; axis++) {
        walks.a.strides[axis] *= p->height * p->depth;
        walks.b.strides[axis] *= p->depth * p->width;
    }
    walk_add(&walks.a, p->height, p->depth);
    walk_add(&walks.a, p->width, 0);
    walk_add(&walks.a, p->depth, 1);
    walk_add(&walks.b, p->height, 0);
    walk_add(&walks.b, p->width, p->b_transposed ? p->depth : 1);
    walk_add(&walks.b, p->depth, p->b_transposed ? 1 : p->width);
    return walks;
}

// Any other product with a constant, term by term.
static bool emit_sparse(Call *call, const MatrixProduct *p, Value *result) {
    Rows rows;
    TRY(tensor_load(call->importer, p->b) && rows_begin(call, p->shape, (size_t)p->depth, &rows));
    note_scale(p->scale, is_constant(p->b) ? p->b : p->a, &rows.rounding.run);
    rows.rounding.run.absorbs = true;
    Factors walks = factors_of(p);
    while (rows.row < rows.size) {
        for (int64_t k = 0; k < p->depth; k++) {
            size_t a = walk_next(&walks.a);
            size_t b = walk_next(&walks.b);
            if (is_constant(p->b))
                rows_add_scaled(&rows, scaled(p->scale, p->b, b), p->a, a);
            else
                rows_add_scaled(&rows, scaled(p->scale, p->a, a), p->b, b);
        }
        rows_next(&rows, 0);
    }
    return rows_finish(call, &rows, p->a->type, result);
}

static bool emit_varying(Call *call, const MatrixProduct *p, Value *result) {
    size_t terms = shape_size(&p->shape) * (size_t)p->depth;
    Element *operands = NEW_FOR_GRAPH(call, Element, 2 * terms);
    TRY(operands);
    Factors walks = factors_of(p);
    for (size_t k = 0; k < terms; k++) {
        operands[2 * k] = value_element(p->a, walk_next(&walks.a));
        operands[2 * k + 1] = value_element(p->b, walk_next(&walks.b));
    }
    return emit_products(call, (Product){operands, .terms = (size_t)p->depth}, p->shape, p->a->type,
                         result) &&
           emit_scaled(call, p->scale, result, 0, result);
}

static bool multiply(Call *call, MatrixProduct p, Value *result) {
    TRY(measure(call, &p));
    expect_shape(call, &p.shape);
    bool varying = !is_constant(p.a) && !is_constant(p.b);
    bool dense = is_constant(p.b) ? !is_constant(p.a) && p.b->shape.rank <= 2
                                  : p.width == 1 && p.a->shape.rank <= 2;
    TRY(varying                         ? emit_varying(call, &p, result)
        : dense && shape_size(&p.shape) ? emit_dense(call, &p, result)
                                        : emit_sparse(call, &p, result));
    return !p.bias || emit_sum(call, result, p.bias_scale, p.bias, result);
}

bool emit_matrix_product(Call *call, Value *a, Value *b, bool b_transposed, const Value *bias,
                         Value *result) {
    return multiply(call, (MatrixProduct){a, b, b_transposed, 1, bias, .bias_scale = 1}, result);
}

bool lower_matmul(Call *call) {
    return emit_matrix_product(call, call->inputs[0], call->inputs[1], false, NULL, call->outputs);
}

bool lower_gemm(Call *call) {
    MatrixProduct product = {.a = call->inputs[0],
                             .b = call->inputs[1],
                             .b_transposed = attribute_integer(call, "transB", 0),
                             .scale = attribute_real(call, "alpha", 1),
                             .bias_scale = attribute_real(call, "beta", 1)};
    product.bias = product.bias_scale != 0 ? optional_input(call, 2) : NULL;
    if (product.b->shape.rank != 2)
        return FAIL(call->error, "its second input has the shape %s, and is not a matrix",
                    shape_text(&product.b->shape).text);
    Value transposed;
    int rank = product.a->shape.rank;
    if (attribute_integer(call, "transA", 0) && rank > 1) {
        int order[MAX_RANK] = {0, 1, 2, 3, 4, 5, 6, 7};
        order[rank - 2] = rank - 1;
        order[rank - 1] = rank - 2;
        TRY(emit_transpose(call, product.a, order, &transposed));
        product.a = &transposed;
    }
    return multiply(call, product, call->outputs);
}

// These operators give float32, whatever they read.
static bool read_features(Call *call, Value *x) {
    *x = *call->inputs[0];
    TRY(x->type != TYPE_DOUBLE || emit_rounding(call, x, TYPE_FLOAT, x));
    x->type = TYPE_FLOAT;
    return true;
}

bool lower_linear_model(Call *call) {
    Transform transform = TRANSFORM_NONE;
    bool classifier = call->variant;
    Value x;
    Value weights;
    Value bias;
    TRY(read_transform(call, &transform));
    if (!classifier && transform != TRANSFORM_NONE)
        return REFUSE(call, "a regressor's post_transform is not supported");
    TRY(read_features(call, &x) && read_reals(call, "coefficients", NO_INPUT, &weights) &&
        read_reals(call, "intercepts", NO_INPUT, &bias));
    int64_t rows = classifier ? (int64_t)bias.size : attribute_integer(call, "targets", 1);
    if (classifier && (rows < 2 || call->output_count != 2))
        return REFUSE(call, "it needs a row of coefficients per class, and an output of scores");
    if (rows < 1 || weights.size % (size_t)rows || !weights.size || x.shape.rank > 2)
        return FAIL(call->error, "its coefficients do not fit its targets and its input");
    weights.shape = (Shape){2, {rows, (int64_t)weights.size / rows}};
    if (x.shape.rank < 2)
        x.shape = (Shape){2, {1, (int64_t)x.size}};
    MatrixProduct product = {.a = &x,
                             .b = &weights,
                             .b_transposed = true,
                             .scale = 1,
                             .bias = bias.size ? &bias : NULL,
                             .bias_scale = 1};
    if (!classifier)
        return multiply(call, product, call->outputs);
    Value scores;
    const double *classes = NULL;
    size_t count = 0;
    return multiply(call, product, &scores) &&
           read_classes(call, "classlabels_ints", &classes, &count) &&
           emit_label(call, &scores, count == (size_t)rows ? classes : NULL,
                      name_raw_scores(call, 1, transform), call->outputs) &&
           emit_transform(call, &scores, transform, 1);
}

bool lower_scaler(Call *call) {
    Value offset;
    Value scale;
    Value *y = call->outputs;
    TRY(read_features(call, y) && read_reals(call, "offset", NO_INPUT, &offset) &&
        read_reals(call, "scale", NO_INPUT, &scale));
    if (y->shape.rank > 2 && (offset.size > 1 || scale.size > 1))
        return REFUSE(call, "its input must be a vector or a matrix of features");
    return (!offset.size || emit_sum(call, y, -1, &offset, y)) &&
           (!scale.size || emit_product(call, y, &scale, y));
}

bool lower_imputer(Call *call) {
    expect_shape(call, &call->inputs[0]->shape);
    return isnan(attribute_real(call, "replaced_value_float", 0))
               ? lower_identity(call)
               : REFUSE(call, "it replaces a number, so it jumps there");
}
