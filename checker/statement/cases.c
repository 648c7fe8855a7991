// A property as a list of cases, in an order that does not depend on that of its assertions.
#include "checker/statement/spelling.h"
#include "ir/box.h"

#include <stdlib.h>

// Of several `or`s together. Part of the format.
enum { MOST_MULTIPLIED_CASES = 256 };

#define ORDER_BY(a, b)                                                                             \
    do {                                                                                           \
        if ((a) != (b))                                                                            \
            return (a) < (b) ? -1 : 1;                                                             \
    } while (0)

static int compare_formulas(const void *first, const void *second) {
    const Formula *a = first;
    const Formula *b = second;
    const Expression *p = &a->expression;
    const Expression *q = &b->expression;
    ORDER_BY(a->kind, b->kind);
    ORDER_BY(p->count, q->count);
    for (size_t k = 0; k < p->count; k++) {
        ORDER_BY(p->terms[k].role, q->terms[k].role);
        ORDER_BY(p->terms[k].index, q->terms[k].index);
        ORDER_BY(p->terms[k].coefficient, q->terms[k].coefficient);
    }
    ORDER_BY(p->constant, q->constant);
    ORDER_BY(p->constant_error, q->constant_error);
    ORDER_BY(p->relative_error, q->relative_error);
    ORDER_BY(a->child_count, b->child_count);
    int order = 0;
    for (size_t i = 0; i < a->child_count && !order; i++)
        order = compare_formulas(&a->children[i], &b->children[i]);
    return order;
}

// Counts the parts of an `and` or an `or`, through those of its own kind. Lists them unless `parts`
// is NULL.
static size_t list_parts(const Formula *formula, FormulaKind kind, Formula *parts) {
    if (formula->kind != kind && formula->child_count != 1) {
        if (parts)
            *parts = *formula;
        return 1;
    }
    size_t count = 0;
    for (size_t i = 0; i < formula->child_count; i++)
        count += list_parts(&formula->children[i], kind, parts ? parts + count : NULL);
    return count;
}

static bool tidy_as(const Formula *formula, FormulaKind kind, Arena *arena, Formula *tidy) {
    size_t count = list_parts(formula, kind, NULL);
    Formula *parts = NEW(arena, Formula, count);
    TRY(parts);
    list_parts(formula, kind, parts);
    for (Formula *part = parts; part < parts + count; part++)
        TRY(formula_is_comparison(part) || tidy_as(part, part->kind, arena, part));
    qsort(parts, count, sizeof *parts, compare_formulas);
    *tidy = (Formula){kind, .children = parts, .child_count = count};
    return true;
}

bool formula_tidy(const Formula *formula, Arena *arena, Formula *tidy, Error *error) {
    return tidy_as(formula, FORMULA_AND, arena, tidy) || FAIL_MEMORY(error);
}

const Node PROPERTY_NODE = {.name = "property", .origin = "property"};

// A bound on an input also admits what the input's type rounds it to.
static bool spell_expression(Graph *graph, const Formula *formula, double sign, Element *value,
                             Error *error) {
    const Expression *expression = &formula->expression;
    Inexact bias = {sign * expression->constant, expression->constant_error};
    SumList sums = {.graph = graph};
    for (const Term *term = expression->terms; term < expression->terms + expression->count;
         term++) {
        const FloatFormat *format =
            graph_owner(graph, term_element(graph, term))->rounding.run.format;
        if (format && formula_is_input_bound(formula))
            bias.error += 2 * (format->unit * inexact_greatest_size(bias) +
                               format->smallest * fabs(term->coefficient));
        sums_term(&sums, term_element(graph, term), sign * term->coefficient);
    }
    *value = sums_end(&sums, bias);
    return sums_add(&sums, &PROPERTY_NODE,
                    (Rounding){.stored.relative = expression->relative_error}, error);
}

// A value that is not positive wherever the formula holds.
static bool spell_formula(Graph *graph, const Formula *formula, Element *value, Error *error) {
    bool equation = formula->kind == FORMULA_EQUAL;
    double sign = formula->kind == FORMULA_OR ? -1 : 1;
    uint32_t starts[] = {0, equation ? 2 : (uint32_t)formula->child_count};
    if (starts[1] == 0) {
        Formula constant = {.expression.constant = -sign};
        return spell_expression(graph, formula_is_comparison(formula) ? formula : &constant, 1,
                                value, error);
    }
    Element *parts = NEW(&graph->arena, Element, starts[1]);
    TRY(arena_ok(&graph->arena, error));
    for (size_t i = 0; i < starts[1]; i++)
        TRY(equation ? spell_expression(graph, formula, i ? -1 : 1, &parts[i], error)
                     : spell_formula(graph, &formula->children[i], &parts[i], error));
    TRY(spell_extremes(graph, &PROPERTY_NODE, parts, starts, 1, sign, error));
    *value = *parts;
    return true;
}

