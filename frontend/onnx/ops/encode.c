// Encoders of categories. Each is a table, and so a search tree on each element.
#include "frontend/onnx/jumps.h"
#include "frontend/onnx/operators.h"
#include "frontend/onnx/tree_lists.h"

#include <stdlib.h>

// The values up to `last`, and above those of the piece before.
typedef struct {
    double last;
    Vote vote;
    bool fails;
} TablePiece;

typedef struct {
    double key;
    Vote vote;
} TableEntry;

static uint32_t plant(Branches *source, const TablePiece *pieces, size_t first, size_t end) {
    Branch *branch = &source->branches[source->count++];
    size_t middle = (first + end) / 2;
    if (first + 1 == end) {
        *branch = (Branch){.mode = pieces[first].fails ? BRANCH_FAILURE : BRANCH_LEAF,
                           .first = (uint32_t)first,
                           .count = pieces[first].vote.value != 0};
    } else {
        *branch = (Branch){.mode = BRANCH_LEQ, .threshold = pieces[middle - 1].last};
        branch->if_true = plant(source, pieces, first, middle);
        branch->if_false = plant(source, pieces, middle, end);
    }
    return (uint32_t)(branch - source->branches);
}

static bool emit_table(Call *call, Value *x, const TablePiece *pieces, size_t count, size_t width,
                       DataType type, Value *result) {
    Vote *votes = NEW_SCRATCH(call, Vote, count);
    uint32_t root = 0;
    Branches source = {NEW_SCRATCH(call, Branch, 2 * count),
                       .roots = &root,
                       .tree_count = 1,
                       .votes = votes,
                       .width = width,
                       .is_table = true};
    TRY(votes && source.branches);
    for (size_t k = 0; k < count; k++)
        votes[k] = pieces[k].vote;
    plant(&source, pieces, 0, count);
    TRY(emit_branches(call, x, &source, type, result));
    result->shape = x->shape;
    return true;
}

static int compare_entries(const void *first, const void *second) {
    double a = ((const TableEntry *)first)->key;
    double b = ((const TableEntry *)second)->key;
    return (a > b) - (a < b);
}

// With `truncates`, a key stands for all values that round to it towards zero.
static bool emit_lookup(Call *call, TableEntry *entries, size_t count, bool truncates,
                        TablePiece otherwise, size_t width, DataType type) {
    FloatType key_type = type_as_port(call->inputs[0]->type);
    TablePiece *pieces = NEW_SCRATCH(call, TablePiece, 2 * count + 1);
    TRY(pieces);
    qsort(entries, count, sizeof *entries, compare_entries);
    size_t made = 0;
    for (size_t k = 0; k < count; k++) {
        double key = entries[k].key;
        if (k && key == entries[k - 1].key)
            return REFUSE(call, "it lists the key %g twice", key);
        if (truncates && fabs(key) >= LARGEST_WHOLE)
            return REFUSE(call, "its key %g passes the limit of %d", key, LARGEST_WHOLE);
        otherwise.last = truncates && key <= 0 ? key - 1 : float_before(key_type, key);
        if (!made || otherwise.last > pieces[made - 1].last)
            pieces[made++] = otherwise;
        pieces[made++] = (TablePiece){truncates && key >= 0 ? float_before(key_type, key + 1) : key,
                                      entries[k].vote, false};
    }
    pieces[made++] = otherwise;
    return emit_table(call, call->inputs[0], pieces, made, width, type, call->outputs);
}

bool lower_binarizer(Call *call) {
    TablePiece pieces[] = {{.last = attribute_real(call, "threshold", 0)}, {.vote = {0, 1}}};
    return emit_table(call, call->inputs[0], pieces, 2, 1, call->inputs[0]->type, call->outputs);
}

bool emit_one_hot(Call *call, Value *indices, size_t length, bool fails, Value *result) {
    if (type_is_float(indices->type) || length < 1 || length > LARGEST_WHOLE)
        return REFUSE(call, "its indices vary, so they must be integers, along an axis of 1 to %d",
                      LARGEST_WHOLE);
    TablePiece *pieces = NEW_SCRATCH(call, TablePiece, 2 * length + 2);
    TRY(pieces);
    pieces[0] = pieces[2 * length + 1] = (TablePiece){-(double)length - 0.5, .fails = fails};
    for (size_t k = 0; k < 2 * length; k++)
        pieces[k + 1] =
            (TablePiece){(double)k - (double)length + 0.5, {(uint32_t)(k % length), 1}, false};
    return emit_table(call, indices, pieces, 2 * length + 2, length, TYPE_FLOAT, result) &&
           shape_append(&result->shape, (int64_t)length, call->error);
}

