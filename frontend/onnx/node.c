#include "frontend/onnx/node.h"

#include "frontend/onnx/emit.h"
#include "frontend/onnx/import.h"
#include "frontend/onnx/integers.h"
#include "frontend/onnx/jumps.h"
#include "frontend/onnx/operators.h"
#include "frontend/onnx/padded.h"
#include "frontend/onnx/scope.h"
#include "frontend/onnx/tensor.h"

#include <inttypes.h>
#include <string.h>

// FunctionProto's list of default attributes, which is newer than the schema that we build with.
enum { FUNCTION_DEFAULTS_FIELD = 11 };

static bool is_default_domain(const char *domain) {
    return !*or_empty(domain) || !strcmp(domain, "ai.onnx");
}

bool read_opset(Onnx__OperatorSetIdProto *const *imports, size_t count, int *opset, Error *error) {
    for (size_t i = 0; i < count; i++) {
        int64_t version = imports[i]->version;
        if (!is_default_domain(imports[i]->domain))
            continue;
        if (version < 1 || version > ONNX_NEWEST_OPSET)
            return FAIL(error, "opset %" PRId64 " is not among opsets %d to %d; export with one",
                        version, ONNX_OLDEST_OPSET, ONNX_NEWEST_OPSET);
        *opset = (int)version;
    }
    return true;
}

static const OperatorRow *find_row(const Onnx__NodeProto *proto) {
    const OperatorRow *row = operator_find(or_empty(proto->op_type));
    if (row && (row->flags & ML_DOMAIN))
        return strcmp(or_empty(proto->domain), "ai.onnx.ml") ? NULL : row;
    if (row && (row->flags & RUNTIME_DOMAIN))
        return strcmp(or_empty(proto->domain), "com.microsoft") ? NULL : row;
    return is_default_domain(proto->domain) ? row : NULL;
}

bool node_is_layer(const Onnx__NodeProto *proto) {
    const OperatorRow *row = find_row(proto);
    return row && (row->flags & HAS_WEIGHTS);
}

static bool has_defaults(const Onnx__FunctionProto *function) {
    for (unsigned i = 0; i < function->base.n_unknown_fields; i++)
        if (function->base.unknown_fields[i].tag == FUNCTION_DEFAULTS_FIELD)
            return true;
    return false;
}

// Inside a function, an attribute may stand for one of the caller's.
static bool bind_attributes(Call *call, const Onnx__NodeProto *proto) {
    const Scope *scope = call->scope;
    call->attributes = NEW_SCRATCH(call, Onnx__AttributeProto, proto->n_attribute);
    TRY(call->attributes);
    for (size_t i = 0; i < proto->n_attribute; i++) {
        const Onnx__AttributeProto *source = proto->attribute[i];
        const char *reference = or_empty(source->ref_attr_name);
        if (*reference && scope->caller) {
            TRY(spend(call->importer, scope->caller->attribute_count, sizeof *source));
            source = attribute(scope->caller, reference);
            if (!source && has_defaults(scope->function))
                return REFUSE(call,
                              "it relies on a function's default for '%.100s'; expand the "
                              "function with onnx.inliner",
                              reference);
        }
        if (source) {
            call->attributes[call->attribute_count] = *source;
            call->attributes[call->attribute_count++].name = proto->attribute[i]->name;
        }
    }
    return true;
}

// The type's letter follows the name in `list`, as in "alpha:f axes:I". NULL if it is not there.
static const char *find_attribute_type(const char *list, const char *name) {
    size_t length = strlen(name);
    for (const char *colon = strchr(list, ':'); colon; colon = strchr(colon + 1, ':')) {
        if ((size_t)(colon - list) == length && !strncmp(list, name, length))
            return colon + 1;
        list = colon[2] ? colon + 3 : colon + 2;
    }
    return NULL;
}

// An attribute that we ignored could change the operator's meaning.
static bool check_attributes(Call *call, const OperatorRow *row) {
    static const char letters[] = "?fistgFISTGz"; // by AttributeProto's type
    for (size_t i = 0; i < call->attribute_count; i++) {
        const char *name = or_empty(call->attributes[i].name);
        const char *letter = find_attribute_type(row->attributes, name);
        if (!letter)
            return REFUSE(call, "its attribute '%.100s' is not supported", name);
        unsigned type = call->attributes[i].type;
        if (type >= strlen(letters) || letters[type] != *letter)
            return FAIL(call->error, "its attribute '%s' has the wrong type", name);
        if (attribute(call, name) != &call->attributes[i])
            return FAIL(call->error, "it has the attribute '%s' twice", name);
    }
    return true;
}

static bool check_arity(const Call *call, const OperatorRow *row) {
    bool variadic = row->most_inputs == VARIADIC;
    if (!variadic && call->input_count > row->most_inputs)
        return FAIL(call->error, "it has %zu inputs, but takes at most %d", call->input_count,
                    row->most_inputs);
    for (size_t i = 0; i < row->least_inputs || (variadic && i < call->input_count); i++)
        if (!optional_input(call, i))
            return FAIL(call->error, "its input number %zu is missing", i + 1);
    return true;
}

