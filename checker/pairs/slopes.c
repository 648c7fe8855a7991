#include "checker/pairs/slopes.h"

#include "checker/pairs/copy.h"
#include "checker/pairs/gradient.h"
#include "checker/pairs/rename.h"
#include "checker/pairs/signs.h"
#include "checker/pairs/tree_steps.h"
#include "checker/statement/spelling.h"
#include "frontend/region.h"
#include "frontend/scores.h"
#include "ir/link.h"

// An input that moves passes through all numbers on its way.
static bool relax_inputs(Graph *graph, const signed char *moves, Error *error) {
    for (Node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        if (node->kind != OP_INPUT || !node->whole)
            continue;
        bool *whole = COPY(&graph->arena, bool, node->whole, node->size);
        TRY(arena_ok(&graph->arena, error));
        for (Element i = 0; i < node->size; i++)
            whole[i] &= !moves[graph_input_number(graph, node->first + i)];
        node->whole = whole;
    }
    return true;
}

// Leaves the graph spelled out, unless it has trees.
static bool begin(const SlopeQuestion *question, Problem *problem, Error *error) {
    *problem = (Problem){0};
    Graph *graph = &problem->graph;
    const Box *box = question->box;
    const uint32_t *feeds = feeds_in_order(box->size, &graph->arena);
    FormulaList parts = {.arena = &graph->arena};
    Formula part;
    TRY(arena_ok(&graph->arena, error) &&
        graph_append_copy(graph, question->graph, feeds, NULL, error) &&
        relax_inputs(graph, question->moves, error) &&
        region_box(graph, &(Intervals){box->lower, box->upper, box->size}, &part, error));
    formulas_add(&parts, part);
    TRY(formula_tidy(question->region, &graph->arena, &part, error));
    for (const Formula *at = part.children; at < part.children + part.child_count; at++)
        if (!formula_mentions(at, question->moves))
            formulas_add(&parts, *at);
    problem->property = formulas_join(&parts, FORMULA_AND);
    return arena_ok(&graph->arena, error) &&
           (graph_has_trees(graph) ||
            (graph_keep_to_reals(graph, error) && links_expand(problem, error) &&
             spell_graph(problem, false, error)));
}

static bool conclude(Problem *problem, const FormulaList *cases, Error *error) {
    FormulaList parts = {.arena = &problem->graph.arena};
    formulas_add(&parts, problem->property);
    formulas_add(&parts, formulas_join(cases, FORMULA_OR));
    problem->property = formulas_join(&parts, FORMULA_AND);
    return arena_ok(parts.arena, error) && graph_check(&problem->graph, error);
}

// Adds the case that sign·element is above the limit.
static bool add_case(Graph *graph, Element element, double sign, Inexact limit, FormulaList *cases,
                     Error *error) {
    Term term = {ROLE_HIDDEN, (uint32_t)graph->variable_count[ROLE_HIDDEN], -sign};
    formulas_compare(cases, FORMULA_BELOW, &term, 1, limit.value);
    TRY(score_expose(graph, element, error) && arena_ok(&graph->arena, error));
    cases->parts[cases->count - 1].expression.constant_error = limit.error;
    return true;
}

static bool add_falling_steps(Graph *graph, const Graph *forward, const SlopeQuestion *question,
                              const Expression *sum, FormulaList *cases, bool *exists,
                              Error *error) {
    for (size_t i = 0; *exists && i < question->box->size; i++) {
        size_t before = graph->element_count;
        double rounding = 0;
        *exists = sum->count == 1;
        TRY(!*exists || !question->moves[i] ||
            graph_add_tree_steps(graph, forward, question->box, i,
                                 (Term){ROLE_OUTPUT, sum->terms->index,
                                        question->moves[i] * sum->terms->coefficient},
                                 &rounding, exists, error));
        TRY(graph->element_count == before ||
            add_case(graph, (Element)before, -1, (Inexact){question->limit, rounding}, cases,
                     error));
    }
    return true;
}

