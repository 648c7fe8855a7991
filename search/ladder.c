#include "search/ladder.h"

#include "frontend/scores.h"
#include "ir/operator.h"
#include "passes/bounds/intervals.h"
#include "search/ensemble/ensemble.h"
#include "support/tuning.h"

static bool tighten_trees(Problem *problem, BoundsLevel level, const Job *job, Error *error) {
    const Graph *graph = &problem->graph;
    double nodes = 0;
    for (const Node *node = graph->nodes; node < graph->nodes + graph->node_count; node++)
        if (node_has_trees(node))
            nodes +=
                2 * (double)node->size * node->ensemble.trees->roots[node->ensemble.trees->count];
    if (level == LEVEL_AUTO && nodes > USUAL_TREE_WORK)
        return true;
    return ensemble_tighten(problem, level == LEVEL_MILP ? GREATEST_TREE_BUDGET : USUAL_TREE_BUDGET,
                            job, error);
}

// `body` has the problem's elements, of which those in the tail are 0.
static bool tighten_body(Problem *problem, Problem *body, BoundsLevel level, const Job *job,
                         Error *error) {
    const Graph *graph = &problem->graph;
    Arena *arena = &body->graph.arena;
    const bool *in_tail = tail_mark(graph, arena);
    Bounds *bounds = &body->bounds;
    bounds->lower = COPY(arena, double, bounds->lower, graph->element_count);
    bounds->upper = COPY(arena, double, bounds->upper, graph->element_count);
    TRY(arena_ok(arena, error) && tail_cut(&body->graph, in_tail, error));
    for (const Node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        Reads reads = node_operator(node)->reads(node);
        for (size_t k = 0; in_tail[node->first] && k < reads.count; k++)
            TRY(in_tail[reads_at(reads, k)] ||
                score_expose(&body->graph, reads_at(reads, k), error));
        for (Element e = node->first; e < node->first + node->size && in_tail[e]; e++)
            bounds->lower[e] = bounds->upper[e] = 0;
    }
    TRY(tighten_bounds(body, level, job, error));
    for (size_t e = 0; e < graph->element_count; e++)
        if (!in_tail[e]) {
            problem->bounds.lower[e] = bounds->lower[e];
            problem->bounds.upper[e] = bounds->upper[e];
        }
    return intervals_refresh(graph, &problem->bounds, error);
}

bool tighten_any_graph(Problem *problem, BoundsLevel level, const Job *job, Error *error) {
    bool trees = ensemble_search_suits(&problem->graph);
    if (!trees && graph_has_circuit(&problem->graph))
        return tighten_bounds(problem, level, job, error);
    if (level == LEVEL_IBP || job_expired(job))
        return true;
    if (trees)
        return tighten_trees(problem, level, job, error);
    Problem body = *problem;
    body.graph = graph_borrow(&problem->graph);
    bool ok = tighten_body(problem, &body, level, job, error);
    graph_free(&body.graph);
    return ok;
}