static bool reads_variable(const Call *call) {
    for (size_t i = 0; i < call->input_count; i++) {
        const Value *input = call->inputs[i];
        if (input && (input->kind == VALUE_UNKNOWN ? input->varies : !is_constant(input)))
            return true;
    }
    return false;
}

static void set_unknown(Call *call, Element first, bool varies) {
    for (size_t i = 0; i < call->output_count; i++)
        call->outputs[i] = (Value){.kind = VALUE_UNKNOWN, .first = first, .varies = varies};
}

static const Value *unknown_input(const Call *call) {
    for (size_t i = 0; i < call->input_count; i++)
        if (call->inputs[i] && call->inputs[i]->kind == VALUE_UNKNOWN)
            return call->inputs[i];
    return NULL;
}

static bool carries_padding(const OperatorRow *row) {
    return (row->flags & REARRANGES) || row->lower == lower_cast;
}

static bool takes_padding(const OperatorRow *row) {
    return carries_padding(row) || row->lower == lower_max_pool || row->lower == lower_pad ||
           row->lower == lower_shape || row->lower == lower_softmax || row->lower == lower_add;
}

// On a copy, since a later Where may still do without the step.
static bool settle_comparison(Call *call, size_t index) {
    Value *step = NEW_FOR_VALUE(call, Value, 1);
    TRY(step);
    *step = *call->inputs[index];
    call->inputs[index] = step;
    return emit_comparison(call, step);
}

static bool prepare_input(Call *call, const OperatorRow *row, size_t index, const char *name) {
    Value *input = call->inputs[index];
    switch (input->kind) {
    case VALUE_UNSET:
        return REFUSE(call, "it reads '%.200s', an output that has no exact encoding", name);
    case VALUE_COMPARISON:
        return (index == 0 && (row->flags & TAKES_COMPARISON)) || row->lower == lower_mul ||
               (settle_comparison(call, index) && prepare_input(call, row, index, name));
    case VALUE_SEQUENCE:
        return (index == 0 && (row->flags & TAKES_SEQUENCE)) ||
               FAIL(call->error, "'%.200s' is a sequence, not a tensor", name);
    case VALUE_PADDED:
        return (index == 0 && takes_padding(row)) ||
               REFUSE(call,
                      "it reads '%.200s', which has -infinity in places; only a MaxPool or a "
                      "Softmax can",
                      name);
    case VALUE_TRUNCATED:
        return operator_encodes(row) ||
               REFUSE(call,
                      "it reads '%.200s', which a Cast has rounded to an integer; only an encoder "
                      "can, so export the model in float32",
                      name);
    case VALUE_VARIABLE:
        return type_is_float(input->type) || row->lower == lower_cast ||
               (row->flags & (REARRANGES | SELECTS | ML_DOMAIN | TAKES_INTEGERS | COUNTS)) ||
               REFUSE(call, "it computes with the integers in '%.200s'; Cast them to float32 first",
                      name);
    default:
        return (index == 1 && (row->flags & HAS_WEIGHTS)) || tensor_load(call->importer, input);
    }
}

static void expect_same_shape(Call *call) {
    const Value *x = optional_input(call, 0);
    if (x && x->kind == VALUE_VARIABLE)
        expect_shape(call, &x->shape);
}

static bool lower_by_row(Call *call, const Onnx__NodeProto *proto, const OperatorRow *row) {
    if (!call->opset && !(row->flags & (ML_DOMAIN | RUNTIME_DOMAIN)))
        return FAIL(call->error, "the model names no opset for its domain");
    // Converters declare the oldest opset that has their operators. Some of these meant something
    // else before opset 7, by an attribute that is refused here, or by its default.
    bool changed = row->lower == lower_batch_normalization || row->lower == lower_dropout ||
                   row->lower == lower_prelu;
    if (changed && call->opset < ONNX_OLDEST_OPSET)
        return REFUSE(call, "opset %d is too old for it; export with opset %d or later",
                      call->opset, ONNX_OLDEST_OPSET);
    TRY(check_arity(call, row) && check_attributes(call, row));
    if ((row->flags & CONSTANTS_ONLY) && reads_variable(call))
        return REFUSE(call, "it is supported only on constants");
    const Value *unknown = unknown_input(call);
    if (unknown) {
        TRY(row->lower != lower_max_pool || check_max_pool_attributes(call));
        set_unknown(call, unknown->first, row->lower != lower_shape && reads_variable(call));
        return true;
    }
    for (size_t i = 0; i < call->input_count; i++)
        TRY(!call->inputs[i] || prepare_input(call, row, i, proto->input[i]));
    if (carries_padding(row) && call->inputs[0]->kind == VALUE_PADDED)
        return padded_rearrange(call, row->lower);
    TRY(lower_keeping_digits(call, row));
    // Past its type's range, an integer wraps around.
    Value *result = call->outputs;
    return !(row->flags & COUNTS) || result->kind != VALUE_VARIABLE ||
           type_is_float(result->type) || emit_within_type(call, result, result->type);
}

