// Einsum, of two operands, or of several that are all constant but one.
#include "frontend/onnx/emit.h"
#include "frontend/onnx/operators.h"
#include "frontend/onnx/smooth.h"

#include <string.h>

// An axis's label is its letter. The axes under "..." are labelled below 'A', aligned at the end.
enum { LABEL_COUNT = 'z' + 1, ELLIPSIS_END = MAX_RANK };

typedef struct {
    int count;
    unsigned char at[MAX_RANK];
} Labels;

typedef struct {
    Labels *operands, output;
    int64_t extents[LABEL_COUNT];
    int uses[LABEL_COUNT];
    int ellipsis_rank;
} Equation;

// Reads the term of `length` characters, whose "..." stands for `*hidden` axes; or, if that is
// negative, for as many as make up `rank`.
static bool parse_term(const char *text, size_t length, int rank, int *hidden, Labels *labels) {
    const char *dots = memmem(text, length, "...", 3);
    TRY(length <= MAX_RANK + 3);
    int letters = (int)length - (dots ? 3 : 0);
    if (*hidden < 0)
        *hidden = dots ? rank - letters : 0;
    TRY(*hidden >= 0 && letters + (dots ? *hidden : 0) <= MAX_RANK);
    for (const char *at = text; at < text + length; at++) {
        if (at == dots) {
            for (int label = ELLIPSIS_END - *hidden; label < ELLIPSIS_END; label++)
                labels->at[labels->count++] = (unsigned char)label;
            at += 2;
        } else {
            TRY((*at >= 'a' && *at <= 'z') || (*at >= 'A' && *at <= 'Z'));
            labels->at[labels->count++] = (unsigned char)*at;
        }
    }
    return true;
}

static bool parse_operand(const char *text, size_t length, const Shape *shape, Labels *labels,
                          Equation *equation) {
    int hidden = -1;
    TRY(parse_term(text, length, shape->rank, &hidden, labels) && labels->count == shape->rank);
    equation->ellipsis_rank = hidden > equation->ellipsis_rank ? hidden : equation->ellipsis_rank;
    for (int axis = 0; axis < shape->rank; axis++) {
        int64_t *extent = &equation->extents[labels->at[axis]];
        if (!equation->uses[labels->at[axis]]++ || *extent == 1)
            *extent = shape->dims[axis];
        TRY(shape->dims[axis] == *extent || shape->dims[axis] == 1);
    }
    return true;
}

static bool parse(const Call *call, const char *text, Equation *equation) {
    for (size_t k = 0; k < call->input_count; k++) {
        TRY(!k || *text++ == ',');
        size_t length = strcspn(text, ",-");
        TRY(parse_operand(text, length, &call->inputs[k]->shape, &equation->operands[k], equation));
        text += length;
    }
    Labels *output = &equation->output;
    if (*text)
        return !strncmp(text, "->", 2) &&
               parse_term(text + 2, strlen(text + 2), 0, &equation->ellipsis_rank, output);
    for (int label = 0; label < LABEL_COUNT; label++)
        if (equation->uses[label] == 1 || (label < ELLIPSIS_END && equation->uses[label])) {
            TRY(output->count < MAX_RANK);
            output->at[output->count++] = (unsigned char)label;
        }
    return true;
}

// Gives every operand's walk one more loop, over `label`, which is then used up.
static bool add_loop(const Call *call, Equation *equation, int label, Walk *walks) {
    TRY(equation->uses[label] && walks->rank < MAX_WALK_RANK);
    equation->uses[label] = 0;
    for (size_t k = 0; k < call->input_count; k++) {
        const Shape *shape = &call->inputs[k]->shape;
        int64_t stride = 0;
        for (int axis = 0; axis < shape->rank; axis++)
            if (equation->operands[k].at[axis] == label && shape->dims[axis] > 1)
                stride += shape_stride(shape, axis);
        walk_add(&walks[k], equation->extents[label], stride);
    }
    return true;
}

