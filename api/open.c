// From files and numbers to an open problem.
#include "api/enumeration.h"
#include "api/networks.h"
#include "api/problem.h"
#include "frontend/ball.h"
#include "frontend/discrete.h"
#include "frontend/region.h"

#include <string.h>

static const milpc_role PUBLIC_ROLES[] = {
    [ROLE_INPUT] = MILPC_INPUT, [ROLE_OUTPUT] = MILPC_OUTPUT, [ROLE_HIDDEN] = MILPC_HIDDEN};

static bool is_vnnlib(const milpc_region *region) {
    return region->vnnlib_path || region->vnnlib_text;
}

static bool check_region(const milpc_region *region, Error *error) {
    bool has_numbers = region->box.count || region->center.values;
    if (!!region->vnnlib_path + !!region->vnnlib_text + has_numbers > 1)
        return FAIL(error, "a region is one of: a VNN-LIB file, VNN-LIB text, a box or a ball");
    if (region->labelling == MILPC_LABEL_PREDICTED && !region->center.values)
        return FAIL(error, "a predicted label needs a centre");
    if ((unsigned)region->norm > MILPC_NORM_2 || (region->norm && !region->center.values))
        return FAIL(error, "a norm is inf, 1 or 2, and goes with a centre");
    return true;
}

static bool read_query(const milpc_region *region, Arena *arena, Query *query, Error *error) {
    if (region->vnnlib_path)
        return vnnlib_read(region->vnnlib_path, region->real, arena, query, error);
    return !region->vnnlib_text || vnnlib_parse(region->vnnlib_text, strlen(region->vnnlib_text),
                                                "property", region->real, arena, query, error);
}

static bool set_ball(milpc_problem *opened, const milpc_region *region, const Intervals *clip,
                     Error *error) {
    Graph *graph = &opened->problem.graph;
    const milpc_vector *center = &region->center;
    if (!check_inputs(graph, center, error)) {
        error_prefix(error, "the centre: ");
        return false;
    }
    Error outside;
    if (!region_check_center(graph, center->values, clip, &outside))
        opened->center_refusal = arena_format(&graph->arena, "%s", outside.message);
    opened->center = COPY(&graph->arena, double, center->values, center->count);
    return arena_ok(&graph->arena, error) &&
           region_ball(graph, center->values, region->eps, clip, &opened->problem.property, error);
}

static bool set_property(milpc_problem *opened, const milpc_region *region, const Query *query,
                         Error *error) {
    Problem *problem = &opened->problem;
    Intervals box = {region->box.lower, region->box.upper, region->box.count};
    opened->has_region = is_vnnlib(region) || region->center.values || box.count;
    if (is_vnnlib(region))
        return vnnlib_bind(query, &problem->graph, &problem->property, error);
    if (region->center.values)
        return set_ball(opened, region, box.count ? &box : NULL, error);
    problem->property = (Formula){.kind = FORMULA_AND};
    return !box.count || region_box(&problem->graph, &box, &problem->property, error);
}

static bool set_integers(milpc_problem *opened, const milpc_region *region, Error *error) {
    Problem *problem = &opened->problem;
    TRY(mark_integers(opened, region->integers, error));
    for (size_t g = 0; g < region->one_hot_count; g++) {
        milpc_indices group = region->one_hot[g];
        TRY(mark_integers(opened, group, error) &&
            discrete_add_one_hot(&problem->graph, group.values, group.count, &problem->property,
                                 error));
    }
    return !graph_has_whole_input(&problem->graph) ||
           discrete_close(&problem->graph, &problem->property, error);
}

static bool predict_label(milpc_problem *opened, size_t *label, Error *error) {
    Graph *graph = &opened->problem.graph;
    milpc_vector y;
    TRY(evaluate_outputs(graph, opened->center, &graph->arena, &y, error));
    *label = 0;
    size_t first = region_first_score(graph);
    for (size_t j = 1; first + j < y.count; j++)
        if (y.values[first + j] > y.values[first + *label])
            *label = j;
    return true;
}

static bool set_label(milpc_problem *opened, const milpc_region *region, Error *error) {
    opened->signature.label = -1;
    if (region->labelling == MILPC_LABEL_NONE)
        return true;
    size_t label = region->label;
    if (region->labelling == MILPC_LABEL_PREDICTED)
        TRY(predict_label(opened, &label, error));
    opened->signature.label = (int64_t)label;
    return region_add_label(&opened->problem.graph, label, &opened->problem.property, error);
}

static size_t list_ports(const Graph *graph, milpc_tensor *tensors) {
    size_t taken[ROLE_COUNT] = {0};
    for (size_t p = 0; p < graph->port_count; p++) {
        const Port *port = &graph->ports[p];
        tensors[p] = (milpc_tensor){port->name,
                                    float_type_name(port->type),
                                    PUBLIC_ROLES[port->role],
                                    public_shape(&port->shape),
                                    taken[port->role],
                                    shape_size(&port->shape)};
        taken[port->role] += tensors[p].size;
    }
    return graph->port_count;
}

static size_t list_declared(const Query *query, milpc_tensor *tensors) {
    size_t count = 0;
    for (size_t n = 0; n < query->network_count; n++)
        for (size_t t = 0; t < query->networks[n].tensor_count; t++) {
            const DeclaredTensor *tensor = &query->networks[n].tensors[t];
            tensors[count++] = (milpc_tensor){tensor->name,
                                              tensor->type,
                                              PUBLIC_ROLES[tensor->role],
                                              public_shape(&tensor->shape),
                                              tensor->first,
                                              shape_size(&tensor->shape)};
        }
    return count;
}

