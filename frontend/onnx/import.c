#include "frontend/onnx/import.h"

#include "frontend/onnx/classes.h"
#include "frontend/onnx/emit.h"
#include "frontend/onnx/external.h"
#include "frontend/onnx/inputs.h"
#include "frontend/onnx/integers.h"
#include "frontend/onnx/jumps.h"
#include "frontend/onnx/node.h"
#include "frontend/onnx/tensor.h"
#include "support/file.h"

#include <stdlib.h>
#include <string.h>

enum { NODES_SUGGESTED = 8, OUTPUTS_SUGGESTED = 2 };

static void list_last_tensors(const Call *call) {
    const Onnx__GraphProto *graph = call->importer->model->graph;
    const char *separator = "; the last ones are ";
    for (size_t n = graph->n_node > NODES_SUGGESTED ? graph->n_node - NODES_SUGGESTED : 0;
         n < graph->n_node; n++)
        for (size_t i = 0; i < graph->node[n]->n_output && i < OUTPUTS_SUGGESTED; i++) {
            error_append(call->error, "%s'%.200s'", separator, graph->node[n]->output[i]);
            separator = ", ";
        }
}

// Gives what follows from a refused node the shape that the model declares, so that a property
// can still be read, and validation gets to name the real cause.
static bool stand_in(Call *call, const Onnx__ValueInfoProto *info, Value *value) {
    Shape shape = {0};
    if (info && declared_shape(info, &shape))
        for (int axis = 0; axis < shape.rank; axis++)
            shape.dims[axis] = llabs(shape.dims[axis]);
    Value cause = {.kind = VALUE_VARIABLE, .type = TYPE_FLOAT, .size = 1, .first = value->first};
    return emit_walk(call, &cause, (Walk){0}, shape, value);
}

static bool find_tensor(Call *call, const char *name, Value **found) {
    if (scope_symbol(call->scope, name))
        return scope_value(call->scope, name, found);
    const char *suffix = strrchr(name, *RAW_SUFFIX);
    if (suffix && !strcmp(suffix, RAW_SUFFIX)) {
        const char *stem = arena_format(&call->scratch, "%.*s", (int)(suffix - name), name);
        TRY(arena_ok(&call->scratch, call->error) && find_tensor(call, stem, found));
        if ((*found)->raw)
            *found = COPY(&call->scratch, Value, (*found)->raw, 1);
        else if ((*found)->kind != VALUE_UNKNOWN)
            return FAIL(call->error, "'%.200s' is not a classifier's output of scores", stem);
        return arena_ok(&call->scratch, call->error);
    }
    error_set(call->error, "no tensor is named '%.200s'", name);
    list_last_tensors(call);
    return false;
}

static bool expose(Call *call, Role role, const char *name, const Onnx__ValueInfoProto *info) {
    Value *found = NULL;
    TRY(find_tensor(call, name, &found));
    mark_read(found);
    call->name = name;
    call->op = "Output";
    TRY(tensor_load(call->importer, found) && require_exact_integers(call, found));
    Value value = *found;
    TRY(emit_comparison(call, &value));
    if (value.kind != VALUE_CONSTANT && value.kind != VALUE_VARIABLE &&
        value.kind != VALUE_UNKNOWN) {
        error_set(
            call->error,
            "this output %s, and has no exact encoding; choose a tensor of scores with --output",
            value.kind == VALUE_PADDED      ? "is padded with -infinity"
            : value.kind == VALUE_TRUNCATED ? "is rounded to an integer by a Cast"
                                            : "is a label or a sequence");
        list_last_tensors(call);
        call->outputs = &value;
        call->output_count = 1;
        bool ok = node_refuse(call);
        call->outputs = NULL;
        TRY(ok);
    }
    if ((value.kind != VALUE_UNKNOWN || stand_in(call, info, &value)) &&
        add_port(call, role, name, &value))
        return true;
    error_prefix(call->error, "tensor '%.200s': ", name);
    return false;
}

static bool lower_model(Call *call, const OnnxOptions *options) {
    const Onnx__ModelProto *model = call->importer->model;
    const Onnx__GraphProto *graph = model->graph;
    if (!model->n_opset_import)
        return FAIL(call->error, "the model names no opset; it may be cut short");
    TRY(read_opset(model->opset_import, model->n_opset_import, &call->scope->opset, call->error));
    TRY(inputs_open(call, call->scope, options));
    if (!options->output_count && !graph->n_output)
        return FAIL(call->error, "the model has no outputs; name one with --output");
    for (size_t i = 0; i < options->output_count; i++)
        TRY(expose(call, ROLE_OUTPUT, options->outputs[i], NULL));
    for (size_t i = 0; !options->output_count && i < graph->n_output; i++)
        TRY(expose(call, ROLE_OUTPUT, or_empty(graph->output[i]->name), graph->output[i]));
    for (size_t i = 0; i < options->hidden_count; i++)
        TRY(expose(call, ROLE_HIDDEN, options->hidden[i], NULL));
    return true;
}

// Frees the model.
static bool import_model(Graph *graph, Onnx__ModelProto *model, const char *path,
                         const OnnxOptions *options, Error *error) {
    Importer importer = {.graph = graph, .model = model, .path = path, .error = error};
    importer.as_it_runs = options->meaning && options->meaning->as_it_runs;
    importer.rounds_casts = options->meaning && options->meaning->rounds_casts;
    importer.truncations = options->meaning ? &options->meaning->truncations : NULL;
    Scope scope = {.importer = &importer};
    Call call = {.importer = &importer, .error = error, .scope = &scope};
    bool ok = lower_model(&call, options);
    if (options->meaning)
        options->meaning->matters |= importer.meaning_matters;
    arena_free(&call.scratch);
    arena_free(&importer.values);
    onnx__model_proto__free_unpacked(model, NULL);
    return ok;
}

bool onnx_import_file(Graph *graph, const char *path, const OnnxOptions *options, Error *error) {
    Bytes bytes;
    Onnx__ModelProto *model = NULL;
    TRY(file_read(path, MAX_MODEL_BYTES, &bytes, error));
    bool unpacked = model_unpack(bytes.data, bytes.size, &model, error);
    free(bytes.data);
    const OnnxMeaning *meaning = options->meaning;
    if (unpacked && meaning && meaning->hear_of_file)
        external_visit_model(model, path, meaning->hear_of_file, meaning->listener);
    if (unpacked && import_model(graph, model, path, options, error))
        return true;
    error_prefix(error, "%s: ", path);
    return false;
}

bool onnx_import_bytes(Graph *graph, const void *bytes, size_t size, const OnnxOptions *options,
                       Error *error) {
    Onnx__ModelProto *model = NULL;
    return model_unpack(bytes, size, &model, error) &&
           import_model(graph, model, NULL, options, error);
}
