#include "ir/box.h"

#include "support/inexact.h"
#include "support/tuning.h"

#include <string.h>

static bool constrains_inputs(const Formula *formula) {
    if (formula_is_comparison(formula))
        return formula_compares_inputs(formula);
    for (size_t i = 0; i < formula->child_count; i++)
        if (constrains_inputs(&formula->children[i]))
            return true;
    return formula->kind == FORMULA_OR && formula->child_count == 0;
}

// Moves a side of the box to `side`, if that narrows it. `direction` is 1 for the upper side.
static void cap(Box *box, size_t input, double direction, double side) {
    if (direction > 0)
        box->upper[input] = lesser(side, box->upper[input]);
    else
        box->lower[input] = greater(side, box->lower[input]);
}

static void cap_outside(Box *box, size_t input, double direction, Inexact side) {
    cap(box, input, direction,
        side.error > 0 ? direction * round_up(direction * side.value + side.error) : side.value);
    box->empty |= !box->inner && box->lower[input] > box->upper[input];
}

static void cap_inside(Box *box, size_t input, double direction, Inexact side, bool strict) {
    double inside = side.value - direction * side.error;
    cap(box, input, direction,
        strict || side.error > 0 ? nextafter(inside, -direction * INFINITY) : inside);
}

static void narrow_by_bound(Box *box, const Formula *formula, double sign) {
    const Expression *expression = &formula->expression;
    const Term *term = expression->terms;
    double direction = copysign(1, sign * term->coefficient);
    Inexact side = inexact_divide((Inexact){-expression->constant, expression->constant_error},
                                  inexact_relative(term->coefficient, expression->relative_error));
    if (box->inner)
        cap_inside(box, term->index, direction, side, formula->kind == FORMULA_BELOW);
    else
        cap_outside(box, term->index, direction, side);
}

static double least_product(const Box *box, const Term *term, double sign) {
    double coefficient = sign * term->coefficient;
    return coefficient * (coefficient > 0 ? box->lower : box->upper)[term->index];
}

// Applies sign·expression ≤ 0: each term can rise only by what the others' minima leave.
static void narrow_by_inequality(Box *box, const Formula *formula, double sign) {
    const Expression *expression = &formula->expression;
    const Term *terms = expression->terms;
    double least = sign * expression->constant;
    if (expression->count <= 1) {
        box->empty |= expression->count == 0 && least > expression->constant_error;
        if (expression->count == 1)
            narrow_by_bound(box, formula, sign);
        return;
    }
    double magnitude = fabs(least);
    size_t unbounded = 0;
    for (size_t k = 0; k < expression->count; k++) {
        double product = least_product(box, &terms[k], sign);
        unbounded += !isfinite(product);
        least += isfinite(product) ? product : 0;
        magnitude += isfinite(product) ? fabs(product) : 0;
    }
    double slack = (sum_error(expression->count + 1) + expression->relative_error) * magnitude +
                   expression->constant_error + UNDERFLOW_SLACK;
    for (size_t k = 0; k < expression->count && unbounded <= 1 && isfinite(magnitude); k++) {
        double product = least_product(box, &terms[k], sign);
        double coefficient = sign * terms[k].coefficient;
        if (unbounded == 0 || !isfinite(product))
            cap_outside(box, terms[k].index, copysign(1, coefficient),
                        inexact_divide((Inexact){(unbounded ? 0 : product) - least, slack},
                                       inexact_relative(coefficient, expression->relative_error)));
    }
}

static void narrow_by_comparison(Box *box, const Formula *formula) {
    if (!formula_compares_inputs(formula))
        return;
    narrow_by_inequality(box, formula, 1);
    if (formula->kind == FORMULA_EQUAL)
        narrow_by_inequality(box, formula, -1);
}

static bool narrow_by_conjunction(Box *box, const Formula *formula, Error *error) {
    // Comparisons go before and after the subformulas, which are visited once to keep this linear.
    for (int round = 0; round < PROPAGATION_ROUNDS; round++) {
        bool only_bounds = true;
        for (size_t i = 0; i < formula->child_count; i++) {
            const Formula *child = &formula->children[i];
            if (formula_is_comparison(child))
                narrow_by_comparison(box, child);
            else if (round == 1)
                TRY(box_narrow(box, child, error));
            only_bounds &= formula_is_input_bound(child) || !constrains_inputs(child);
        }
        if (only_bounds || box->empty)
            break;
    }
    return true;
}

static bool narrow_by_disjunction(Box *box, const Formula *formula, Arena *arena, Error *error) {
    size_t bytes = box->size * sizeof(double);
    const double *lower = COPY(arena, double, box->lower, box->size);
    const double *upper = COPY(arena, double, box->upper, box->size);
    Box branch = {NEW(arena, double, box->size), NEW(arena, double, box->size), box->size, false,
                  box->inner};
    TRY(arena_ok(arena, error));
    box->empty = true;
    for (size_t c = 0; c < formula->child_count; c++) {
        memcpy(branch.lower, lower, bytes);
        memcpy(branch.upper, upper, bytes);
        branch.empty = false;
        TRY(box_narrow(&branch, &formula->children[c], error));
        for (size_t i = 0; i < box->size && !branch.empty; i++) {
            box->lower[i] = box->empty ? branch.lower[i] : lesser(branch.lower[i], box->lower[i]);
            box->upper[i] = box->empty ? branch.upper[i] : greater(branch.upper[i], box->upper[i]);
        }
        box->empty &= branch.empty;
    }
    return true;
}

bool box_narrow(Box *box, const Formula *formula, Error *error) {
    if (box->empty || !constrains_inputs(formula))
        return true;
    if (formula->kind == FORMULA_AND)
        return narrow_by_conjunction(box, formula, error);
    if (formula_is_comparison(formula)) {
        narrow_by_comparison(box, formula);
        return true;
    }
    Arena arena = {0};
    bool ok = narrow_by_disjunction(box, formula, &arena, error);
    arena_free(&arena);
    return ok;
}

bool box_unbounded(Box *box, size_t size, Arena *arena, Error *error) {
    *box = (Box){NEW(arena, double, size), NEW(arena, double, size), .size = size};
    TRY(arena_ok(arena, error));
    for (size_t i = 0; i < size; i++) {
        box->lower[i] = -INFINITY;
        box->upper[i] = INFINITY;
    }
    return true;
}

bool box_of_formula(Box *box, const Formula *formula, size_t size, Arena *arena, Error *error) {
    return box_unbounded(box, size, arena, error) && box_narrow(box, formula, error);
}

bool box_inside_formula(Box *box, const Formula *formula, size_t size, Arena *arena, Error *error) {
    TRY(box_unbounded(box, size, arena, error));
    box->inner = true;
    return box_narrow(box, formula, error);
}

// A point of the region is rounded to the input's type before it is run, and may be flushed.
static double widen_lower(const FloatFormat *format, double lower) {
    double rounded = format ? format_round(format, lower) : lower;
    if (format && lower > 0 && lower < format->smallest)
        return 0;
    return isfinite(rounded) ? lesser(rounded, lower) : lower;
}

Range box_as_run(const Graph *graph, const Box *box, size_t index) {
    const FloatFormat *format =
        graph_owner(graph, graph->variables[ROLE_INPUT][index])->rounding.run.format;
    return (Range){widen_lower(format, box->lower[index]),
                   -widen_lower(format, -box->upper[index])};
}
