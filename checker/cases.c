#include "checker/cases.h"

#include <fenv.h>
#include <string.h>

static bool arithmetic_is_finite(const CheckState *state, const Formula *formula) {
    const Expression *expression = &formula->expression;
    for (size_t i = 0; i < formula->child_count; i++)
        TRY(arithmetic_is_finite(state, &formula->children[i]));
    for (size_t k = 0; expression->largest_variable > 0 && k < expression->count; k++) {
        Element value =
            state->wiring->original[term_element(state->wiring->graph, &expression->terms[k])];
        TRY(range_magnitude(state_range(state, value)) <= expression->largest_variable);
    }
    return true;
}

bool cases_show_defined(CheckState *state) {
    const Graph *graph = state->wiring->graph;
    if (state->case_edition != 0)
        return true;
    state_enclose(state, graph->node_count);
    if (!state->refuted && state->safe < (double)graph->node_count)
        return FAIL(&state->error, "as far as the steps before it show, node '%.200s' may %s",
                    graph->nodes[(size_t)state->safe].name,
                    state->safe < state->enclosed ? "overflow"
                                                  : "leave its domain, or have no bound");
    return state->refuted || arithmetic_is_finite(state, &state->wiring->statement->typed) ||
           FAIL(&state->error, "the property's own arithmetic may overflow");
}

// A box has the closure of a bound on an input, which is empty if only the strict end is left.
static void assume_comparison(CheckState *state, const Formula *comparison) {
    const Expression *expression = &comparison->expression;
    bool strict = comparison->kind == FORMULA_BELOW;
    if (!formula_is_input_bound(comparison)) {
        Element value = wiring_value(state->wiring, expression->name);
        state_assume(state, value, (Limit){0, true, strict});
        if (comparison->kind == FORMULA_EQUAL)
            state_assume(state, value, (Limit){0, false, false});
    } else if (strict && expression_is_exact(expression)) {
        Range x = state_range(state, term_element(state->wiring->graph, expression->terms));
        state->refuted |=
            least_product(expression->terms->coefficient, x) + expression->constant >= 0;
    }
}

static void assume_comparisons(CheckState *state, const Formula *conjunction) {
    for (size_t i = 0; i < conjunction->child_count; i++)
        if (formula_is_comparison(&conjunction->children[i]))
            assume_comparison(state, &conjunction->children[i]);
}

void cases_assume_region(CheckState *state) {
    const Statement *statement = state->wiring->statement;
    for (const Formula *at = statement->problem.property.children; at < statement->cases; at++)
        if (formula_compares_inputs(at) && !formula_is_input_bound(at) && !state->refuted &&
            state_enclose_sum(state, statement->named[at->expression.name]))
            assume_comparison(state, at);
}

// Rounds to nearest, as the IR's boxes need.
static bool assume_hull(CheckState *state, const uint32_t *cases, size_t count, Arena *arena) {
    const Box *region = &state->wiring->box;
    Box hull;
    Box box;
    TRY(box_unbounded(&hull, region->size, arena, &state->error) &&
        box_unbounded(&box, region->size, arena, &state->error));
    hull.empty = true;
    for (size_t k = 0; k < count; k++) {
        const Formula *conjunction = &state->wiring->statement->cases->children[cases[k]];
        memcpy(box.lower, region->lower, box.size * sizeof *box.lower);
        memcpy(box.upper, region->upper, box.size * sizeof *box.upper);
        box.empty = false;
        for (size_t i = 0; i < conjunction->child_count; i++)
            TRY(box_narrow(&box, &conjunction->children[i], &state->error));
        for (size_t i = 0; i < box.size && !box.empty; i++) {
            hull.lower[i] = hull.empty ? box.lower[i] : lesser(box.lower[i], hull.lower[i]);
            hull.upper[i] = hull.empty ? box.upper[i] : greater(box.upper[i], hull.upper[i]);
        }
        hull.empty &= box.empty;
    }
    state->refuted |= hull.empty;
    state_assume_box(state, &hull);
    return true;
}

bool cases_assume(CheckState *state, const uint32_t *cases, size_t count) {
    const Statement *statement = state->wiring->statement;
    state_set(state, &state->case_edition, ++state->editions);
    state_set(state, &state->cases_left, (double)count);
    for (size_t k = 0; k < count; k++)
        state_set(state, &state->case_editions[cases[k]], state->case_edition);
    Arena arena = {0};
    fesetround(FE_TONEAREST);
    bool ok = assume_hull(state, cases, count, &arena);
    fesetround(FE_DOWNWARD);
    arena_free(&arena);
    assume_comparisons(state, &statement->problem.property);
    if (count == 1)
        assume_comparisons(state, &statement->cases->children[*cases]);
    return ok;
}
