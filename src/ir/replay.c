#include "ir/replay.h"

#include "support/rounding.h"

#include <stdlib.h>

// No floating-point input meets an equation exactly. One counts as met if a point in double
// precision meets it to COMPUTED, and that point rounded to the input type meets it to the others.
#define COMPUTED_TOLERANCE 1e-9
#define COMPUTED_FLOOR 1e-3
#define ROUNDED_INPUT_TOLERANCE 1e-7
#define ROUNDED_OUTPUT_TOLERANCE 5e-6

typedef struct {
    const Graph *graph;
    const double *values;
    const double *bounded; // per input, the value that its own bounds are checked on
    bool closure;          // an optimum may lie on the boundary of any constraint
    bool rounded;
} Judge;

static double tolerance(const Judge *judge, const Expression *expression) {
    double magnitude = fabs(expression->constant);
    bool inputs_only = true;
    for (const Term *term = expression->terms; term < expression->terms + expression->count;
         term++) {
        double size = fabs(term->coefficient * judge->values[term_element(judge->graph, term)]);
        magnitude = greater(size, magnitude);
        inputs_only &= term->role == ROLE_INPUT;
    }
    if (!judge->rounded)
        return COMPUTED_TOLERANCE * greater(magnitude, COMPUTED_FLOOR);
    return (inputs_only ? ROUNDED_INPUT_TOLERANCE : ROUNDED_OUTPUT_TOLERANCE) *
           greater(magnitude, 1);
}

static bool comparison_holds(const Judge *judge, const Formula *formula, FormulaKind kind) {
    const Expression *expression = &formula->expression;
    double value = expression_value(judge->graph, expression, judge->values);
    if (formula_is_input_bound(formula))
        value = expression->terms->coefficient * judge->bounded[expression->terms->index] +
                expression->constant;
    if (kind == FORMULA_EQUAL)
        return fabs(value) <= tolerance(judge, expression);
    if (judge->closure)
        return value <= tolerance(judge, expression);
    return kind == FORMULA_BELOW ? value < 0 : value <= 0;
}

static bool are_opposite(const Formula *a, const Formula *b) {
    TRY(a->kind == FORMULA_AT_MOST && b->kind == FORMULA_AT_MOST);
    const Expression *p = &a->expression;
    const Expression *q = &b->expression;
    TRY(p->count == q->count && p->constant == -q->constant);
    for (size_t k = 0; k < p->count; k++)
        TRY(p->terms[k].role == q->terms[k].role && p->terms[k].index == q->terms[k].index &&
            p->terms[k].coefficient == -q->terms[k].coefficient);
    return true;
}

// a ≤ b beside a ≥ b is how VNN-LIB 1.0 files spell an equation.
static bool holds_as_equation(const Judge *judge, const Formula *conjunction, const Formula *half) {
    for (size_t i = 0; i < conjunction->child_count; i++)
        if (are_opposite(half, &conjunction->children[i]))
            return comparison_holds(judge, half, FORMULA_EQUAL);
    return false;
}

static bool formula_holds(const Judge *judge, const Formula *formula) {
    if (formula_is_comparison(formula))
        return comparison_holds(judge, formula, formula->kind);
    for (size_t i = 0; i < formula->child_count; i++) {
        const Formula *child = &formula->children[i];
        bool holds = formula_holds(judge, child);
        if (formula->kind == FORMULA_OR && holds)
            return true;
        if (formula->kind == FORMULA_AND && !holds && !holds_as_equation(judge, formula, child))
            return false;
    }
    return formula->kind == FORMULA_AND;
}

// Where the interval holds no value of the type, the nearest stands for `x` itself.
static void round_input(Precision precision, double low, double high, double *x, double *bounded) {
    double nearest = round_to_precision(precision, *x, nearbyint);
    double inside = nearest < low    ? round_to_precision(precision, low, ceil)
                    : nearest > high ? round_to_precision(precision, high, floor)
                                     : nearest;
    bool fits = low <= inside && inside <= high;
    *bounded = fits ? inside : *x;
    *x = fits ? inside : nearest;
}

static void round_inputs(const Graph *graph, const double *lower, const double *upper, double *x,
                         double *bounded) {
    size_t i = 0;
    for (const Port *port = graph->ports; port < graph->ports + graph->port_count; port++)
        for (size_t left = port->role == ROLE_INPUT ? shape_size(&port->shape) : 0; left > 0;
             left--, i++)
            round_input(float_precision(port->type), lower ? lower[i] : -INFINITY,
                        upper ? upper[i] : INFINITY, &x[i], &bounded[i]);
}

static bool judge_point(const Problem *problem, const double *x, double *values, Judge judge,
                        bool *holds, Error *error) {
    TRY(graph_evaluate(&problem->graph, x, values, error));
    *holds = formula_holds(&judge, &problem->property);
    for (size_t e = 0; e < problem->graph.element_count; e++)
        *holds &= isfinite(values[e]) != 0;
    return true;
}

static bool replay_counterexample(const Problem *problem, const double *lower, const double *upper,
                                  double *x, double *values, bool *holds, Arena *arena,
                                  Error *error) {
    const Graph *graph = &problem->graph;
    size_t inputs = graph->variable_count[ROLE_INPUT];
    double *unrounded = COPY(arena, double, x, inputs);
    double *bounded = NEW(arena, double, inputs);
    TRY(arena_ok(arena, error));
    round_inputs(graph, lower, upper, x, bounded);
    Judge judge = {.graph = graph, .values = values, .bounded = bounded};
    TRY(judge_point(problem, x, values, judge, holds, error));
    judge.rounded = true;
    if (*holds || !formula_holds(&judge, &problem->property))
        return true;

    double *unrounded_values = NEW(arena, double, graph->element_count);
    TRY(arena_ok(arena, error));
    judge = (Judge){.graph = graph, .values = unrounded_values, .bounded = unrounded};
    return judge_point(problem, unrounded, unrounded_values, judge, holds, error);
}

bool replay_point(const Problem *problem, const double *lower, const double *upper, double *x,
                  double *values, bool *holds, Error *error) {
    *holds = false;
    for (size_t i = 0; lower && upper && i < problem->graph.variable_count[ROLE_INPUT]; i++)
        x[i] = lesser(greater(x[i], lower[i]), upper[i]);
    if (problem->sense != SENSE_NONE) {
        Judge judge = {.graph = &problem->graph, .values = values, .bounded = x, .closure = true};
        return judge_point(problem, x, values, judge, holds, error);
    }
    Arena arena = {0};
    bool ok = replay_counterexample(problem, lower, upper, x, values, holds, &arena, error);
    arena_free(&arena);
    return ok;
}
