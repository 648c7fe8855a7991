// Nodes whose body is more nodes: a model's own functions, and If on a constant.
#include "frontend/onnx/node.h"
#include "frontend/onnx/operators.h"
#include "frontend/onnx/scope.h"
#include "frontend/onnx/tensor.h"

static bool take_output(Call *call, Scope *body, const char *name, size_t index) {
    Value *value = NULL;
    TRY(scope_value(body, name, &value));
    if (!value)
        return FAIL(call->error, "it returns the absent input '%.200s'", name);
    TRY(tensor_load(call->importer, value));
    call->outputs[index] = *value;
    return true;
}

bool lower_function(Call *call, const Onnx__FunctionProto *function) {
    if (call->input_count > function->n_input || call->output_count > function->n_output)
        return FAIL(call->error, "it has more inputs or outputs than its function");
    Scope body = {
        .importer = call->importer, .caller = call, .function = function, .opset = call->opset};
    Symbol *arguments = NEW_SCRATCH(call, Symbol, function->n_input);
    TRY(arguments && spend(call->importer, function->n_opset_import, sizeof *arguments) &&
        read_opset(function->opset_import, function->n_opset_import, &body.opset, call->error));
    for (size_t i = 0; i < function->n_input; i++)
        arguments[i] = (Symbol){.name = function->input[i], .value = optional_input(call, i)};
    Onnx__GraphProto graph = {.n_node = function->n_node, .node = function->node};
    TRY(scope_open(&body, &graph, arguments, function->n_input));
    for (size_t i = 0; i < call->output_count; i++)
        TRY(take_output(call, &body, function->output[i], i));
    return true;
}

bool lower_if(Call *call) {
    double condition = 0;
    TRY(read_scalar(call, "condition", 0, &condition));
    const Onnx__AttributeProto *branch =
        attribute(call, condition != 0 ? "then_branch" : "else_branch");
    if (!branch || !branch->g || branch->g->n_output != call->output_count)
        return FAIL(call->error, "a branch is missing, or has the wrong number of outputs");
    Scope body = *call->scope;
    body.outer = call->scope;
    body.symbol_count = 0;
    TRY(scope_open(&body, branch->g, NULL, 0));
    for (size_t i = 0; i < call->output_count; i++)
        TRY(take_output(call, &body, or_empty(branch->g->output[i]->name), i));
    return true;
}
