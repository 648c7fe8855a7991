#include "frontend/onnx/wire.h"

#include "frontend/onnx/limits.h"

#include <malloc.h>
#include <stdlib.h>
#include <string.h>

// Messages may take twice the file's size, and this much more.
#define MESSAGE_ALLOWANCE ((size_t)512 << 20U)
#define DAMAGED "not an ONNX model, or one that is damaged or cut short"

typedef struct {
    const uint8_t *at, *end;
} Cursor;

static bool read_varint(Cursor *cursor, uint64_t *value) {
    *value = 0;
    for (unsigned shift = 0; shift < 64 && cursor->at < cursor->end; shift += 7) {
        uint8_t byte = *cursor->at++;
        *value |= (uint64_t)(byte & 0x7fU) << shift;
        if (byte < 0x80)
            return true;
    }
    return false;
}

// Steps over one field. `content` is left empty unless the field has a length.
static bool read_field(Cursor *cursor, unsigned *number, Cursor *content) {
    uint64_t key = 0;
    uint64_t length = 0;
    TRY(read_varint(cursor, &key) && key <= UINT32_MAX);
    *number = (unsigned)(key >> 3U);
    *content = (Cursor){cursor->at, cursor->at};
    switch (key & 7U) {
    case PROTOBUF_C_WIRE_TYPE_VARINT:
        return read_varint(cursor, &length);
    case PROTOBUF_C_WIRE_TYPE_64BIT:
        length = 8;
        break;
    case PROTOBUF_C_WIRE_TYPE_32BIT:
        length = 4;
        break;
    case PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED:
        TRY(read_varint(cursor, &length) && length <= (size_t)(cursor->end - cursor->at));
        *content = (Cursor){cursor->at, cursor->at + length};
        break;
    default:
        return false;
    }
    TRY(length <= (size_t)(cursor->end - cursor->at));
    cursor->at += length;
    return true;
}

static bool check_message(Cursor cursor, const ProtobufCMessageDescriptor *type, int depth,
                          Error *error) {
    if (depth > MAX_MESSAGE_DEPTH)
        return FAIL(error, "its messages nest deeper than the limit of %d", MAX_MESSAGE_DEPTH);
    uint64_t seen = 0;
    while (cursor.at < cursor.end) {
        unsigned number = 0;
        Cursor content;
        if (!read_field(&cursor, &number, &content))
            return FAIL(error, DAMAGED);
        const ProtobufCFieldDescriptor *field =
            protobuf_c_message_descriptor_get_field(type, number);
        if (!field || field->type != PROTOBUF_C_TYPE_MESSAGE)
            continue;
        // No writer gives a single message twice, and merging the copies takes quadratic time.
        uint64_t bit = UINT64_C(1) << (unsigned)(field - type->fields);
        if (field->label != PROTOBUF_C_LABEL_REPEATED && (seen & bit))
            return FAIL(error, DAMAGED);
        seen |= bit;
        TRY(check_message(content, field->descriptor, depth + 1, error));
    }
    return true;
}

static bool starts_with(const void *bytes, size_t size, const char *magic) {
    return size >= strlen(magic) && !memcmp(bytes, magic, strlen(magic));
}

bool is_lfs_pointer(const void *bytes, size_t size) {
    return starts_with(bytes, size, "version https://git-lfs");
}

// Says what a file is, if it is one that people mistake for an ONNX model.
static void name_format(const char *bytes, size_t size, Error *error) {
    bool zip = starts_with(bytes, size, "PK\3\4");
    if (is_lfs_pointer(bytes, size))
        error_set(error, "a Git LFS pointer, not the model itself; fetch it with `git lfs pull`");
    else if (starts_with(bytes, size, "\x89HDF") ||
             (zip && memmem(bytes, size, "model.weights.h5", 16)))
        error_set(error, "a Keras or HDF5 file, not an ONNX model; convert it with tf2onnx");
    else if (zip)
        error_set(error, "a zip archive such as a PyTorch .pt checkpoint, not an ONNX model; "
                         "export the module with torch.onnx.export");
    else if (size > 2 && bytes[0] == '\x80' && bytes[1] >= 2 && bytes[1] <= 5)
        error_set(error, "a Python pickle such as a PyTorch .pt checkpoint, not an ONNX model; "
                         "export the module with torch.onnx.export");
    else if (!size)
        error_set(error, "empty, not an ONNX model");
}

typedef struct {
    size_t left;
    bool exceeded;
} Allowance;

static void *allocate(void *context, size_t size) {
    Allowance *allowance = context;
    allowance->exceeded |= size > allowance->left;
    if (allowance->exceeded)
        return NULL;
    void *pointer = malloc(size);
    size_t taken = malloc_usable_size(pointer);
    allowance->left -= taken < allowance->left ? taken : allowance->left;
    return pointer;
}

// Unpacking a long list, such as an ensemble's, borrows several times what it keeps.
static void release(void *context, void *pointer) {
    ((Allowance *)context)->left += malloc_usable_size(pointer);
    free(pointer);
}

static bool unpack(const uint8_t *bytes, size_t size, Onnx__ModelProto **model, Error *error) {
    if (size > MAX_MODEL_BYTES)
        return FAIL(error, "larger than the limit of %zu MiB", MAX_MODEL_BYTES >> 20U);
    TRY(check_message((Cursor){bytes, bytes + size}, &onnx__model_proto__descriptor, 0, error));
    Allowance allowance = {.left = 2 * size + MESSAGE_ALLOWANCE};
    ProtobufCAllocator allocator = {allocate, release, &allowance};
    *model = onnx__model_proto__unpack(&allocator, size, bytes);
    if (allowance.exceeded)
        return FAIL(error, "its messages pass the limit of twice the file's size plus %zu MiB",
                    MESSAGE_ALLOWANCE >> 20U);
    return (*model && (*model)->graph) || FAIL(error, DAMAGED);
}

bool model_unpack(const void *bytes, size_t size, Onnx__ModelProto **model, Error *error) {
    *model = NULL;
    if (unpack(size ? bytes : "", size, model, error))
        return true;
    onnx__model_proto__free_unpacked(*model, NULL);
    *model = NULL;
    name_format(bytes, size, error);
    return false;
}
