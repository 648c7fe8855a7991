#include "api/problem.h"

#include "frontend/discrete.h"
#include "frontend/vector.h"
#include "ir/kernels/lanes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

_Static_assert((int)MILPC_MAX_RANK == (int)MAX_RANK, "shapes are copied whole");

milpc_shape public_shape(const Shape *shape) {
    milpc_shape copy = {.rank = shape->rank};
    memcpy(copy.dims, shape->dims, sizeof copy.dims);
    return copy;
}

milpc_outcome public_outcome(Outcome outcome) {
    static const milpc_outcome OUTCOMES[] = {[OUTCOME_UNKNOWN] = MILPC_UNKNOWN,
                                             [OUTCOME_TIMED_OUT] = MILPC_TIMED_OUT,
                                             [OUTCOME_INFEASIBLE] = MILPC_INFEASIBLE,
                                             [OUTCOME_SOLVED] = MILPC_SOLVED};
    return OUTCOMES[outcome];
}

void problem_release(void *opened) {
    if (((milpc_problem *)opened)->other)
        problem_release(((milpc_problem *)opened)->other);
    graph_free(&((milpc_problem *)opened)->problem.graph);
    graph_free(&((milpc_problem *)opened)->executed);
}

milpc_problem problem_borrow(const milpc_problem *opened) {
    milpc_problem copy = *opened;
    copy.problem.graph = graph_borrow(&opened->problem.graph);
    copy.executed = graph_borrow(&opened->executed);
    copy.other = NULL;
    copy.source_capacity = copy.source_count;
    return copy;
}

bool add_source(milpc_problem *opened, const char *role, const char *path, Error *error) {
    Arena *arena = &opened->problem.graph.arena;
    for (size_t k = 0; k < opened->source_count; k++)
        if (strcmp(opened->sources[k].path, path) == 0)
            return true;
    if (GROW(arena, opened->sources, opened->source_capacity, opened->source_count + 1))
        opened->sources[opened->source_count++] =
            (milpc_source){role, arena_format(arena, "%s", path), NULL};
    return arena_ok(arena, error);
}

bool mark_integers(milpc_problem *opened, milpc_indices inputs, Error *error) {
    return discrete_mark(&opened->problem.graph, inputs.values, inputs.count, error) &&
           (!opened->executed.node_count ||
            discrete_mark(&opened->executed, inputs.values, inputs.count, error));
}

bool attach_products(milpc_problem *opened, const Query *query, Error *error) {
    return products_attach(&query->products, &opened->problem.graph, error) &&
           (!opened->executed.node_count ||
            products_attach(&query->products, &opened->executed, error));
}

bool check_inputs(const Graph *graph, const milpc_vector *x, Error *error) {
    Vector vector = {(double *)x->values, x->count, .shape = shape_vector(x->count)};
    if (x->shape.rank > 0 && x->shape.rank <= MAX_RANK) {
        vector.shape.rank = x->shape.rank;
        memcpy(vector.shape.dims, x->shape.dims, sizeof vector.shape.dims);
    }
    TRY(vector_fits_inputs(&vector, graph, error));
    for (size_t i = 0; i < x->count; i++)
        if (!isfinite(x->values[i]))
            return FAIL(error, "the value for X_%zu is %g, not a finite number", i, x->values[i]);
    return true;
}

bool read_feed(const milpc_feed *feed, const Graph *fed, Affine *rows, Error *error) {
    *rows = (Affine){feed->starts, feed->sources, feed->weights, feed->biases};
    if (feed->count != fed->variable_count[ROLE_INPUT])
        return FAIL(error, "the feed has %zu rows, for %zu inputs", feed->count,
                    fed->variable_count[ROLE_INPUT]);
    for (size_t i = 0; i < feed->count; i++)
        if (feed->starts[i] > feed->starts[i + 1] || !isfinite(feed->biases[i]) ||
            !all_finite(feed->weights + feed->starts[i], feed->starts[i + 1] - feed->starts[i]))
            return FAIL(error, "row %zu of the feed is out of order, or not finite", i);
    return true;
}

milpc_vector gather_role(const Graph *graph, Role role, const double *values, Arena *arena) {
    size_t count = graph->variable_count[role];
    double *gathered = NEW(arena, double, count);
    for (size_t i = 0; gathered && i < count; i++)
        gathered[i] = values[graph->variables[role][i]];
    return (milpc_vector){.values = gathered, .count = count};
}

bool evaluate_outputs(const Graph *graph, const double *x, Arena *arena, milpc_vector *y,
                      Error *error) {
    double *values = calloc(graph->element_count + 1, sizeof *values);
    bool ok = values ? graph_evaluate(graph, x, values, error) : FAIL_MEMORY(error);
    for (const Node *node = graph->nodes; ok && node < graph->nodes + graph->node_count; node++)
        if (node->kind == OP_ENSEMBLE && node->ensemble.trees->can_fail &&
            isnan(values[node->first]))
            ok = FAIL(error, "node '%.200s' (%.100s) knows no such category", node->name,
                      node->origin);
    if (ok)
        *y = gather_role(graph, ROLE_OUTPUT, values, arena);
    free(values);
    return ok && arena_ok(arena, error);
}

const milpc_signature *milpc_describe(const milpc_problem *problem) {
    return &problem->signature;
}