static bool find_function(Call *call, const Onnx__NodeProto *proto,
                          const Onnx__FunctionProto **found) {
    const Onnx__ModelProto *model = call->importer->model;
    TRY(spend(call->importer, model->n_functions, sizeof **found));
    for (size_t i = 0; i < model->n_functions; i++) {
        const Onnx__FunctionProto *function = model->functions[i];
        if (strcmp(or_empty(function->name), call->op) != 0 ||
            strcmp(or_empty(function->domain), or_empty(proto->domain)) != 0)
            continue;
        if (*found)
            return REFUSE(call, "its function is overloaded; expand it with onnx.inliner");
        *found = function;
    }
    return true;
}

static bool dispatch(Call *call, const Onnx__NodeProto *proto) {
    TRY(bind_attributes(call, proto));
    const OperatorRow *row = find_row(proto);
    if (row)
        return lower_by_row(call, proto, row);
    const Onnx__FunctionProto *function = NULL;
    TRY(find_function(call, proto, &function));
    if (function)
        return lower_function(call, function);
    const char *advice = operator_advice(or_empty(proto->domain), call->op);
    if (!is_default_domain(proto->domain))
        return REFUSE(call, "this operator of the domain '%.100s' is not supported%s",
                      proto->domain, advice);
    if (!*advice && call->input_count && !reads_variable(call) && !unknown_input(call))
        return REFUSE(call, "it reads only constants, but milpc cannot compute it; fold them "
                            "first, as with onnxsim");
    if (operator_keeps_shape(call->op))
        expect_same_shape(call);
    return REFUSE(call, "this operator is not supported%s", advice);
}

bool node_refuse(Call *call) {
    Arena *arena = &call->importer->graph->arena;
    bool varies = reads_variable(call);
    bool shaped = call->shape_known && varies && shape_size(&call->known_shape);
    Element *operands = NEW(arena, Element, call->input_count);
    size_t count = 0;
    for (size_t i = 0; operands && call->inputs && i < call->input_count; i++) {
        const Value *input = call->inputs[i];
        if (input &&
            (input->kind == VALUE_UNKNOWN || (input->kind == VALUE_VARIABLE && input->size)))
            operands[count++] = value_element(input, 0);
    }
    Node node = {.kind = OP_UNSUPPORTED,
                 .shape = shaped ? call->known_shape : (Shape){0},
                 .unsupported = {arena_format(arena, "%s", call->error->message), operands, count}};
    Value result;
    TRY(arena_ok(arena, call->error) && emit_node(call, node, TYPE_FLOAT, &result));
    set_unknown(call, result.first, varies);
    call->importer->refused = true;
    if (shaped)
        call->outputs[0] = result;
    return true;
}

// A refused node with no layer after it, such as a classifier's Softmax, can be cut off.
static void suggest_cut(const Call *call, const Onnx__NodeProto *proto) {
    static const char shell_safe[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./:";
    const Importer *importer = call->importer;
    const Value *x = optional_input(call, 0);
    if (importer->layers_waiting || importer->depth > 1 || !x || x->kind != VALUE_VARIABLE ||
        !is_default_domain(proto->domain))
        return;
    OpKind source = graph_owner(importer->graph, x->first)->kind;
    // What follows the Softmax, such as an ArgMax, is cut off with it.
    if (call->input_count > 1 || (importer->refused && !call->shape_known) ||
        source == OP_UNSUPPORTED || source == OP_INPUT)
        return;
    const Node *link = graph_find(importer->graph, OP_LINK);
    const char *name = link && link->link.scores ? link->link.scores : proto->input[0];
    const char *quote = name[strspn(name, shell_safe)] ? "'" : "";
    error_append(call->error, "; --output %s%s%s cuts the network before it", quote, name, quote);
}

static bool run(Call *call, const Onnx__NodeProto *proto) {
    call->inputs = NEW_SCRATCH(call, Value *, proto->n_input);
    TRY(call->inputs);
    for (size_t i = 0; i < proto->n_input; i++) {
        TRY(!*proto->input[i] || scope_value(call->scope, proto->input[i], &call->inputs[i]));
        mark_read(call->inputs[i]);
    }
    if (dispatch(call, proto))
        return true;
    TRY(call->refused);
    suggest_cut(call, proto);
    return node_refuse(call);
}

bool node_lower(Scope *scope, const Onnx__NodeProto *proto, Value *outputs) {
    const OperatorRow *row = find_row(proto);
    Call call = {.importer = scope->importer,
                 .error = scope->importer->error,
                 .scope = scope,
                 .name = *or_empty(proto->name) ? proto->name : proto->output[0],
                 .op = or_empty(proto->op_type),
                 .proto = scope->importer->depth > 1 ? NULL : proto,
                 .opset = scope->opset,
                 .variant = row ? row->variant : 0,
                 .input_count = proto->n_input,
                 .outputs = outputs,
                 .output_count = proto->n_output};
    bool ok = run(&call, proto);
    arena_free(&call.scratch);
    if (!ok && !scope->importer->blamed)
        error_prefix(call.error, "node '%.200s' (%.100s): ", call.name, call.op);
    scope->importer->blamed = !ok;
    return ok;
}