static bool add_falling_slopes(Graph *graph, const Graph *forward, const SlopeQuestion *question,
                               const Expression *sum, FormulaList *cases, bool *exists,
                               Error *error) {
    size_t inputs = question->box->size;
    signed char *moves = COPY(&graph->arena, signed char, question->moves, inputs);
    TRY(arena_ok(&graph->arena, error) && signs_settle(forward, sum, moves, error));
    const bool *moving = graph_mark_moving(forward, moves, &graph->arena);
    TRY(arena_ok(&graph->arena, error) &&
        graph_add_gradient(graph, forward, moving, moves, sum, exists, error));
    Element slope = (Element)graph->element_count;
    for (size_t i = inputs; *exists && i-- > 0;)
        TRY(!moves[i] ||
            add_case(graph, --slope, -moves[i], (Inexact){question->limit, 0}, cases, error));
    return true;
}

bool slopes_falling(const SlopeQuestion *question, const Expression *sums, size_t count,
                    Problem *problem, bool *exists, Error *error) {
    TRY(begin(question, problem, error));
    Graph *graph = &problem->graph;
    Graph forward = graph_borrow(graph);
    FormulaList cases = {.arena = &graph->arena};
    *exists = true;
    for (size_t k = 0; *exists && k < count; k++)
        TRY((graph_has_trees(&forward) ? add_falling_steps : add_falling_slopes)(
            graph, &forward, question, &sums[k], &cases, exists, error));
    return conclude(problem, &cases, error);
}

// The steepest slope in a norm is the dual norm of the gradient.
static bool add_steep_cases(Graph *graph, Element gradient, size_t count, Norm norm, double limit,
                            FormulaList *cases, Error *error) {
    if (norm == NORM_ONE || count == 1) {
        for (Element k = 0; k < 2 * count; k++)
            TRY(add_case(graph, gradient + k / 2, k % 2 ? -1 : 1, (Inexact){limit, 0}, cases,
                         error));
        return true;
    }
    double *slopes = NEW(&graph->arena, double, count);
    TRY(arena_ok(&graph->arena, error));
    Node sizes = {norm == NORM_TWO ? OP_CURVE : OP_ACTIVATION, "size", "slope",
                  .shape = shape_vector(count)};
    if (norm == NORM_TWO)
        sizes.curve = (Curve){gradient, .kind = CURVE_SQUARE};
    else
        sizes.activation = (Activation){gradient, ACTIVATION_LEAKY, .slopes = slopes};
    TRY(graph_add(graph, &sizes, error));
    SumList sums = {.graph = graph};
    for (Element k = 0; k < count; k++) {
        slopes[k] = -1;
        sums_term(&sums, sizes.first + k, 1);
    }
    Element total = sums_end(&sums, (Inexact){0});
    limit = norm == NORM_TWO ? nextafter(lesser(limit * limit, DBL_MAX), 0) : limit;
    return sums_add(&sums, &sizes, (Rounding){0}, error) &&
           add_case(graph, total, 1, (Inexact){limit, 0}, cases, error);
}

bool slopes_steeper(const SlopeQuestion *question, Norm norm, Problem *problem, bool *exists,
                    Error *error) {
    TRY(begin(question, problem, error));
    Graph *graph = &problem->graph;
    Graph forward = graph_borrow(graph);
    const bool *moving = graph_mark_moving(&forward, question->moves, &graph->arena);
    Element *gradients = NEW(&graph->arena, Element, forward.variable_count[ROLE_OUTPUT]);
    TRY(arena_ok(&graph->arena, error));
    size_t count = 0;
    for (size_t i = 0; i < question->box->size; i++)
        count += question->moves[i] != 0;
    *exists = true;
    size_t outputs = count ? forward.variable_count[ROLE_OUTPUT] : 0;
    for (uint32_t j = 0; j < outputs; j++) {
        Expression output = {&(Term){ROLE_OUTPUT, j, 1}, .count = 1};
        TRY(graph_add_gradient(graph, &forward, moving, question->moves, &output, exists, error));
        if (!*exists)
            return true;
        gradients[j] = (Element)(graph->element_count - count);
        TRY(graph_add_port(
            graph, (Port){ROLE_HIDDEN, "gradient", shape_vector(count), FLOAT_64, gradients[j]},
            error));
    }
    FormulaList cases = {.arena = &graph->arena};
    for (size_t j = 0; j < outputs; j++)
        TRY(add_steep_cases(graph, gradients[j], count, norm, question->limit, &cases, error));
    return conclude(problem, &cases, error);
}
