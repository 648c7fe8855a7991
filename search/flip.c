#include "search/flip.h"

#include "ir/box.h"
#include "ir/replay.h"
#include "support/tuning.h"

#include <string.h>

static void make_strict(Formula *formula, double margin, Arena *arena) {
    if (formula->kind == FORMULA_AT_MOST && !formula_compares_inputs(formula)) {
        formula->kind = FORMULA_BELOW;
        formula->expression.constant += margin;
    }
    if (!formula->child_count)
        return;
    Formula *children = COPY(arena, Formula, formula->children, formula->child_count);
    for (size_t i = 0; children && i < formula->child_count; i++)
        make_strict(&children[i], margin, arena);
    formula->children = children;
}

static bool push(const Problem *strict, const double *center, double *values, bool *flips,
                 Arena *arena, Error *error) {
    const Graph *graph = &strict->graph;
    size_t inputs = graph->variable_count[ROLE_INPUT];
    double *x = NEW(arena, double, inputs);
    double *trial = NEW(arena, double, graph->element_count);
    Box box;
    TRY(box_inside_formula(&box, &strict->property, inputs, arena, error));
    for (int power = FIRST_PUSH - 1; power <= LAST_PUSH && !*flips; power++) {
        for (size_t i = 0; i < inputs; i++) {
            double value = values[graph->variables[ROLE_INPUT][i]];
            x[i] = power < FIRST_PUSH ? value : value + ldexp(value - center[i], power);
        }
        TRY(replay_point(strict, box.lower, box.upper, x, trial, flips, error));
    }
    if (*flips)
        memcpy(values, trial, graph->element_count * sizeof *trial);
    return true;
}

bool flip_point(const Problem *problem, const double *center, double *values, bool *flips,
                Error *error) {
    Arena arena = {0};
    Problem strict = *problem;
    make_strict(&strict.property, 0, &arena);
    *flips = false;
    bool ok = push(&strict, center, values, flips, &arena, error);
    arena_free(&arena);
    return ok;
}

bool flip_exclude_ties(Problem *problem, const double *center, Error *error) {
    Graph *graph = &problem->graph;
    double *values = NEW(&graph->arena, double, graph->element_count);
    TRY(arena_ok(&graph->arena, error) && graph_evaluate(graph, center, values, error));
    double largest = FLT_MIN / CLEAR_LEAD;
    for (size_t j = 0; j < graph->variable_count[ROLE_OUTPUT]; j++)
        largest = greater(fabs(values[graph->variables[ROLE_OUTPUT][j]]), largest);
    make_strict(&problem->property, CLEAR_LEAD * largest, &graph->arena);
    return arena_ok(&graph->arena, error);
}
