#include "frontend/onnx/inputs.h"

#include "frontend/onnx/jumps.h"
#include "frontend/onnx/normalize.h"
#include "frontend/onnx/pins.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const Onnx__ValueInfoProto *info;
    const char *name;
    bool has_shape;
    Shape shape; // −1 where it is still open
} Input;

typedef struct {
    Input *at;
    size_t count;
} Inputs;

static const Onnx__TypeProto__Tensor *tensor_type(const Onnx__ValueInfoProto *info) {
    bool tensor = info->type && info->type->value_case == ONNX__TYPE_PROTO__VALUE_TENSOR_TYPE;
    return tensor ? info->type->tensor_type : NULL;
}

bool declared_shape(const Onnx__ValueInfoProto *info, Shape *shape) {
    const Onnx__TypeProto__Tensor *type = tensor_type(info);
    TRY(type && type->shape && type->shape->n_dim <= MAX_RANK);
    *shape = (Shape){.rank = (int)type->shape->n_dim};
    for (int axis = 0; axis < shape->rank; axis++) {
        const Onnx__TensorShapeProto__Dimension *dim = type->shape->dim[axis];
        bool fixed = dim->value_case == ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_VALUE;
        shape->dims[axis] = fixed && dim->dim_value > 0 ? dim->dim_value : -1;
    }
    return true;
}

// The name of a symbolic dimension, or "". Converters write "?" or "None" for no name at all.
static const char *dimension_name(const Input *input, int axis) {
    const Onnx__TensorShapeProto *shape = tensor_type(input->info)->shape;
    if (!shape ||
        shape->dim[axis]->value_case != ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_PARAM)
        return "";
    const char *name = or_empty(shape->dim[axis]->dim_param);
    return strcmp(name, "?") != 0 && strcmp(name, "None") != 0 ? name : "";
}

// Sets the open dimensions of that name, and counts all that have it.
static bool bind_dimension(Inputs inputs, const char *name, int64_t size, size_t *matches,
                           Error *error) {
    for (Input *input = inputs.at; *name && input < inputs.at + inputs.count; input++)
        for (int axis = 0; axis < input->shape.rank; axis++) {
            int64_t *dimension = &input->shape.dims[axis];
            if (strcmp(dimension_name(input, axis), name) != 0)
                continue;
            if (*dimension > 0 && *dimension != size)
                return FAIL(error, "dimension '%s' is already %" PRId64, name, *dimension);
            *dimension = size;
            ++*matches;
        }
    return true;
}

static bool set_dimension(Inputs inputs, Input *input, int axis, int64_t size, Error *error) {
    input->shape.dims[axis] = size;
    return bind_dimension(inputs, dimension_name(input, axis), size, &(size_t){0}, error);
}

static bool bind_shape(Inputs inputs, Input *input, const Shape *shape, Error *error) {
    if (!input->has_shape) {
        input->has_shape = true;
        input->shape = *shape;
        return true;
    }
    if (shape->rank != input->shape.rank)
        return FAIL(error, "input '%s' has %d dimensions, the batch included", input->name,
                    input->shape.rank);
    for (int axis = 0; axis < shape->rank; axis++) {
        if (input->shape.dims[axis] > 0 && input->shape.dims[axis] != shape->dims[axis])
            return FAIL(error, "axis %d of input '%s' is fixed at %" PRId64, axis, input->name,
                        input->shape.dims[axis]);
        TRY(set_dimension(inputs, input, axis, shape->dims[axis], error));
    }
    return true;
}

static bool parse_sizes(const char *text, Shape *shape, Error *error) {
    *shape = (Shape){0};
    for (text += strspn(text, " [(");; text++) {
        char *end = NULL;
        long long size = strtoll(text, &end, 10);
        text = end + strspn(end, " ])");
        if (size < 1 || !strchr(",x", *text))
            return FAIL(error, "expected positive sizes, as in height=32 or image=1,3,32,32");
        TRY(shape_append(shape, size, error));
        if (!*text)
            return check_shape(shape, error);
    }
}

static bool apply_shape_option(Call *call, Inputs inputs, const char *option) {
    const char *equals = strrchr(option, '=');
    Shape shape;
    TRY(parse_sizes(equals ? equals + 1 : option, &shape, call->error));
    if (!equals)
        return inputs.count == 1
                   ? bind_shape(inputs, inputs.at, &shape, call->error)
                   : FAIL(call->error, "the model has %zu inputs, so name one", inputs.count);
    const char *name = arena_format(&call->scratch, "%.*s", (int)(equals - option), option);
    size_t matches = 0;
    TRY(arena_ok(&call->scratch, call->error));
    TRY(shape.rank > 1 || bind_dimension(inputs, name, shape.dims[0], &matches, call->error));
    for (Input *input = inputs.at; !matches && input < inputs.at + inputs.count; input++)
        if (!strcmp(input->name, name))
            return bind_shape(inputs, input, &shape, call->error);
    return matches || FAIL(call->error, "no input or symbolic dimension is named '%s'", name);
}

static bool check_complete(const Input *input, Error *error) {
    if (!input->has_shape)
        return FAIL(error, "input '%.200s' has no shape; give one with --shape %.200s=1,3,32,32",
                    input->name, input->name);
    for (int axis = 0; axis < input->shape.rank; axis++) {
        const char *name = dimension_name(input, axis);
        if (input->shape.dims[axis] > 0)
            continue;
        error_set(error, "axis %d of input '%.200s' is symbolic; set it with ", axis, input->name);
        if (*name)
            error_append(error, "--shape %.200s=SIZE", name);
        else
            error_append(error, "--shape %.200s=SIZE,SIZE,... (all %d axes)", input->name,
                         input->shape.rank);
        return false;
    }
    return true;
}

