#include "ir/replay.h"

#include "ir/execute.h"
#include "ir/operator.h"
#include "support/rounding.h"

#include <string.h>

// No floating-point input meets an equation exactly. One counts as met if a point in double
// precision meets it to COMPUTED, and that point rounded to the input type meets it to the others.
#define COMPUTED_TOLERANCE 1e-9
#define COMPUTED_FLOOR 1e-3
#define ROUNDED_INPUT_TOLERANCE 1e-7
#define ROUNDED_OUTPUT_TOLERANCE 5e-6

// The real numbers need no imitation of a runtime, and get the least. Further runs are more draws.
static const Execution FIRST_RUNS[] = {EXECUTION_PLAIN, EXECUTION_SHAKEN, EXECUTION_SHAKEN + 1,
                                       EXECUTION_WIDE, EXECUTION_FUSED};
enum { FIRST_RUN_COUNT = sizeof FIRST_RUNS / sizeof *FIRST_RUNS };
enum {
    LEAST_RUN_COUNT = 3,
    USUAL_RUN_COUNT = FIRST_RUN_COUNT + 2,
    RUN_COUNT = FIRST_RUN_COUNT + 14
};
// A few draws may all but cancel by luck, so a point must pass them by this many times their
// spread.
enum { ROOM_AFTER_LEAST = 1024, ROOM_AFTER_USUAL = 128 };
// Multiplications in a run. With fewer, there is nothing to gain by leaving runs out.
#define COSTLY_RUN 1e6

typedef struct {
    const Problem *problem;
    // Each has the ports' values, by the problem's elements. One more has its outputs rounded.
    const double *runs[RUN_COUNT + 1];
    size_t run_count;
    const double *bounded; // per input, the value that its own closed bounds are checked on
    bool closure;          // an optimum may lie on the boundary of any constraint
    bool rounded;
    double room; // if not 0, so much that the runs which are left cannot matter
} Judge;

static double tolerance(const Judge *judge, const Expression *expression) {
    const Problem *problem = judge->problem;
    double magnitude = fabs(expression->constant);
    double reach = problem->bounds.lower ? 0 : 1; // so that tiny units are held to their own size
    bool inputs_only = true;
    for (const Term *term = expression->terms; term < expression->terms + expression->count;
         term++) {
        Element element = term_element(&problem->graph, term);
        magnitude = greater(fabs(term->coefficient * judge->runs[0][element]), magnitude);
        if (problem->bounds.lower)
            reach += fabs(term->coefficient) *
                     greater(-problem->bounds.lower[element], problem->bounds.upper[element]);
        inputs_only &= term->role == ROLE_INPUT;
    }
    reach = lesser(reach, 1);
    if (!judge->rounded)
        return COMPUTED_TOLERANCE * greater(magnitude, COMPUTED_FLOOR * reach);
    return (inputs_only ? ROUNDED_INPUT_TOLERANCE : ROUNDED_OUTPUT_TOLERANCE) *
           greater(magnitude, reach);
}

static Inexact comparison_value(const Judge *judge, const Formula *formula, size_t run) {
    const Expression *expression = &formula->expression;
    Inexact sum = {0};
    for (const Term *term = expression->terms; term < expression->terms + expression->count;
         term++) {
        double value = formula_is_input_bound(formula) && formula->kind != FORMULA_BELOW
                           ? judge->bounded[term->index]
                           : judge->runs[run][term_element(&judge->problem->graph, term)];
        Inexact coefficient = inexact_relative(term->coefficient, expression->relative_error);
        sum = inexact_add(sum, inexact_multiply(coefficient, (Inexact){value, 0}));
    }
    return inexact_add(sum, (Inexact){expression->constant, expression->constant_error});
}