static bool plan(const Call *call, Equation *equation, Walk *walks, Shape *shape, size_t *terms) {
    for (int axis = 0; axis < equation->output.count; axis++) {
        TRY(add_loop(call, equation, equation->output.at[axis], walks));
        shape->dims[shape->rank++] = equation->extents[equation->output.at[axis]];
    }
    for (int label = 0; label < LABEL_COUNT; label++)
        if (equation->uses[label])
            TRY(add_loop(call, equation, label, walks) &&
                !__builtin_mul_overflow(*terms, equation->extents[label], terms));
    return true;
}

// A runtime multiplies the operands in any order, and may sum one before it multiplies.
static void note_any_order(const Call *call, size_t variable, RunError *run) {
    size_t count = call->input_count;
    run->early_gain = count > 1;
    if (count <= 2)
        return;
    run->products = (unsigned)count - 2;
    for (size_t k = 0; k < count; k++) {
        double largest = 1;
        for (size_t i = 0; k != variable && i < call->inputs[k]->size; i++)
            largest =
                greater(inexact_greatest_size(value_number(call->inputs[k], i).real), largest);
        run->early_gain *= largest;
    }
    run->late_scale = run->early_gain;
}

static bool multiply_both(Call *call, Walk walks[2], Shape shape, size_t terms) {
    TRY(check_products(&shape, terms, call->error));
    size_t count = 2 * terms * shape_size(&shape);
    Element *operands = NEW_FOR_GRAPH(call, Element, count);
    TRY(operands);
    for (size_t k = 0; k < count; k++)
        operands[k] = value_element(call->inputs[k % 2], walk_next(&walks[k % 2]));
    return emit_products(call, (Product){operands, .terms = terms}, shape, call->inputs[0]->type,
                         call->outputs);
}

bool lower_einsum(Call *call) {
    const Onnx__AttributeProto *given = attribute(call, "equation");
    size_t count = call->input_count;
    char *text = NEW_SCRATCH(call, char, given ? given->s.len + 1 : 1);
    Equation equation = {.operands = NEW_SCRATCH(call, Labels, count)};
    Walk *walks = NEW_SCRATCH(call, Walk, count);
    TRY(text && equation.operands && walks);
    for (size_t i = 0, length = 0; given && i < given->s.len; i++)
        if (given->s.data[i] != ' ')
            text[length++] = (char)given->s.data[i];
    Shape shape = {0};
    size_t terms = 1;
    if (!parse(call, text, &equation) || !plan(call, &equation, walks, &shape, &terms))
        return FAIL(call->error, "the equation '%.100s' does not fit its inputs", text);
    TRY(check_shape(&shape, call->error));
    expect_shape(call, &shape);
    size_t variable = 0;
    for (size_t k = 1; k < count; k++) {
        if (!is_constant(call->inputs[k]) && !is_constant(call->inputs[variable]))
            return count == 2
                       ? multiply_both(call, walks, shape, terms)
                       : REFUSE(call, "two of its operands vary, and it has others; split it");
        variable = is_constant(call->inputs[k]) ? variable : k;
    }
    Rows rows;
    TRY(rows_begin(call, shape, terms, &rows) && spend(call->importer, rows.size * terms, count));
    note_any_order(call, variable, &rows.rounding.run);
    for (size_t i = 0; i < rows.size; i++) {
        for (size_t t = 0; t < terms; t++) {
            Number weight = number_exact(1);
            for (size_t k = 0; k < count; k++)
                if (k != variable)
                    weight = number_multiply(weight,
                                             value_number(call->inputs[k], walk_next(&walks[k])));
            rows_add_scaled(&rows, weight, call->inputs[variable], walk_next(&walks[variable]));
        }
        rows_next(&rows, 0);
    }
    return rows_finish(call, &rows, call->inputs[0]->type, call->outputs);
}
