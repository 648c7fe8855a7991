#include "frontend/onnx/call.h"

#include <inttypes.h>
#include <string.h>

void expect_shape(Call *call, const Shape *shape) {
    call->shape_known = true;
    call->known_shape = *shape;
}

bool spend(Importer *importer, size_t count, size_t size) {
    if (size && count > (MAX_LOWERING_BYTES - importer->bytes_spent) / size)
        return FAIL(importer->error, "lowering the model would pass the limit of %zu MiB",
                    MAX_LOWERING_BYTES >> 20U);
    importer->bytes_spent += count * size;
    return true;
}

void *allocate_in(Importer *importer, Arena *arena, size_t count, size_t size) {
    if (!spend(importer, count, size))
        return NULL;
    void *items = arena_allocate(arena, count, size);
    return arena_ok(arena, importer->error) ? items : NULL;
}

int64_t saturate(double number) {
    if (number > -LARGEST_INTEGER)
        return number < LARGEST_INTEGER ? (int64_t)number : LARGEST_INTEGER;
    return -LARGEST_INTEGER;
}

const Onnx__AttributeProto *attribute(const Call *call, const char *name) {
    for (size_t i = 0; i < call->attribute_count; i++)
        if (!strcmp(or_empty(call->attributes[i].name), name))
            return &call->attributes[i];
    return NULL;
}

int64_t attribute_integer(const Call *call, const char *name, int64_t otherwise) {
    const Onnx__AttributeProto *found = attribute(call, name);
    return found ? saturate((double)found->i) : otherwise;
}

double attribute_real(const Call *call, const char *name, double otherwise) {
    const Onnx__AttributeProto *found = attribute(call, name);
    return found ? found->f : otherwise;
}

bool attribute_choice(Call *call, const char *name, const char *const *choices, int *choice) {
    const Onnx__AttributeProto *found = attribute(call, name);
    *choice = 0;
    if (!found || !found->s.len)
        return true;
    for (; choices[*choice]; ++*choice)
        if (strlen(choices[*choice]) == found->s.len &&
            !memcmp(choices[*choice], found->s.data, found->s.len))
            return true;
    return REFUSE(call, "%s '%.*s' is not supported", name,
                  found->s.len < 100 ? (int)found->s.len : 100, (const char *)found->s.data);
}

Value *optional_input(const Call *call, size_t index) {
    return index < call->input_count && index != NO_INPUT ? call->inputs[index] : NULL;
}

bool require_constant(Call *call, const Value *value, const char *name) {
    return is_constant(value) ||
           REFUSE(call, "its %s must be constant, but depends on the model's inputs", name);
}

bool read_integers(Call *call, const char *name, size_t index, Integers *integers) {
    const Onnx__AttributeProto *found = attribute(call, name);
    const Value *input = optional_input(call, index);
    *integers = (Integers){0};
    if (!found && !input)
        return true;
    TRY(found || require_constant(call, input, name));
    size_t count = found ? found->n_ints : input->size;
    int64_t *items = NEW_SCRATCH(call, int64_t, count);
    TRY(items);
    for (size_t i = 0; i < count; i++)
        items[i] = saturate(found ? (double)found->ints[i] : input->numbers[i]);
    *integers = (Integers){items, count, true};
    return true;
}

bool read_reals(Call *call, const char *name, size_t index, Value *reals) {
    const Onnx__AttributeProto *found = attribute(call, name);
    const Value *input = optional_input(call, index);
    if (!found && input) {
        *reals = *input;
        return require_constant(call, input, name);
    }
    size_t count = found ? found->n_floats : 0;
    double *numbers = NEW_FOR_VALUE(call, double, count);
    TRY(numbers);
    for (size_t i = 0; i < count; i++)
        numbers[i] = found->floats[i];
    *reals = constant_value(TYPE_FLOAT, shape_vector(count), numbers);
    return check_shape(&reals->shape, call->error);
}

bool read_scalar(Call *call, const char *name, size_t index, double *number) {
    const Value *input = optional_input(call, index);
    *number = attribute_real(call, name, *number);
    if (!input)
        return true;
    TRY(require_constant(call, input, name));
    if (input->size != 1)
        return FAIL(call->error, "its %s has %zu elements, not one", name, input->size);
    *number = input->numbers[0];
    return true;
}

bool resolve_axis(Call *call, int64_t axis, int rank, int *resolved) {
    if (axis < -rank || axis >= rank)
        return FAIL(call->error, "a tensor of rank %d has no axis %" PRId64, rank, axis);
    *resolved = (int)(axis < 0 ? axis + rank : axis);
    return true;
}

bool resolve_axes(Call *call, Integers axes, int rank, int resolved[MAX_RANK], size_t *count) {
    bool seen[MAX_RANK] = {0};
    *count = axes.given ? axes.count : (size_t)rank;
    for (size_t i = 0; i < *count; i++) {
        int axis = (int)i;
        TRY(!axes.given || resolve_axis(call, axes.at[i], rank, &axis));
        if (seen[axis])
            return FAIL(call->error, "it names axis %d twice", axis);
        seen[axis] = true;
        resolved[i] = axis;
    }
    return true;
}
