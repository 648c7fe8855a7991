#include "passes/bounds/intervals.h"

#include "ir/curves/curve.h"
#include "ir/units/unit.h"
#include "passes/bounds/quanta.h"
#include "passes/bounds/strict.h"
#include "passes/passes.h"
#include "support/tuning.h"

#include <math.h>

static void mark_dominated(const Node *node, Bounds *bounds) {
    const Max *max = &node->max;
    bool *dominated = bounds->dominated + max->first_candidate;
    for (size_t i = 0; i < node->size; i++) {
        uint32_t leader = max->starts[i];
        for (uint32_t k = leader; k < max->starts[i + 1]; k++)
            if (!dominated[k] && (dominated[leader] || bounds->lower[max->candidates[k]] >
                                                           bounds->lower[max->candidates[leader]]))
                leader = k;
        Element best = max->candidates[leader];
        for (uint32_t k = max->starts[i]; k < max->starts[i + 1]; k++)
            dominated[k] |=
                k != leader && (max->candidates[k] == best ||
                                bounds->upper[max->candidates[k]] <= bounds->lower[best]);
    }
}

static bool fits_type(const Node *input, const Bounds *bounds) {
    const FloatFormat *format = input->rounding.run.format;
    for (Element e = input->first; format && e < input->first + input->size; e++)
        TRY(greater(-bounds->lower[e], bounds->upper[e]) <= format->largest);
    return true;
}

static bool check_smooth_domain(const Node *node, const Bounds *bounds, Error *error) {
    CurveDomain domain = node_domain(node);
    for (size_t i = 0; domain != DOMAIN_ALL && !bounds->empty && i < node->size; i++) {
        Element x = node_argument(node, i);
        Range range = {bounds->lower[x], bounds->upper[x]};
        if (!domain_contains(domain, node->rounding.run.format, range))
            return FAIL(
                error,
                "as far as its bounds show, node '%.200s' (%.100s) may %s: its %s lies in [%g, %g]",
                node->name, node->origin,
                domain == DOMAIN_NOT_ZERO   ? "divide by zero"
                : domain == DOMAIN_POSITIVE ? "get a value that is not positive"
                                            : "get a negative value",
                node->kind == OP_PRODUCT ? "divisor" : "argument", range.lower, range.upper);
    }
    return true;
}

static bool check_domain(const Node *node, const Bounds *bounds, Error *error) {
    if (node_is_smooth(node))
        return check_smooth_domain(node, bounds, error);
    const Activation *unit = &node->activation;
    bool partial = node->kind == OP_ACTIVATION && unit_of(unit)->is_partial;
    for (Element i = 0; partial && !bounds->empty && i < node->size; i++) {
        Range range = {bounds->lower[unit->source + i], bounds->upper[unit->source + i]};
        if (range.lower < unit->low || range.upper > unit->high)
            return FAIL(error,
                        "node '%.200s' takes values from %g to %g, but as far as its bounds show "
                        "it may get %g; "
                        "narrow the region, or Clip the value first",
                        node->name, unit->low, unit->high,
                        range.lower < unit->low ? range.lower : range.upper);
    }
    return true;
}

bool intervals_refresh(const Graph *graph, Bounds *bounds, Error *error) {
    Arena arena = {0};
    Scratch scratch;
    bool ok = scratch_reserve(graph, &arena, &scratch, error);
    bounds->overflow = NULL;
    for (size_t n = 0; ok && n < graph->node_count; n++) {
        const Node *node = &graph->nodes[n];
        bounds->stopped_at = node;
        ok = check_domain(node, bounds, error);
        if (!ok)
            break;
        bool finite = node_enclose(node, &scratch, bounds->lower, bounds->upper) &&
                      (node->kind != OP_INPUT || fits_type(node, bounds));
        if (!finite && !bounds->overflow)
            bounds->overflow = node;
        if (node_is_linear(node) && (bounds->sharp || node->size <= SMALL_LAYER))
            strict_sharpen(node, &scratch.block, bounds);
        if (bounds->quanta)
            quanta_snap(node, &scratch.block, bounds);
        // Nothing is claimed of an empty region, whose stand-in may lie outside a domain.
        for (size_t e = node->first;
             bounds->empty && node_is_smooth(node) && e < node->first + node->size; e++)
            bounds->lower[e] = bounds->upper[e] = 0;
        if (!all_finite(bounds->lower + node->first, node->size) ||
            !all_finite(bounds->upper + node->first, node->size))
            ok = FAIL(error, "the bounds of node '%s' overflow: narrow the region", node->name);
        if (node->kind == OP_MAX)
            mark_dominated(node, bounds);
    }
    arena_free(&arena);
    return ok;
}