bool lower_one_hot(Call *call) {
    const Value *values = call->inputs[2];
    Value *y = call->outputs;
    double depth = 0;
    int axis = 0;
    TRY(read_scalar(call, "depth", 1, &depth) && require_constant(call, values, "values") &&
        emit_one_hot(call, call->inputs[0], depth < 1 ? 0 : (size_t)saturate(depth), false, y) &&
        resolve_axis(call, attribute_integer(call, "axis", -1), y->shape.rank, &axis));
    if (values->size != 2)
        return FAIL(call->error, "it has %zu values, not two", values->size);
    int order[MAX_RANK] = {0};
    for (int a = 0; a < y->shape.rank; a++)
        order[a] = a == axis ? y->shape.rank - 1 : a - (a > axis);
    Value ends[2];
    for (size_t k = 0; k < 2; k++) {
        ends[k] = constant_value(values->type, (Shape){0}, values->numbers + k);
        ends[k].folded = values->folded ? values->folded + k : NULL;
    }
    return emit_transpose(call, y, order, y) && emit_select(call, y, &ends[1], &ends[0], y);
}

bool lower_one_hot_encoder(Call *call) {
    Integers categories;
    Shape shape = call->inputs[0]->shape;
    TRY(read_integers(call, "cats_int64s", NO_INPUT, &categories));
    if (!categories.count || shape.rank == MAX_RANK)
        return FAIL(call->error, "it has no categories, or no axis to spare for them");
    TableEntry *entries = NEW_SCRATCH(call, TableEntry, categories.count);
    TRY(entries);
    for (size_t k = 0; k < categories.count; k++)
        entries[k] = (TableEntry){(double)categories.at[k], {(uint32_t)k, 1}};
    TablePiece unknown = {.fails = attribute_integer(call, "zeros", 1) == 0};
    TRY(emit_lookup(call, entries, categories.count, true, unknown, categories.count, TYPE_FLOAT));
    shape.dims[shape.rank++] = (int64_t)categories.count;
    call->outputs->shape = shape;
    return true;
}

// One of the three attributes that may hold the list.
static bool read_column(Call *call, const char *integers, const char *floats, const char *tensor,
                        Value *column) {
    const Onnx__AttributeProto *listed = attribute(call, integers);
    if (!listed)
        return read_number_list(call, attribute(call, floats) ? floats : tensor, column);
    double *numbers = NEW_SCRATCH(call, double, listed->n_ints);
    TRY(numbers);
    for (size_t k = 0; k < listed->n_ints; k++)
        numbers[k] = (double)listed->ints[k];
    *column = constant_value(TYPE_INT64, shape_vector(listed->n_ints), numbers);
    return true;
}

static bool check_code(Call *call, DataType type, double value) {
    return (type_is_float(type) ? isfinite(value) : fabs(value) <= LARGEST_WHOLE) ||
           REFUSE(call, "it can give %g, which is not finite or passes the limit of %d", value,
                  LARGEST_WHOLE);
}

bool lower_label_encoder(Call *call) {
    Value keys;
    Value codes;
    Value fallback;
    TRY(read_column(call, "keys_int64s", "keys_floats", "keys_tensor", &keys) &&
        read_column(call, "values_int64s", "values_floats", "values_tensor", &codes) &&
        read_number_list(call, "default_tensor", &fallback));
    if (keys.size != codes.size || !keys.size)
        return FAIL(call->error, "it has %zu keys for %zu values", keys.size, codes.size);
    double otherwise = fallback.size ? *fallback.numbers
                       : type_is_float(codes.type)
                           ? attribute_real(call, "default_float", 0)
                           : (double)attribute_integer(call, "default_int64", -1);
    TableEntry *entries = NEW_SCRATCH(call, TableEntry, keys.size);
    TRY(entries && check_code(call, codes.type, otherwise));
    size_t count = 0;
    for (size_t k = 0; k < keys.size; k++) {
        entries[count] = (TableEntry){keys.numbers[k], {0, codes.numbers[k]}};
        TRY(isnan(keys.numbers[k]) || check_code(call, codes.type, codes.numbers[k]));
        count += !isnan(keys.numbers[k]);
    }
    return emit_lookup(call, entries, count, !type_is_float(keys.type),
                       (TablePiece){.vote = {0, otherwise}}, 1, codes.type);
}