static bool limit_cases(Graph *graph, Formula *formula, size_t *cases, Error *error) {
    *cases = formula->kind != FORMULA_OR;
    for (size_t i = 0; i < formula->child_count; i++) {
        Formula *child = (Formula *)&formula->children[i];
        size_t own = 0;
        Element value = 0;
        TRY(limit_cases(graph, child, &own, error));
        if (formula->kind == FORMULA_OR)
            *cases += own;
        else if (*cases <= 1 || own <= 1 || *cases * own <= MOST_MULTIPLIED_CASES)
            *cases *= own;
        else
            TRY(spell_formula(graph, child, &value, error) &&
                spell_comparison(graph, value, child, error));
    }
    return true;
}

// An `or` that is spelled out may have been all that bounds an input.
static bool add_box(Problem *problem, const Box *box, Error *error) {
    Arena *arena = &problem->graph.arena;
    Formula *parts = NEW(arena, Formula, 2 * box->size + 2);
    Term *terms = NEW(arena, Term, 2 * box->size);
    TRY(arena_ok(arena, error));
    size_t count = 0;
    for (uint32_t k = 0; k < 2 * box->size; k++) {
        double end = k % 2 ? -box->upper[k / 2] : box->lower[k / 2];
        terms[k] = (Term){ROLE_INPUT, k / 2, k % 2 ? 1 : -1};
        if (isfinite(end))
            parts[count++] = (Formula){FORMULA_AT_MOST, .expression = {&terms[k], 1, end}};
    }
    if (box->empty)
        parts[count++] = (Formula){.kind = FORMULA_OR};
    parts[count++] = problem->property;
    return formula_tidy(&(Formula){FORMULA_AND, .children = parts, .child_count = count}, arena,
                        &problem->property, error);
}

bool formula_limit_cases(Problem *problem, Error *error) {
    Graph *graph = &problem->graph;
    size_t nodes = graph->node_count;
    Box box;
    return box_of_formula(&box, &problem->property, graph->variable_count[ROLE_INPUT],
                          &graph->arena, error) &&
           limit_cases(graph, &problem->property, &(size_t){0}, error) &&
           (graph->node_count == nodes || add_box(problem, &box, error));
}

// Each is an `and` of comparisons.
typedef struct {
    Formula *at;
    size_t count, capacity;
} CaseList;

static bool add_case(CaseList *list, const Formula *a, const Formula *b, Arena *arena) {
    size_t first = list_parts(a, FORMULA_AND, NULL);
    size_t count = first + list_parts(b, FORMULA_AND, NULL);
    Formula *parts = NEW(arena, Formula, count);
    TRY(parts && GROW(arena, list->at, list->capacity, list->count + 1));
    list_parts(a, FORMULA_AND, parts);
    list_parts(b, FORMULA_AND, parts + first);
    list->at[list->count++] = (Formula){FORMULA_AND, .children = parts, .child_count = count};
    return true;
}

// An `and` of its comparisons, with room for one part more.
static bool take_comparisons(const Formula *formula, Arena *arena, Formula *taken) {
    Formula *parts = NEW(arena, Formula, formula->child_count + 1);
    *taken = (Formula){FORMULA_AND, .children = parts};
    for (size_t i = 0; parts && i < formula->child_count; i++)
        if (formula_is_comparison(&formula->children[i]))
            parts[taken->child_count++] = formula->children[i];
    return parts;
}

static const Formula ALWAYS = {.kind = FORMULA_AND};

static bool expand(const Formula *formula, Arena *arena, CaseList *list);

// Adds `start` with each choice from the `or`s of an `and`. The last varies fastest.
static bool multiply(const Formula *formula, const Formula *start, Arena *arena, CaseList *list) {
    CaseList product = {(Formula *)start, 1, 1};
    for (const Formula *child = formula->children; child < formula->children + formula->child_count;
         child++) {
        CaseList factor = {0};
        CaseList next = {0};
        if (formula_is_comparison(child))
            continue;
        TRY(expand(child, arena, &factor));
        for (size_t k = 0; k < product.count * factor.count; k++)
            TRY(add_case(&next, &product.at[k / factor.count], &factor.at[k % factor.count],
                         arena));
        product = next;
    }
    TRY(GROW(arena, list->at, list->capacity, list->count + product.count + 1));
    for (size_t k = 0; k < product.count; k++)
        list->at[list->count++] = product.at[k];
    return true;
}

static bool expand(const Formula *formula, Arena *arena, CaseList *list) {
    Formula start;
    if (formula_is_comparison(formula))
        return add_case(list, formula, &ALWAYS, arena);
    if (formula->kind == FORMULA_AND)
        return take_comparisons(formula, arena, &start) && multiply(formula, &start, arena, list);
    for (size_t i = 0; i < formula->child_count; i++)
        TRY(expand(&formula->children[i], arena, list));
    return true;
}

bool formula_list_cases(Problem *problem, Error *error) {
    Arena *arena = &problem->graph.arena;
    Formula shared;
    CaseList list = {0};
    if (!take_comparisons(&problem->property, arena, &shared) ||
        !multiply(&problem->property, &ALWAYS, arena, &list))
        return FAIL_MEMORY(error);
    ((Formula *)shared.children)[shared.child_count++] =
        (Formula){FORMULA_OR, .children = list.at, .child_count = list.count};
    problem->property = shared;
    return true;
}