static bool has_strict_comparison(const Formula *formula) {
    bool strict = formula->kind == FORMULA_BELOW;
    for (size_t i = 0; i < formula->child_count && !strict; i++)
        strict = has_strict_comparison(&formula->children[i]);
    return strict;
}

bool intervals_over_box(const Problem *problem, const Box *box, Arena *arena, Bounds *bounds,
                        Error *error) {
    const Graph *graph = &problem->graph;
    bool discrete = graph_jumps(graph) || graph_has_whole_input(graph) || !graph_is_network(graph);
    bool is_part = bounds != &problem->bounds;
    bool sharp =
        is_part ? problem->bounds.sharp
                : discrete || has_strict_comparison(&problem->property) || graph_has_domains(graph);
    *bounds = (Bounds){NEW(arena, double, graph->element_count),
                       NEW(arena, double, graph->element_count),
                       NEW(arena, bool, graph->candidate_count),
                       discrete ? NEW(arena, double, graph->element_count) : NULL,
                       sharp,
                       .empty = box->empty};
    TRY(arena_ok(arena, error));
    // What has been proven of the whole region may be all that keeps a curve in its domain.
    const Bounds *whole = is_part && graph_find_smooth(graph) ? &problem->bounds : NULL;
    for (size_t e = 0; e < graph->element_count; e++) {
        bounds->lower[e] = whole ? whole->lower[e] : -INFINITY;
        bounds->upper[e] = whole ? whole->upper[e] : INFINITY;
    }
    for (size_t i = 0; i < box->size; i++) {
        Element input = graph->variables[ROLE_INPUT][i];
        Range range = box->empty ? (Range){0, 0} : box_as_run(graph, box, i);
        bounds->lower[input] = range.lower;
        bounds->upper[input] = range.upper;
        if (!box->empty && graph_is_whole(graph, input)) {
            bounds->lower[input] = ceil(box->lower[i]);
            bounds->upper[input] = greater(floor(box->upper[i]), bounds->lower[input]);
            bounds->empty |= bounds->lower[input] > box->upper[i];
        }
    }
    return intervals_refresh(graph, bounds, error);
}

bool intervals_extend(Graph *graph, const Graph *part, Bounds *bounds, Error *error) {
    double *lower = NEW(&graph->arena, double, graph->element_count);
    double *upper = NEW(&graph->arena, double, graph->element_count);
    bounds->quanta = bounds->quanta ? NEW(&graph->arena, double, graph->element_count) : NULL;
    TRY(arena_ok(&graph->arena, error));
    for (size_t e = 0; e < graph->element_count; e++) {
        lower[e] = e < part->element_count ? bounds->lower[e] : -INFINITY;
        upper[e] = e < part->element_count ? bounds->upper[e] : INFINITY;
    }
    bounds->lower = lower;
    bounds->upper = upper;
    return intervals_refresh(graph, bounds, error);
}

static bool check_whole_inputs(const Graph *graph, const Box *box, Error *error) {
    for (size_t i = 0; i < box->size && !box->empty; i++) {
        Element input = graph->variables[ROLE_INPUT][i];
        if (graph_is_whole(graph, input) && greater(-box->lower[i], box->upper[i]) > LARGEST_WHOLE)
            return FAIL(error, "the integer X_%zu passes the limit of ±%d", i, LARGEST_WHOLE);
    }
    return true;
}

bool pass_intervals(Problem *problem, const Job *job, Error *error) {
    (void)job;
    Arena *arena = &problem->graph.arena;
    size_t inputs = problem->graph.variable_count[ROLE_INPUT];
    Box box;
    TRY(box_of_formula(&box, &problem->property, inputs, arena, error));
    for (size_t i = 0; i < inputs && !box.empty; i++)
        if (!isfinite(box.lower[i]) || !isfinite(box.upper[i]))
            return FAIL(error,
                        "input X_%zu has no %s bound; an exact MILP needs both, in every branch "
                        "of the property",
                        i, isfinite(box.lower[i]) ? "upper" : "lower");
    return check_whole_inputs(&problem->graph, &box, error) &&
           intervals_over_box(problem, &box, arena, &problem->bounds, error);
}
