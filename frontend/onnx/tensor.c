#include "frontend/onnx/tensor.h"

#include "frontend/onnx/external.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool blame(const Onnx__TensorProto *tensor, Error *error) {
    if (*or_empty(tensor->name))
        error_prefix(error, "tensor '%.200s': ", tensor->name);
    return false;
}

bool tensor_describe(Importer *importer, Onnx__TensorProto *tensor, Value *value) {
    Shape shape;
    if (!shape_from(tensor->dims, tensor->n_dims, &shape, importer->error))
        return blame(tensor, importer->error);
    *value = constant_value(type_from_code(tensor->data_type), shape, NULL);
    value->stored = tensor;
    return true;
}

// Numbers of `width` bytes, `stride` bytes apart.
typedef struct {
    const uint8_t *bytes;
    size_t size, stride;
} Storage;

// Types narrower than their list's items lie in the low bytes, which come first.
static Storage typed_list(const Onnx__TensorProto *tensor, DataType type) {
    switch (type) {
    case TYPE_FLOAT:
        return (Storage){(const uint8_t *)tensor->float_data, tensor->n_float_data * 4, 4};
    case TYPE_DOUBLE:
        return (Storage){(const uint8_t *)tensor->double_data, tensor->n_double_data * 8, 8};
    case TYPE_INT64:
        return (Storage){(const uint8_t *)tensor->int64_data, tensor->n_int64_data * 8, 8};
    case TYPE_UINT32:
    case TYPE_UINT64:
        return (Storage){(const uint8_t *)tensor->uint64_data, tensor->n_uint64_data * 8, 8};
    default:
        return (Storage){(const uint8_t *)tensor->int32_data, tensor->n_int32_data * 4, 4};
    }
}

static bool locate(Importer *importer, const Value *value, Arena *buffers, Storage *storage) {
    const Onnx__TensorProto *tensor = value->stored;
    size_t width = type_width(value->type);
    if (tensor->data_location == ONNX__TENSOR_PROTO__DATA_LOCATION__EXTERNAL) {
        *storage = (Storage){NULL, value->size * width, width};
        return external_read(importer->path, tensor, storage->size, buffers, &storage->bytes,
                             importer->error);
    }
    *storage = tensor->raw_data.len ? (Storage){tensor->raw_data.data, tensor->raw_data.len, width}
                                    : typed_list(tensor, value->type);
    return storage->size == value->size * storage->stride ||
           FAIL(importer->error, "it holds %zu bytes, but %s of shape %s needs %zu", storage->size,
                type_name(value->type), shape_text(&value->shape).text,
                value->size * storage->stride);
}

static bool decode(Importer *importer, Value *value, Arena *arena, Arena *buffers) {
    if (value->type == TYPE_UNSUPPORTED)
        return FAIL(importer->error, "its element type, number %d in ONNX, is not supported",
                    value->stored->data_type);
    importer->stored_elements += value->size;
    if (importer->stored_elements > MAX_STORED_ELEMENTS)
        return FAIL(importer->error, "the weights pass the limit of %d in all",
                    MAX_STORED_ELEMENTS);
    Storage storage;
    TRY(locate(importer, value, buffers, &storage));
    double *numbers = NEW(arena, double, value->size);
    TRY(arena_ok(arena, importer->error));
    // In pieces that are still in the cache when they are searched for NaN.
    size_t piece = storage.stride == type_width(value->type) ? 2048 : 1;
    for (size_t at = 0; at < value->size; at += piece) {
        size_t count = piece < value->size - at ? piece : value->size - at;
        type_decode(value->type, storage.bytes + at * storage.stride, count, numbers + at);
        for (size_t i = at; i < at + count; i++)
            if (isnan(numbers[i]) && !value->allows_nan)
                return FAIL(importer->error, "element %zu is NaN", i);
    }
    value->numbers = numbers;
    return true;
}

static bool load_into(Importer *importer, Value *value, Arena *arena) {
    Onnx__TensorProto *tensor = value->stored;
    if (!tensor)
        return true;
    Arena buffers = {0};
    bool ok = decode(importer, value, arena, &buffers);
    arena_free(&buffers);
    if (!ok)
        return blame(tensor, importer->error);
    value->stored = NULL;
    value->kept = arena == &importer->graph->arena;
    if (value->stored_once) {
        free(tensor->raw_data.data);
        tensor->raw_data = (ProtobufCBinaryData){0};
    }
    return true;
}

bool tensor_load(Importer *importer, Value *value) {
    return load_into(importer, value, &importer->values);
}

bool tensor_keep(Importer *importer, Value *value) {
    Arena *arena = &importer->graph->arena;
    TRY(load_into(importer, value, arena));
    if (value->kept)
        return true;
    double *copy = allocate_in(importer, arena, value->size, sizeof *copy);
    TRY(copy);
    value->numbers = memcpy(copy, value->numbers, value->size * sizeof *copy);
    value->kept = true;
    return true;
}

bool tensor_load_sparse(Importer *importer, const Onnx__SparseTensorProto *sparse, Value *value) {
    Error *error = importer->error;
    if (!sparse->values || !sparse->indices)
        return FAIL(error, "a sparse tensor lacks its values or indices");
    Shape shape;
    Value entries;
    Value indices;
    TRY(shape_from(sparse->dims, sparse->n_dims, &shape, error) &&
        tensor_describe(importer, sparse->values, &entries) && tensor_load(importer, &entries) &&
        tensor_describe(importer, sparse->indices, &indices) && tensor_load(importer, &indices));
    Shape indexed = indices.shape.rank == 1 ? shape_vector(shape_size(&shape)) : shape;
    if (indices.size != entries.size * (size_t)indexed.rank || !indexed.rank)
        return FAIL(error, "a sparse tensor's indices do not match its values");
    double *numbers = allocate_in(importer, &importer->values, shape_size(&shape), sizeof *numbers);
    TRY(numbers);
    for (size_t i = 0, k = 0; i < entries.size; i++) {
        int64_t position = 0;
        for (int axis = 0; axis < indexed.rank; axis++) {
            int64_t index = saturate(indices.numbers[k++]);
            if (index < 0 || index >= indexed.dims[axis])
                return FAIL(error, "a sparse tensor has an index outside its shape");
            position = position * indexed.dims[axis] + index;
        }
        numbers[position] = entries.numbers[i];
    }
    *value = constant_value(entries.type, shape, numbers);
    return true;
}
