#include "frontend/onnx/scope.h"

#include "frontend/onnx/node.h"
#include "frontend/onnx/tensor.h"

#include <stdlib.h>
#include <string.h>

// A node, and how far its lowering has come.
struct Step {
    const Onnx__NodeProto *proto;
    enum { STEP_WAITING, STEP_OPEN, STEP_DONE } state;
    size_t inputs_seen;
    Step *consumer; // the step below it on the stack, which is not C's: networks can be deep
};

static int compare_symbols(const void *a, const void *b) {
    return strcmp(((const Symbol *)a)->name, ((const Symbol *)b)->name);
}

static void declare(Scope *scope, Symbol symbol) {
    if (*or_empty(symbol.name))
        scope->symbols[scope->symbol_count++] = symbol;
}

bool scope_open(Scope *scope, const Onnx__GraphProto *graph, const Symbol *arguments,
                size_t count) {
    Importer *importer = scope->importer;
    importer->nodes_seen += graph->n_node;
    if (importer->nodes_seen > MAX_MODEL_NODES)
        return FAIL(importer->error, "the model passes the limit of %d nodes", MAX_MODEL_NODES);
    size_t most = count + graph->n_initializer + graph->n_sparse_initializer;
    for (size_t n = 0; n < graph->n_node; n++)
        most += graph->node[n]->n_output;
    Step *steps = allocate_in(importer, &importer->values, graph->n_node, sizeof *steps);
    scope->symbols = allocate_in(importer, &importer->values, most, sizeof *scope->symbols);
    TRY(steps && scope->symbols);
    for (size_t i = 0; i < count; i++)
        declare(scope, arguments[i]);
    for (size_t i = 0; i < graph->n_initializer; i++)
        declare(scope, (Symbol){.name = graph->initializer[i]->name,
                                .initializer = graph->initializer[i]});
    for (size_t i = 0; i < graph->n_sparse_initializer; i++) {
        const Onnx__SparseTensorProto *sparse = graph->sparse_initializer[i];
        declare(scope,
                (Symbol){.name = sparse->values ? sparse->values->name : NULL, .sparse = sparse});
    }
    for (size_t n = 0; n < graph->n_node; n++) {
        steps[n].proto = graph->node[n];
        for (size_t i = 0; i < graph->node[n]->n_output; i++)
            declare(scope, (Symbol){.name = graph->node[n]->output[i], .producer = &steps[n]});
    }
    qsort(scope->symbols, scope->symbol_count, sizeof *scope->symbols, compare_symbols);
    for (size_t i = 1; i < scope->symbol_count; i++)
        if (!compare_symbols(&scope->symbols[i - 1], &scope->symbols[i]))
            return FAIL(importer->error, "tensor '%.200s' is defined twice",
                        scope->symbols[i].name);
    return true;
}

Symbol *scope_symbol(const Scope *scope, const char *name) {
    return bsearch(&(Symbol){.name = name}, scope->symbols, scope->symbol_count,
                   sizeof *scope->symbols, compare_symbols);
}

static bool finish_step(Scope *scope, Step *step) {
    Importer *importer = scope->importer;
    const Onnx__NodeProto *proto = step->proto;
    Value *outputs = allocate_in(importer, &importer->values, proto->n_output, sizeof *outputs);
    TRY(outputs && node_lower(scope, proto, outputs));
    for (size_t i = 0; i < proto->n_output; i++)
        if (*proto->output[i])
            scope_symbol(scope, proto->output[i])->value = &outputs[i];
    step->state = STEP_DONE;
    return true;
}

// Puts the symbol's producer on the stack, if it has yet to be lowered.
static bool push_producer(Scope *scope, const Symbol *symbol, Step **top) {
    Step *step = symbol ? symbol->producer : NULL;
    if (!step || step->state == STEP_DONE)
        return true;
    if (step->state == STEP_OPEN)
        return FAIL(scope->importer->error, "tensor '%.200s' depends on itself through a cycle",
                    symbol->name);
    step->state = STEP_OPEN;
    step->consumer = *top;
    *top = step;
    scope->importer->layers_waiting += node_is_layer(step->proto);
    return true;
}

static bool produce(Scope *scope, const Symbol *symbol) {
    Step *top = NULL;
    TRY(push_producer(scope, symbol, &top));
    while (top) {
        if (top->inputs_seen < top->proto->n_input) {
            const char *name = top->proto->input[top->inputs_seen++];
            TRY(push_producer(scope, scope_symbol(scope, name), &top));
        } else {
            scope->importer->layers_waiting -= node_is_layer(top->proto);
            TRY(finish_step(scope, top));
            top = top->consumer;
        }
    }
    return true;
}

static bool resolve(Scope *scope, Symbol *symbol) {
    Importer *importer = scope->importer;
    if (symbol->producer) {
        if (++importer->depth > MAX_SCOPE_DEPTH)
            return FAIL(importer->error, "functions and branches nest deeper than the limit of %d",
                        MAX_SCOPE_DEPTH);
        TRY(produce(scope, symbol));
        importer->depth--;
    } else if (symbol->initializer || symbol->sparse) {
        symbol->value = allocate_in(importer, &importer->values, 1, sizeof(Value));
        TRY(symbol->value);
        TRY(symbol->sparse ? tensor_load_sparse(importer, symbol->sparse, symbol->value)
                           : tensor_describe(importer, symbol->initializer, symbol->value));
        symbol->value->stored_once = !scope->function;
    }
    return true;
}

bool scope_value(Scope *scope, const char *name, Value **value) {
    Symbol *symbol = scope_symbol(scope, name);
    if (!symbol)
        return scope->outer ? scope_value(scope->outer, name, value)
                            : FAIL(scope->importer->error, "no tensor is named '%.200s'", name);
    TRY(symbol->value || resolve(scope, symbol));
    *value = symbol->value;
    return true;
}