static bool set_signature(milpc_problem *opened, const Query *query, Error *error) {
    Graph *graph = &opened->problem.graph;
    size_t room = graph->port_count;
    for (size_t n = 0; n < query->network_count; n++)
        room += query->networks[n].tensor_count;
    milpc_tensor *tensors = NEW(&graph->arena, milpc_tensor, room);
    TRY(arena_ok(&graph->arena, error));
    milpc_signature *signature = &opened->signature;
    signature->input_count = graph->variable_count[ROLE_INPUT];
    signature->output_count = graph->variable_count[ROLE_OUTPUT];
    signature->hidden_count = graph->variable_count[ROLE_HIDDEN];
    signature->declared = query->network_count > 0;
    signature->tensors = tensors;
    signature->tensor_count =
        signature->declared ? list_declared(query, tensors) : list_ports(graph, tensors);
    return true;
}

_Static_assert((int)MILPC_NORM_2 == (int)NORM_TWO, "norms have one numbering");

static bool set_norm(milpc_problem *opened, const milpc_region *region, Error *error) {
    Ball ball = {opened->center, (Norm)region->norm, .radius = region->eps};
    return region->norm == MILPC_NORM_INF || region->eps == 0 ||
           ball_confine(&opened->problem, &opened->executed, &ball, error);
}

static void note_networks(milpc_problem *opened, const Query *query) {
    for (size_t t = 0; query->network_count > 1 && t < query->networks->tensor_count; t++)
        if (query->networks->tensors[t].role == ROLE_OUTPUT)
            opened->first_outputs += shape_size(&query->networks->tensors[t].shape);
    opened->has_two_copies =
        query->network_count == 2 && query->networks[1].relation == RELATION_EQUAL;
}

static bool set_region(milpc_problem *opened, const milpc_region *region, const Query *query,
                       Error *error) {
    note_networks(opened, query);
    return set_property(opened, region, query, error) && set_integers(opened, region, error) &&
           set_label(opened, region, error) && set_signature(opened, query, error) &&
           attach_products(opened, query, error) && set_norm(opened, region, error);
}

// The query is the first model's alone.
static bool open_other(ApiCall *call, const milpc_network *network, milpc_problem *opened) {
    milpc_problem *other = opened->other = NEW(&opened->problem.graph.arena, milpc_problem, 1);
    Models models = {network, 1, &(Query){0}, opened->real, .rounds_casts = true};
    TRY(arena_ok(&opened->problem.graph.arena, &call->error) &&
        import_graphs(call, &models, &(Truncations){0}, other));
    for (size_t k = 0; k < other->source_count; k++)
        TRY(add_source(opened, other->sources[k].role, other->sources[k].path, &call->error));
    return true;
}

static bool open_problem(ApiCall *call, const milpc_network *networks, size_t count,
                         const milpc_region *region) {
    Error *error = &call->error;
    if (region->compares && count != 2)
        return FAIL(error, "a comparison takes two models");
    TRY(check_region(region, error));
    milpc_problem *opened = call_result(call, sizeof *opened, problem_release);
    TRY(opened);
    Arena *arena = &opened->problem.graph.arena;
    Query query = {0};
    TRY(read_query(region, arena, &query, error));
    Models models = {networks,
                     count - region->compares,
                     &query,
                     region->real || query.over_reals,
                     region->shared_inputs,
                     &region->feed,
                     region->compares};
    Truncations truncations = {0};
    opened->real = models.real;
    for (size_t i = 0; networks && i < count; i++)
        TRY(!networks[i].path || add_source(opened, "model", networks[i].path, error));
    TRY(!region->vnnlib_path || add_source(opened, "property", region->vnnlib_path, error));
    if (networks && networks->path)
        opened->title = arena_format(arena, "%s", networks->path);
    if (region->vnnlib_path)
        opened->query_path = arena_format(arena, "%s", region->vnnlib_path);
    if (import_graphs(call, &models, &truncations, opened))
        return set_region(opened, region, &query, error) &&
               (!region->compares || open_other(call, networks + 1, opened));
    if (region->admit_refused && opened->refusal)
        return set_signature(opened, &(Query){0}, error);
    TRY(truncations.count && count == 1 && !region->shared_inputs && !region->norm &&
        query.network_count <= 1 && region->labelling != MILPC_LABEL_PREDICTED);
    Error refusal = *error;
    if (set_region(opened, region, &query, error) &&
        enumeration_open(call, &models, &truncations, &refusal, opened))
        return true;
    *error = refusal;
    return false;
}

bool problem_around(const milpc_problem *model, const milpc_region *region, milpc_problem *opened,
                    Error *error) {
    *opened = problem_borrow(model);
    if (model->refusal || model->has_region || is_vnnlib(region))
        return FAIL(error, "%s",
                    model->refusal ? model->refusal : "the model must be opened without a region");
    return check_region(region, error) && set_region(opened, region, &(Query){0}, error);
}

milpc_status milpc_open(const milpc_network *networks, size_t network_count,
                        const milpc_region *region, milpc_problem **problem, milpc_error *error) {
    ApiCall call;
    bool ok = call_begin(&call, NULL, error) &&
              open_problem(&call, networks, network_count, region ? region : &(milpc_region){0});
    return call_end(&call, ok, problem);
}
