#include "search/context.h"

#include "ir/feed.h"
#include "passes/bounds/intervals.h"
#include "passes/passes.h"
#include "search/ensemble/ensemble.h"

static bool narrow_by(Problem *problem, Problem *joined, const Affine *feed, BoundsLevel level,
                      const Job *job, Error *error) {
    const Graph *graph = &problem->graph;
    Element *map = NEW(&joined->graph.arena, Element, graph->element_count + 1);
    TRY(arena_ok(&joined->graph.arena, error) &&
        graph_append_fed(&joined->graph, graph, feed, map, error));
    // Trees gain nothing by it. Nor do intervals, so a domain that they leave is no fault here.
    if (ensemble_search_suits(&joined->graph) || !graph_has_circuit(&joined->graph) ||
        !pass_intervals(joined, job, &(Error){""}) || joined->bounds.empty)
        return true;
    TRY(tighten_bounds(joined, level, job, error));
    Bounds *bounds = &problem->bounds;
    for (const Node *node = graph->nodes; node < graph->nodes + graph->node_count; node++)
        for (Element e = node->first; node->kind != OP_INPUT && e < node->first + node->size; e++) {
            Range range =
                range_narrow((Range){bounds->lower[e], bounds->upper[e]},
                             (Range){joined->bounds.lower[map[e]], joined->bounds.upper[map[e]]});
            bounds->lower[e] = range.lower;
            bounds->upper[e] = range.upper;
        }
    return intervals_refresh(graph, bounds, error);
}

bool tighten_in_context(Problem *problem, const Problem *context, const Affine *feed,
                        BoundsLevel level, const Job *job, Error *error) {
    Problem joined = {graph_borrow(&context->graph), .property = context->property};
    bool ok = narrow_by(problem, &joined, feed, level, job, error);
    graph_free(&joined.graph);
    return ok;
}
