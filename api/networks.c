#include "api/networks.h"

#include "frontend/discrete.h"
#include "frontend/onnx/import.h"
#include "frontend/validate.h"
#include "ir/feed.h"

#include <string.h>

static OnnxOptions onnx_options(const milpc_network *network, OnnxMeaning *meaning) {
    return (OnnxOptions){
        .meaning = meaning,
        .shapes = network->shapes,
        .shape_count = network->shape_count,
        .outputs = network->outputs,
        .output_count = network->output_count,
        .mean = network->mean.values,
        .mean_count = network->mean.count,
        .std = network->std.values,
        .std_count = network->std.count,
    };
}

static bool import_model(ApiCall *call, const milpc_network *network, const OnnxOptions *options,
                         Problem *problem) {
    Error *error = &call->error;
    if (!network->path == !network->bytes)
        return FAIL(error, "a network takes either a path or bytes");
    if (!(network->path ? onnx_import_file(&problem->graph, network->path, options, error)
                        : onnx_import_bytes(&problem->graph, network->bytes, network->byte_count,
                                            options, error))) {
        options->meaning->truncations.count = 0;
        return false;
    }
    if (graph_validate(&problem->graph, error) && graph_check(&problem->graph, error))
        return true;
    options->meaning->refused = true;
    if (network->path)
        error_prefix(error, "%s: ", network->path);
    return false;
}

static bool import_declared(ApiCall *call, const milpc_network *network,
                            const DeclaredNetwork *declared, OnnxMeaning *meaning,
                            Problem *problem) {
    Arena *arena = &problem->graph.arena;
    const char **hidden = NEW(arena, const char *, declared->tensor_count);
    Shape *shapes = NEW(arena, Shape, declared->tensor_count);
    TRY(arena_ok(arena, &call->error));
    OnnxOptions options = onnx_options(network, meaning);
    options.hidden = hidden;
    options.declared_shapes = shapes;
    for (size_t t = 0; t < declared->tensor_count; t++)
        if (declared->tensors[t].role == ROLE_HIDDEN)
            hidden[options.hidden_count++] = declared->tensors[t].onnx_name;
        else if (declared->tensors[t].role == ROLE_INPUT)
            shapes[options.declared_count++] = declared->tensors[t].shape;
    return import_model(call, network, &options, problem);
}

// The network whose model `declared` runs: itself, unless it is equal to another.
static const DeclaredNetwork *model_owner(const Query *query, const DeclaredNetwork *declared) {
    while (declared->relation == RELATION_EQUAL)
        declared = &query->networks[declared->related];
    return declared;
}

// A lone model without a name stands for the first network.
static const char *name_of(const milpc_network *network, size_t count, const Query *query) {
    return network->name || count > 1 ? network->name : query->networks[0].name;
}

static const milpc_network *find_model(const milpc_network *networks, size_t count,
                                       const Query *query, const char *name) {
    for (size_t i = 0; i < count; i++)
        if (strcmp(name_of(&networks[i], count, query), name) == 0)
            return &networks[i];
    return NULL;
}

static bool check_model_is_needed(const char *name, const Query *query, Error *error) {
    for (size_t n = 0; n < query->network_count; n++) {
        const DeclaredNetwork *declared = &query->networks[n];
        if (strcmp(declared->name, name) == 0)
            return declared->relation != RELATION_EQUAL ||
                   FAIL(error, "%s:%zu: network '%s' is equal to '%s', so it takes no model",
                        query->source, declared->line, name, model_owner(query, declared)->name);
    }
    error_set(error, "%s declares no network '%s', only:", query->source, name);
    for (size_t n = 0; n < query->network_count; n++)
        error_append(error, " '%s'", query->networks[n].name);
    return false;
}

static bool check_models(const milpc_network *networks, size_t count, const Query *query,
                         Error *error) {
    for (size_t i = 0; i < count; i++) {
        const char *name = name_of(&networks[i], count, query);
        if (!name)
            return FAIL(error, "each of several models needs the name of its network");
        TRY(check_model_is_needed(name, query, error));
        if (find_model(networks, i + 1, query, name) != &networks[i])
            return FAIL(error, "network '%s' is given two models", name);
    }
    return true;
}