// A shape that disagrees with the model is left for the query to report, with its line.
static bool apply_declared_shape(Inputs inputs, Input *input, const Shape *shape, Error *error) {
    if (!input->has_shape)
        return check_shape(shape, error) && bind_shape(inputs, input, shape, error);
    for (int axis = 0; shape->rank == input->shape.rank && axis < shape->rank; axis++)
        if (input->shape.dims[axis] < 0 && shape->dims[axis] > 0)
            TRY(set_dimension(inputs, input, axis, shape->dims[axis], error));
    return true;
}

static bool settle_shapes(Call *call, Inputs inputs, const OnnxOptions *options) {
    for (size_t i = 0; i < options->shape_count; i++)
        if (!apply_shape_option(call, inputs, options->shapes[i])) {
            error_prefix(call->error, "--shape %s: ", options->shapes[i]);
            return false;
        }
    for (size_t i = 0; i < options->declared_count && i < inputs.count; i++)
        TRY(apply_declared_shape(inputs, &inputs.at[i], &options->declared_shapes[i], call->error));
    for (Input *input = inputs.at; input < inputs.at + inputs.count; input++)
        if (input->shape.rank && input->shape.dims[0] < 0) // the batch
            TRY(set_dimension(inputs, input, 0, 1, call->error));
    for (size_t i = 0; i < inputs.count; i++)
        TRY(check_complete(&inputs.at[i], call->error));
    return true;
}

bool add_port(Call *call, Role role, const char *name, Value *value) {
    Graph *graph = call->importer->graph;
    Port port = {.role = role,
                 .name = arena_format(&graph->arena, "%s", name),
                 .shape = value->shape,
                 .type = type_as_port(value->type)};
    return arena_ok(&graph->arena, call->error) && emit_run(call, value, &port.first) &&
           spend(call->importer, value->size, sizeof(Element)) &&
           graph_add_port(graph, port, call->error);
}

static bool add_input(Call *call, const Input *input, Value *value) {
    DataType type = type_from_code(tensor_type(input->info)->elem_type);
    bool whole = !type_is_float(type);
    if (type == TYPE_UNSUPPORTED || type == TYPE_BFLOAT16)
        return FAIL(call->error,
                    "it holds %s, but inputs must be float16, float32, float64, integers or bool",
                    type_name(type));
    call->name = input->name;
    call->op = "Input";
    Node node = {.kind = OP_INPUT, .shape = input->shape, .rounding.run.format = type_format(type)};
    if (whole) {
        TRY(check_shape(&node.shape, call->error));
        bool *flags = NEW_FOR_GRAPH(call, bool, shape_size(&node.shape));
        TRY(flags);
        for (size_t i = 0; i < shape_size(&node.shape); i++)
            flags[i] = true;
        node.whole = flags;
    }
    TRY(emit_node(call, node, type, value) && add_port(call, ROLE_INPUT, input->name, value));
    TRY(!whole || pin_inputs(call, value, type));
    return !whole || is_constant(value) || type_range(type).lower < -LARGEST_WHOLE ||
           emit_within_type(call, value, type);
}

// Older models list their initializers among the inputs.
static bool list_inputs(Call *call, Inputs *inputs) {
    const Onnx__GraphProto *graph = call->importer->model->graph;
    Onnx__GraphProto stored = *graph;
    stored.n_node = 0;
    Scope initializers = {.importer = call->importer};
    *inputs = (Inputs){NEW_SCRATCH(call, Input, graph->n_input), 0};
    TRY(inputs->at && scope_open(&initializers, &stored, NULL, 0));
    for (size_t i = 0; i < graph->n_input; i++) {
        Input input = {.info = graph->input[i], .name = or_empty(graph->input[i]->name)};
        if (scope_symbol(&initializers, input.name))
            continue;
        const Onnx__TypeProto__Tensor *type = tensor_type(input.info);
        if (!type)
            return FAIL(call->error, "input '%.200s' is not a tensor", input.name);
        input.has_shape = declared_shape(input.info, &input.shape);
        if (type->shape && !input.has_shape)
            return FAIL(call->error, "input '%.200s' passes the limit of %d dimensions", input.name,
                        MAX_RANK);
        inputs->at[inputs->count++] = input;
    }
    if (inputs->count > MAX_MODEL_INPUTS)
        return FAIL(call->error, "the model passes the limit of %d inputs", MAX_MODEL_INPUTS);
    return inputs->count || FAIL(call->error, "the model has no inputs");
}

static bool blame(const Input *input, Error *error) {
    error_prefix(error, "input '%.200s': ", input->name);
    return false;
}

bool inputs_open(Call *call, Scope *scope, const OnnxOptions *options) {
    Inputs inputs;
    TRY(list_inputs(call, &inputs) && settle_shapes(call, inputs, options));
    Value *values = NEW_FOR_VALUE(call, Value, inputs.count);
    Symbol *arguments = NEW_SCRATCH(call, Symbol, inputs.count);
    TRY(values && arguments);
    size_t total = 0;
    for (size_t i = 0; i < inputs.count; i++) {
        TRY(add_input(call, &inputs.at[i], &values[i]) || blame(&inputs.at[i], call->error));
        arguments[i] = (Symbol){.name = inputs.at[i].name, .value = &values[i]};
        total += values[i].size;
    }
    for (size_t i = 0, offset = 0; i < inputs.count; offset += values[i++].size) {
        call->name = inputs.at[i].name;
        TRY(normalize_input(call, options, &values[i], offset, total) ||
            blame(&inputs.at[i], call->error));
    }
    return scope_open(scope, call->importer->model->graph, arguments, inputs.count);
}
