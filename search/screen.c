#include "search/screen.h"

#include "ir/curves/curve.h"
#include "ir/operator.h"
#include "ir/units/unit.h"
#include "passes/bounds/zonotope.h"
#include "search/sign_attack.h"
#include "support/tuning.h"

bool screen_pays(const Graph *graph) {
    return (graph_products(graph) >= LARGE_NETWORK || sign_attack_suits(graph)) &&
           !graph_find(graph, OP_ENSEMBLE);
}

// Only intervals check that its operand stays where it has a value.
static bool has_partial_unit(const Graph *graph) {
    for (const Node *node = graph->nodes; node < graph->nodes + graph->node_count; node++)
        if (node->kind == OP_ACTIVATION && unit_of(&node->activation)->is_partial)
            return true;
    return graph_has_domains(graph);
}

// A runtime's rounding would swamp its remainders, so it is for the reals alone.
static bool bound_forwards(const Problem *problem, const Box *box, const Job *job, Answer *answer,
                           Error *error) {
    size_t varying = 0;
    for (size_t i = 0; i < box->size; i++)
        varying += box->lower[i] < box->upper[i];
    if (varying > MOST_ZONOTOPE_INPUTS || graph_products(&problem->graph) < VERY_LARGE_NETWORK ||
        graph_covers_execution(&problem->graph) || graph_jumps(&problem->graph) ||
        has_partial_unit(&problem->graph) || graph_find(&problem->graph, OP_PRODUCT))
        return true;
    double generators = lesser(ZONOTOPE_WORK / graph_products(&problem->graph), MOST_GENERATORS);
    double margin = 0;
    TRY(zonotope_margin(problem, box, (ZonotopeLimits){(size_t)generators, ZONOTOPE_BYTES}, job,
                        &margin, error));
    if (margin > 0) {
        answer->outcome = OUTCOME_INFEASIBLE;
        answer->method = "zonotope";
    }
    return true;
}

static bool is_finite(const Box *box) {
    return !box->empty && all_finite(box->lower, box->size) && all_finite(box->upper, box->size);
}

static bool screen(const Problem *problem, const SearchSettings *settings, const Job *job,
                   Answer *answer, Arena *arena, Error *error) {
    size_t inputs = problem->graph.variable_count[ROLE_INPUT];
    Box box;
    Box inner;
    TRY(box_of_formula(&box, &problem->property, inputs, arena, error) &&
        box_inside_formula(&inner, &problem->property, inputs, arena, error));
    if (!is_finite(&box) || !graph_is_network(&problem->graph))
        return true;
    TRY(!settings->attack || (sign_attack_suits(&problem->graph) ? sign_attack : graph_attack)(
                                 problem, &inner, job, &answer->values, error));
    if (!answer->values)
        return bound_forwards(problem, &box, job, answer, error);
    answer->outcome = OUTCOME_SOLVED;
    answer->method = "attack";
    return true;
}

bool screen_verify(const Problem *problem, const SearchSettings *settings, const Job *job,
                   Answer *answer, Error *error) {
    *answer = (Answer){.objective = NAN, .bound = NAN};
    Arena arena = {0};
    bool ok = screen(problem, settings, job, answer, &arena, error);
    arena_free(&arena);
    return ok;
}