// An input of an integer type makes a whole number of the shared input that it copies.
static bool inherit_whole(Graph *graph, const Graph *apart, const Affine *feed, Error *error) {
    for (size_t i = 0; i < apart->variable_count[ROLE_INPUT]; i++) {
        uint32_t term = feed->starts[i];
        if (graph_is_whole(apart, apart->variables[ROLE_INPUT][i]) &&
            feed->starts[i + 1] == term + 1 && feed->weights[term] == 1 && feed->bias[i] == 0 &&
            feed->sources[term] < graph->variable_count[ROLE_INPUT])
            TRY(discrete_mark(graph, &(size_t){feed->sources[term]}, 1, error));
    }
    return true;
}

static bool import_fed(ApiCall *call, const Models *models, OnnxMeaning *meaning,
                       Problem *problem) {
    Error *error = &call->error;
    if (!models->real || models->query->network_count)
        return FAIL(error, "a feed speaks of the real numbers alone, and takes no 2.0 query");
    for (size_t n = 0; n < models->count; n++) {
        OnnxOptions options = onnx_options(&models->networks[n], meaning);
        TRY(import_model(call, &models->networks[n], &options, problem));
    }
    Graph apart = problem->graph;
    Graph *graph = &problem->graph;
    *graph = (Graph){.arena = apart.arena};
    Element *map = NEW(&graph->arena, Element, apart.element_count + 1);
    Node input = {OP_INPUT, "x", "input", .shape = shape_vector(models->shared_inputs)};
    Affine feed;
    return arena_ok(&graph->arena, error) && read_feed(models->feed, &apart, &feed, error) &&
           graph_add(graph, &input, error) &&
           graph_add_port(graph, (Port){ROLE_INPUT, input.name, input.shape, FLOAT_64, 0}, error) &&
           inherit_whole(graph, &apart, &feed, error) &&
           graph_append_fed(graph, &apart, &feed, map, error) && graph_check(graph, error);
}

static bool import_networks(ApiCall *call, const Models *models, OnnxMeaning *meaning,
                            Problem *problem) {
    const milpc_network *networks = models->networks;
    size_t count = models->count;
    const Query *query = models->query;
    if (models->shared_inputs)
        return import_fed(call, models, meaning, problem);
    if (query->network_count == 0) {
        if (count != 1)
            return FAIL(&call->error,
                        "%zu models are given, where one is needed; only a VNN-LIB 2.0 query "
                        "speaks of several",
                        count);
        OnnxOptions options = onnx_options(networks, meaning);
        return import_model(call, networks, &options, problem);
    }
    TRY(check_models(networks, count, query, &call->error));
    for (size_t n = 0; n < query->network_count; n++) {
        const DeclaredNetwork *owner = model_owner(query, &query->networks[n]);
        const milpc_network *model = find_model(networks, count, query, owner->name);
        if (!model)
            return FAIL(&call->error, "%s:%zu: network '%s' has no model; give --network %s=FILE",
                        query->source, owner->line, owner->name, owner->name);
        TRY(import_declared(call, model, &query->networks[n], meaning, problem));
    }
    return true;
}

static bool add_external_data(void *opened, const char *path, bool is_readable) {
    return !is_readable || add_source(opened, "external data", path, &(Error){""});
}

// One import serves both meanings, unless the model rounds while it computes its own constants.
bool import_graphs(ApiCall *call, const Models *models, Truncations *truncations,
                   milpc_problem *opened) {
    Graph *graph = &opened->problem.graph;
    OnnxMeaning meaning = {.truncations = *truncations,
                           .hear_of_file = add_external_data,
                           .listener = opened,
                           .rounds_casts = models->rounds_casts};
    if (!import_networks(call, models, &meaning, &opened->problem)) {
        *truncations = meaning.truncations;
        opened->refusal =
            meaning.refused ? arena_format(&graph->arena, "%s", call->error.message) : NULL;
        return false;
    }
    if (!models->real && meaning.matters) {
        Problem executed = {0};
        meaning.as_it_runs = true;
        if (!import_networks(call, models, &meaning, &executed))
            opened->execution_refusal = arena_format(&graph->arena, "%s", call->error.message);
        opened->executed = executed.graph;
    } else if (!models->real) {
        opened->executed = graph_borrow(graph);
    }
    return graph_keep_to_reals(graph, &call->error);
}
