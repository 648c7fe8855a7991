#include "frontend/onnx/external.h"

#include "frontend/onnx/limits.h"
#include "support/file.h"

#include <errno.h>
#include <limits.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static const char *entry(const Onnx__TensorProto *tensor, const char *key) {
    for (size_t i = 0; i < tensor->n_external_data; i++)
        if (!strcmp(or_empty(tensor->external_data[i]->key), key))
            return tensor->external_data[i]->value;
    return NULL;
}

// Leaves `number` alone if the entry is absent.
static bool number_entry(const Onnx__TensorProto *tensor, const char *key, long long *number,
                         Error *error) {
    const char *text = entry(tensor, key);
    if (!text)
        return true;
    char *end = NULL;
    *number = strtoll(text, &end, 10);
    return (end != text && !*end && *number >= 0) ||
           FAIL(error, "its %s '%s' is not a count of bytes", key, text);
}

static bool resolve(const char *model_path, const char *location, char resolved[PATH_MAX],
                    Error *error) {
    char path[PATH_MAX];
    char folder[PATH_MAX];
    (void)snprintf(path, sizeof path, "%.*s.", file_folder_length(model_path, "."), model_path);
    if (!realpath(path, folder))
        return FAIL(error, "%s", strerror(errno));
    if (location[0] == '/')
        return FAIL(error, "an absolute path; it must be relative to the model's folder");
    if (snprintf(path, sizeof path, "%s/%s", folder, location) >= (int)sizeof path)
        return FAIL(error, "%s", strerror(ENAMETOOLONG));
    if (!realpath(path, resolved))
        return FAIL(error, "%s; it must be copied along with the model", strerror(errno));
    size_t length = strcmp(folder, "/") ? strlen(folder) : 0;
    return (!strncmp(resolved, folder, length) && resolved[length] == '/') ||
           FAIL(error, "leads outside the model's folder");
}

static bool read_range(FILE *stream, const struct stat *status, long long offset, size_t size,
                       Arena *arena, const uint8_t **bytes, Error *error) {
    char head[32];
    if (is_lfs_pointer(head, fread(head, 1, sizeof head, stream)))
        return FAIL(error, "a Git LFS pointer, not the data itself; fetch it with `git lfs pull`");
    if (offset > status->st_size || size > (size_t)(status->st_size - offset))
        return FAIL(error, "too short for %zu bytes at offset %lld", size, offset);
    uint8_t *buffer = NEW(arena, uint8_t, size);
    TRY(arena_ok(arena, error));
    *bytes = buffer;
    return (!fseeko(stream, offset, SEEK_SET) && fread(buffer, 1, size, stream) == size) ||
           FAIL(error, "could not be read");
}

static bool read_located(const char *model_path, const Onnx__TensorProto *tensor, size_t size,
                         Arena *arena, const uint8_t **bytes, Error *error) {
    if (!model_path)
        return FAIL(error, "a model in memory has no folder; pass the model's path instead");
    long long offset = 0;
    long long length = (long long)size;
    TRY(number_entry(tensor, "offset", &offset, error) &&
        number_entry(tensor, "length", &length, error));
    if ((size_t)length != size)
        return FAIL(error, "its length is %lld bytes, but the shape needs %zu", length, size);
    char path[PATH_MAX];
    TRY(resolve(model_path, or_empty(entry(tensor, "location")), path, error));
    struct stat status;
    if (stat(path, &status) || !S_ISREG(status.st_mode))
        return FAIL(error, "not a regular file");
    FILE *stream = fopen(path, "rbe");
    if (!stream)
        return FAIL(error, "%s", strerror(errno));
    bool ok = read_range(stream, &status, offset, size, arena, bytes, error);
    (void)fclose(stream);
    return ok;
}

bool external_read(const char *model_path, const Onnx__TensorProto *tensor, size_t size,
                   Arena *arena, const uint8_t **bytes, Error *error) {
    if (read_located(model_path, tensor, size, arena, bytes, error))
        return true;
    error_prefix(error, "external data '%.200s': ", or_empty(entry(tensor, "location")));
    return false;
}

typedef struct {
    const char *model_path;
    VisitFile *visit;
    void *context;
    void *seen; // a search tree of locations, since many tensors share a file
} Visitor;

static int compare_locations(const void *a, const void *b) {
    return strcmp(a, b);
}

static bool visit_tensor(Visitor *visitor, const Onnx__TensorProto *tensor) {
    const char *location = or_empty(entry(tensor, "location"));
    if (tensor->data_location != ONNX__TENSOR_PROTO__DATA_LOCATION__EXTERNAL ||
        tfind(location, &visitor->seen, compare_locations))
        return true;
    (void)tsearch(location, &visitor->seen, compare_locations);
    char path[PATH_MAX];
    Error ignored;
    bool is_readable = resolve(visitor->model_path, location, path, &ignored);
    (void)snprintf(path, sizeof path, "%.*s%s", file_folder_length(visitor->model_path, location),
                   visitor->model_path, location);
    return visitor->visit(visitor->context, path, is_readable);
}

// By the descriptors, since tensors also lie in attributes, subgraphs, functions and sparse
// tensors.
static bool visit_message(Visitor *visitor, const ProtobufCMessage *message) {
    const ProtobufCMessageDescriptor *type = message->descriptor;
    if (type == &onnx__tensor_proto__descriptor)
        return visit_tensor(visitor, (const Onnx__TensorProto *)message);
    for (const ProtobufCFieldDescriptor *field = type->fields;
         field < type->fields + type->n_fields; field++) {
        // ONNX's oneofs hold only types and dimensions.
        if (field->type != PROTOBUF_C_TYPE_MESSAGE || (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF))
            continue;
        const void *member = (const char *)message + field->offset;
        const void *quantifier = (const char *)message + field->quantifier_offset;
        bool repeated = field->label == PROTOBUF_C_LABEL_REPEATED;
        ProtobufCMessage *const *parts = repeated ? *(ProtobufCMessage * *const *)member : member;
        for (size_t i = 0; i < (repeated ? *(const size_t *)quantifier : 1); i++)
            TRY(!parts[i] || visit_message(visitor, parts[i]));
    }
    return true;
}

static void leave_location(void *location) {
    (void)location;
}

bool external_visit_model(const Onnx__ModelProto *model, const char *model_path, VisitFile *visit,
                          void *context) {
    Visitor visitor = {model_path, visit, context, NULL};
    bool finished = visit_message(&visitor, &model->base);
    tdestroy(visitor.seen, leave_location);
    return finished;
}

bool external_visit(const char *model_path, VisitFile *visit, void *context) {
    Error ignored; // reading the model for its own sake says what is wrong with it
    Bytes bytes;
    if (!file_is_regular(model_path) || !file_read(model_path, MAX_MODEL_BYTES, &bytes, &ignored))
        return true;
    Onnx__ModelProto *model = NULL;
    bool may_have_any = memmem(bytes.data, bytes.size, "location", strlen("location")) &&
                        model_unpack(bytes.data, bytes.size, &model, &ignored);
    free(bytes.data);
    if (!may_have_any)
        return true;
    bool finished = external_visit_model(model, model_path, visit, context);
    onnx__model_proto__free_unpacked(model, NULL);
    return finished;
}
