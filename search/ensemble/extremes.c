// The least and the greatest value of each ensemble's outputs over the region's box.
#include "passes/bounds/intervals.h"
#include "search/ensemble/additive.h"
#include "search/ensemble/descent.h"
#include "search/ensemble/ensemble.h"

typedef struct {
    double floor, tolerance;
} RisingFloor;

static bool raise_floor(void *listener, const uint32_t *cells, const double *values) {
    (void)cells;
    RisingFloor *line = listener;
    line->floor = greater(round_up(values[0] + 2 * line->tolerance), line->floor);
    return true;
}

// Lowers `greatest`, a bound on sign times an element of an ensemble.
static bool bound_above(const Space *space, Element element, double sign, size_t budget,
                        const Job *job, double *greatest, Error *error) {
    Arena arena = {0};
    TreeField field = {0};
    AdditiveRow row;
    bool ok = additive_element(space, element, sign, &arena, &row, error) &&
              tree_field_build(space, &row, 1, &field, error);
    RisingFloor line = {-2 * row.size, tree_field_tolerance(&field, row.size)};
    Descent descent = {&line.floor, &line.tolerance, raise_floor, &line, .budget = budget};
    if (ok)
        field.multipliers[0] = 1;
    ok = ok && descend(&descent, &field, job, error);
    Inexact bound =
        inexact_add((Inexact){greater(descent.bound, line.floor), line.tolerance}, row.constant);
    *greatest = ok ? lesser(round_up(bound.value + bound.error), *greatest) : *greatest;
    arena_free(&field.arena);
    arena_free(&arena);
    return ok;
}

// The space keeps its own copy of the bounds.
static bool tighten_outputs(Problem *problem, Space *space, size_t budget, const Job *job,
                            Error *error) {
    const Graph *graph = &problem->graph;
    Bounds *bounds = &problem->bounds;
    for (const Node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        if (!node_has_trees(node))
            continue;
        for (Element e = node->first; e < node->first + node->size && !job_expired(job); e++) {
            double depth = -bounds->lower[e];
            double height = bounds->upper[e];
            TRY(bound_above(space, e, -1, budget, job, &depth, error) &&
                bound_above(space, e, 1, budget, job, &height, error));
            if (-depth <= height) { // or else the model fails on the whole box
                bounds->lower[e] = -depth;
                bounds->upper[e] = height;
            }
        }
    }
    return intervals_refresh(graph, bounds, error);
}

bool ensemble_tighten(Problem *problem, size_t budget, const Job *job, Error *error) {
    const Graph *graph = &problem->graph;
    Arena arena = {0};
    Space space = {graph, .bounds = problem->bounds};
    space.bounds.lower = COPY(&arena, double, problem->bounds.lower, graph->element_count);
    space.bounds.upper = COPY(&arena, double, problem->bounds.upper, graph->element_count);
    Box all;
    bool ok = box_unbounded(&all, graph->variable_count[ROLE_INPUT], &arena, error);
    if (ok && !problem->bounds.empty && space_build(&space, &all, &arena, error) && !space.stacked)
        ok = tighten_outputs(problem, &space, budget, job, error);
    arena_free(&arena);
    return ok;
}