// Another runtime may lie outside the runs, so they must pass by as much as they differ.
static bool comparison_holds(const Judge *judge, const Formula *formula, FormulaKind kind) {
    Inexact first = comparison_value(judge, formula, 0);
    if (kind == FORMULA_EQUAL || judge->closure)
        return (kind == FORMULA_EQUAL ? fabs(first.value) : first.value) <=
               tolerance(judge, &formula->expression) + first.error;
    double least = first.value;
    double greatest = first.value;
    for (size_t run = 1; run < judge->run_count; run++) {
        double value = comparison_value(judge, formula, run).value;
        least = lesser(value, least);
        greatest = greater(value, greatest);
    }
    if (judge->room > 0 && greatest == least && !formula_compares_inputs(formula))
        return false;
    double worst = greatest + greater(judge->room, 1) * (greatest - least) + first.error;
    return kind == FORMULA_BELOW ? worst < 0 : worst <= 0;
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

// Runs the imported graph, and gives the ports' values the numbers of the problem's own.
static bool add_run(Judge *judge, Execution execution, const double *x, double *values,
                    double *scratch, bool *finite, Error *error) {
    const Graph *graph = &judge->problem->graph;
    const Graph *imported = problem_imported(judge->problem);
    TRY(graph_execute(imported, execution, x, scratch, error));
    *finite = all_finite(scratch, imported->element_count);
    for (Role role = 0; role < ROLE_COUNT; role++)
        for (size_t i = 0; i < graph->variable_count[role]; i++)
            values[graph->variables[role][i]] = scratch[imported->variables[role][i]];
    judge->runs[judge->run_count++] = values;
    return true;
}

// A runtime without kernels for a narrow type computes in a wider one, and rounds only its outputs.
static bool add_rounded_outputs(Judge *judge, const double *wide, Arena *arena, Error *error) {
    const Graph *graph = &judge->problem->graph;
    double *values = COPY(arena, double, wide, graph->element_count);
    TRY(arena_ok(arena, error));
    const Element *output = graph->variables[ROLE_OUTPUT];
    for (const Port *port = graph->ports; port < graph->ports + graph->port_count; port++)
        for (size_t left = port->role == ROLE_OUTPUT ? shape_size(&port->shape) : 0; left > 0;
             left--, output++)
            values[*output] =
                round_to_precision(float_precision(port->type), wide[*output], nearbyint);
    judge->runs[judge->run_count++] = values;
    return true;
}

static bool may_stop(Judge judge, size_t runs) {
    bool costly =
        runs == LEAST_RUN_COUNT && graph_products(problem_imported(judge.problem)) >= COSTLY_RUN;
    judge.room = costly ? ROOM_AFTER_LEAST : ROOM_AFTER_USUAL;
    return (costly || runs == USUAL_RUN_COUNT) && formula_holds(&judge, &judge.problem->property);
}

// A point that stands the shaking of all sums needs no search for the exact ones. `shakes_all` is
// left set if only that shaking can be why it fails.
static bool replay_counterexample(const Problem *problem, const double *lower, const double *upper,
                                  double *x, double *values, bool *shakes_all, bool *holds,
                                  Arena *arena, Error *error) {
    const Graph *graph = &problem->graph;
    const Graph *imported = problem_imported(problem);
    size_t inputs = graph->variable_count[ROLE_INPUT];
    double *unrounded = COPY(arena, double, x, inputs);
    double *bounded = NEW(arena, double, inputs);
    double *scratch = NEW(arena, double, imported->element_count);
    TRY(arena_ok(arena, error));
    round_inputs(graph, lower, upper, x, bounded);
    Judge judge = {problem, .bounded = bounded, .rounded = true};
    size_t runs = graph_covers_execution(imported) ? RUN_COUNT : LEAST_RUN_COUNT;
    for (size_t run = 0; run < runs; run++) {
        Execution execution = run < FIRST_RUN_COUNT
                                  ? FIRST_RUNS[run]
                                  : (Execution)(EXECUTION_SHAKEN + 2 + run - FIRST_RUN_COUNT);
        bool rough = *shakes_all && execution >= EXECUTION_SHAKEN;
        TRY(add_run(&judge, rough ? execution + SHAKE_ALL : execution, x, values, scratch, holds,
                    error));
        TRY(execution != EXECUTION_WIDE || add_rounded_outputs(&judge, values, arena, error));
        *holds = *holds && formula_holds(&judge, &problem->property);
        if (!*holds) {
            *shakes_all &= run > 0;
            return true;
        }
        values = NEW(arena, double, graph->element_count);
        TRY(arena_ok(arena, error));
        if (may_stop(judge, run + 1))
            break;
    }
    judge.rounded = false;
    if (formula_holds(&judge, &problem->property))
        return true;
    judge = (Judge){problem, .bounded = unrounded};
    TRY(add_run(&judge, EXECUTION_WIDE, unrounded, values, scratch, holds, error));
    *holds = *holds && formula_holds(&judge, &problem->property);
    return true;
}

// False if the interval holds no whole number.
static bool make_whole(double lower, double upper, double *x) {
    *x = lesser(greater(round(*x), ceil(lower)), floor(upper)) + 0.0;
    return *x >= lower;
}

bool replay_point(const Problem *problem, const double *lower, const double *upper, double *x,
                  double *values, bool *holds, Error *error) {
    const Graph *graph = &problem->graph;
    *holds = false;
    for (size_t i = 0; lower && upper && i < graph->variable_count[ROLE_INPUT]; i++)
        x[i] = lower[i] <= upper[i] ? lesser(greater(x[i], lower[i]), upper[i])
                                    : lower[i] / 2 + upper[i] / 2;
    bool any_whole = graph_has_whole_input(graph);
    for (size_t i = 0; any_whole && i < graph->variable_count[ROLE_INPUT]; i++)
        if (graph_is_whole(graph, graph->variables[ROLE_INPUT][i]) &&
            !make_whole(lower ? lower[i] : -INFINITY, upper ? upper[i] : INFINITY, &x[i]))
            return true;
    if (problem->sense != SENSE_NONE) {
        Judge judge = {problem, {values}, 1, .bounded = x, .closure = true};
        TRY(graph_evaluate(graph, x, values, error));
        *holds =
            formula_holds(&judge, &problem->property) && all_finite(values, graph->element_count);
        return true;
    }
    Arena arena = {0};
    size_t inputs = graph->variable_count[ROLE_INPUT];
    const double *given = COPY(&arena, double, x, inputs);
    bool rough = true;
    bool ok = arena_ok(&arena, error) &&
              replay_counterexample(problem, lower, upper, x, values, &rough, holds, &arena, error);
    if (ok && !*holds && rough) {
        memcpy(x, given, inputs * sizeof *x);
        ok = replay_counterexample(problem, lower, upper, x, values, &(bool){false}, holds, &arena,
                                   error);
    }
    arena_free(&arena);
    return ok;
}
