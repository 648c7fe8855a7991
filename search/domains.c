#include "search/domains.h"

#include "frontend/scores.h"
#include "ir/curves/curve.h"
#include "ir/operator.h"
#include "passes/bounds/intervals.h"
#include "passes/passes.h"
#include "search/search.h"
#include "search/tighten/tighten.h"
#include "support/tuning.h"

#include <stdlib.h>

// What a formula says of the inputs alone, since the outputs may have no value.
static bool keep_input_constraints(const Formula *formula, Formula *kept, Arena *arena) {
    *kept = *formula;
    if (formula_is_comparison(formula)) {
        *kept = formula_compares_inputs(formula) ? *formula : (Formula){.kind = FORMULA_AND};
        return true;
    }
    Formula *children = NEW(arena, Formula, formula->child_count);
    TRY(children);
    kept->children = children;
    kept->child_count = 0;
    for (size_t i = 0; i < formula->child_count; i++) {
        Formula *child = &children[kept->child_count];
        TRY(keep_input_constraints(&formula->children[i], child, arena));
        bool trivial = child->kind == FORMULA_AND && !child->child_count;
        if (trivial && formula->kind == FORMULA_OR) {
            *kept = *child;
            break;
        }
        kept->child_count += !trivial;
    }
    return true;
}

// The problem up to a node, with that node's operands as its last hidden variables. It keeps the
// elements' numbers, and has bounds of its own. Free its graph, even after a failure.
static bool open_prefix(const Problem *problem, const Node *node, Problem *prefix, Error *error) {
    const Graph *graph = &problem->graph;
    *prefix = (Problem){
        .graph = graph_borrow(graph), .bounds = problem->bounds, .prover = problem->prover};
    Arena *arena = &prefix->graph.arena;
    Bounds *bounds = &prefix->bounds;
    bool *cut = tail_mark(graph, arena);
    bounds->lower = COPY(arena, double, bounds->lower, graph->element_count);
    bounds->upper = COPY(arena, double, bounds->upper, graph->element_count);
    bounds->dominated = COPY(arena, bool, bounds->dominated, graph->candidate_count);
    bounds->quanta =
        bounds->quanta ? COPY(arena, double, bounds->quanta, graph->element_count) : NULL;
    TRY(arena_ok(arena, error));
    for (const Node *at = graph->nodes; at < graph->nodes + graph->node_count; at++)
        for (Element e = at->first; at->kind != OP_INPUT && e < at->first + at->size; e++)
            if ((cut[e] |= at >= node))
                bounds->lower[e] = bounds->upper[e] = 0;
    Reads reads = node_operator(node)->reads(node);
    for (size_t k = 0; k < reads.count; k++)
        TRY(!cut[reads_at(reads, k)] && score_expose(&prefix->graph, reads_at(reads, k), error));
    return tail_cut(&prefix->graph, cut, error) &&
           (keep_input_constraints(&problem->property, &prefix->property, arena) ||
            FAIL_MEMORY(error));
}

// Seeks a positive limit that side·x stays above, each time below the last point that was found.
static bool prove_sign(Problem *prefix, Element x, double side, const Job *job, Error *error) {
    Bounds *bounds = &prefix->bounds;
    Problem query = *prefix;
    query.graph = graph_borrow(&prefix->graph);
    Term term = {ROLE_HIDDEN, (uint32_t)query.graph.variable_count[ROLE_HIDDEN], side};
    Formula parts[] = {prefix->property, {FORMULA_AT_MOST, .expression = {&term, .count = 1}}};
    query.property = (Formula){FORMULA_AND, .children = parts, .child_count = 2};
    bool ok = score_expose(&query.graph, x, error);
    double least = side > 0 ? bounds->upper[x] : -bounds->lower[x];
    for (int tries = 0; ok && least > 0 && tries < DOMAIN_TRIES && !job_expired(job); tries++) {
        double limit = least * DOMAIN_LIMIT_SHARE;
        parts[1].expression.constant = -limit;
        Answer answer;
        ok = search_solve(&query, &(SearchSettings){.attack = true}, job, &answer, error);
        least = ok && answer.values ? side * answer.values[x] : limit;
        free(answer.values);
        if (ok && answer.outcome == OUTCOME_INFEASIBLE) {
            Range known =
                range_narrow((Range){bounds->lower[x], bounds->upper[x]},
                             side > 0 ? (Range){limit, INFINITY} : (Range){-INFINITY, -limit});
            bounds->lower[x] = known.lower;
            bounds->upper[x] = known.upper;
            break;
        }
    }
    graph_free(&query.graph);
    return ok;
}

static bool is_inside(const Node *node, const Bounds *bounds, Element x) {
    return domain_contains(node_domain(node), node->rounding.run.format,
                           (Range){bounds->lower[x], bounds->upper[x]});
}

// Stops at the first argument that stays in doubt.
static bool tighten_prefix(Problem *prefix, const Node *node, const Job *job, Error *error) {
    TRY(tighten_bounds(prefix, LEVEL_CROWN, job, error));
    for (size_t i = 0; node_domain(node) != DOMAIN_ALL && i < node->size; i++) {
        Element x = node_argument(node, i);
        // A proof may assume no case yet, so its search is that of the ladder.
        if (prefix->prover && !is_inside(node, &prefix->bounds, x))
            return tighten_bounds(prefix, LEVEL_MILP, job, error);
        TRY(is_inside(node, &prefix->bounds, x) || prove_sign(prefix, x, 1, job, error));
        TRY(is_inside(node, &prefix->bounds, x) || node_domain(node) != DOMAIN_NOT_ZERO ||
            prove_sign(prefix, x, -1, job, error));
        if (!is_inside(node, &prefix->bounds, x))
            break;
    }
    return true;
}

static bool tighten_before(Problem *problem, const Node *node, const Job *job, Error *error) {
    const Graph *graph = &problem->graph;
    Bounds *bounds = &problem->bounds;
    Problem prefix;
    bool ok =
        open_prefix(problem, node, &prefix, error) && tighten_prefix(&prefix, node, job, error);
    const bool *in_tail = tail_mark(graph, &prefix.graph.arena);
    for (Element e = 0; ok && in_tail && e < node->first + node->size; e++)
        if (!in_tail[e]) {
            bounds->lower[e] = e < node->first ? prefix.bounds.lower[e] : -INFINITY;
            bounds->upper[e] = e < node->first ? prefix.bounds.upper[e] : INFINITY;
        }
    graph_free(&prefix.graph);
    return ok;
}

bool bound_within_domains(Problem *problem, const Job *job, Error *error) {
    problem->bounds.stopped_at = NULL;
    if (pass_intervals(problem, job, error))
        return true;
    Job slice = job_slice(job, isfinite(job->deadline) ? (job->deadline - clock_now()) / 2
                                                       : DOMAIN_SECONDS);
    slice.report = NULL;
    for (const Node *tried = NULL;
         problem->bounds.stopped_at != tried && graph_find_smooth(&problem->graph);) {
        tried = problem->bounds.stopped_at;
        TRY(tighten_before(problem, tried, &slice, error));
        if (intervals_refresh(&problem->graph, &problem->bounds, error))
            return true;
    }
    const Node *node = problem->bounds.stopped_at;
    if (node && node_domain(node) != DOMAIN_ALL)
        error_append(
            error, "; narrow the region%s%s", job_expired(&slice) ? ", or give more time" : "",
            node->rounding.run.format ? ", or ask about the real numbers alone with --real" : "");
    return false;
}
