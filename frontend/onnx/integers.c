#include "frontend/onnx/integers.h"

#include "frontend/onnx/tensor.h"
#include "frontend/onnx/walk.h"

#include <math.h>

#define WIDE 0x1p53

static bool is_wide(double number) {
    return fabs(number) >= WIDE;
}

static bool holds_integers(const Value *value) {
    return value && is_constant(value) && !type_is_float(value->type);
}

static bool refuse_wide(Call *call) {
    return REFUSE(call, "it needs every digit of an int64 of 2^53 or more, which milpc does not "
                        "keep; fold the constants first, as with onnxsim");
}

bool require_exact_integers(Call *call, const Value *value) {
    for (size_t i = 0; holds_integers(value) && i < value->size; i++)
        if (is_wide(value->numbers[i]))
            return refuse_wide(call);
    return true;
}

// Whether the runtime's cast of the number is the cast of its nearest double.
static bool casts_alike(DataType from, DataType to, double number) {
    if (from == to || to == TYPE_BOOL || !is_wide(number))
        return true;
    if (to == TYPE_INT64) // an overflow gives what the processor likes
        return number < 0x1p63;
    if (to == TYPE_UINT64)
        return number > 0 && number < 0x1p64;
    if (type_is_float(from) || to == TYPE_DOUBLE)
        return true;
    double neighbours[] = {nextafter(number, -INFINITY), nextafter(number, INFINITY)};
    return type_round(to, neighbours, 2) && neighbours[0] == neighbours[1];
}

static bool check_cast(Call *call) {
    const Value *x = call->inputs[0];
    const Value *like = optional_input(call, 1);
    DataType to = like ? like->type : type_from_code(attribute_integer(call, "to", 0));
    for (size_t i = 0; is_constant(x) && to != TYPE_UNSUPPORTED && i < x->size; i++)
        if (!casts_alike(x->type, to, x->numbers[i]))
            return refuse_wide(call);
    return true;
}

// The least int64 is its own negative, and has the same double as its neighbours.
static bool check_negation(Call *call) {
    const Value *x = call->inputs[0];
    for (size_t i = 0; i < x->size; i++)
        if (x->numbers[i] <= -0x1p63)
            return refuse_wide(call);
    return true;
}

static bool compares(const OperatorRow *row) {
    return row->lower == lower_comparison ||
           (row->lower == lower_logic && row->variant == FOLD_EQUAL);
}

// Exporters pick among the ends of a Slice by comparisons, and by masks of zeros and ones.
static bool combines_exactly(const OperatorRow *row, double a, double b) {
    if (compares(row))
        return a != b || !is_wide(a);
    if (row->lower == lower_mul)
        return a == 1 || b == 1 || !is_wide(a * b);
    if (row->lower == lower_div)
        return b == 1 || !is_wide(a);
    return b == 0 || (a == 0 && (row->variant > 0 || b > -0x1p63)) ||
           !(is_wide(a) || is_wide(b) || is_wide(a + row->variant * b));
}

static bool check_pairs(Call *call, const OperatorRow *row) {
    const Value *a = call->inputs[0];
    const Value *b = call->inputs[1];
    Shape shape = a->shape;
    TRY(shape_broadcast(&shape, &b->shape, call->error) && check_shape(&shape, call->error) &&
        spend(call->importer, shape_size(&shape), 1));
    Walk in_a = walk_broadcast(&a->shape, &shape);
    Walk in_b = walk_broadcast(&b->shape, &shape);
    for (size_t left = shape_size(&shape); left; left--)
        if (!combines_exactly(row, a->numbers[walk_next(&in_a)], b->numbers[walk_next(&in_b)]))
            return refuse_wide(call);
    return true;
}

// Terms may cancel, so a small result does not show that the partial sums were small.
static bool check_partial_sums(Call *call, const OperatorRow *row) {
    bool multiplies = (row->flags & HAS_WEIGHTS) || row->lower == lower_einsum;
    double reach = multiplies;
    for (size_t k = 0; k < call->input_count; k++) {
        Value *input = call->inputs[k];
        if (!holds_integers(input))
            continue;
        TRY(tensor_load(call->importer, input));
        double total = 0;
        for (size_t i = 0; i < input->size; i++)
            total += fabs(input->numbers[i]);
        reach = multiplies ? reach * (1 + total) : reach + total;
    }
    if (row->lower == lower_reduce && row->variant == REDUCE_L2)
        reach *= reach;
    return !is_wide(reach) || refuse_wide(call);
}

// Whether each number that it gives is a copy or a bound of one that it reads, or a size.
static bool only_selects(const Call *call, const OperatorRow *row) {
    if (row->lower == lower_reduce)
        return row->variant == REDUCE_MAX || row->variant == REDUCE_MIN;
    if (row->lower == lower_scatter_elements || row->lower == lower_scatter_nd) {
        const Onnx__AttributeProto *reduction = attribute(call, "reduction");
        return !reduction || !reduction->s.len || reduction->s.data[0] == 'n'; // "none"
    }
    return row->flags & (REARRANGES | SELECTS);
}

bool lower_keeping_digits(Call *call, const OperatorRow *row) {
    if (row->lower == lower_cast)
        return check_cast(call) && row->lower(call);
    if (!holds_integers(optional_input(call, 0)) || row->lower == lower_quantized ||
        only_selects(call, row))
        return row->lower(call);
    if (row->lower == lower_neg || row->lower == lower_abs)
        return check_negation(call) && row->lower(call);
    bool pairwise = compares(row) || row->lower == lower_add || row->lower == lower_mul ||
                    row->lower == lower_div;
    if (pairwise && holds_integers(call->inputs[1]))
        return check_pairs(call, row) && row->lower(call);
    return check_partial_sums(call, row) && row->lower(call) &&
           require_exact_integers(call, call->outputs);
}
