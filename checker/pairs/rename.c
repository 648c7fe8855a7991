#include "checker/pairs/rename.h"

#include <stdlib.h>

// Returns how many are left.
static size_t add_up_terms(Term *terms, const Expression *expression, bool *exact) {
    qsort(terms, expression->count, sizeof *terms, compare_terms);
    size_t count = 0;
    for (size_t k = 0; k < expression->count; k++) {
        if (count == 0 || compare_terms(&terms[count - 1], &terms[k]) != 0) {
            terms[count++] = terms[k];
            continue;
        }
        double *sum = &terms[count - 1].coefficient;
        *exact &= expression_is_exact(expression) && expression->largest_variable == 0 &&
                  sum_residual(*sum, terms[k].coefficient) == 0;
        *sum += terms[k].coefficient;
        count -= *sum == 0;
    }
    return count;
}

static Formula rename_comparison(Formula formula, const Renaming *renaming, Arena *arena,
                                 bool *exact) {
    Expression *expression = &formula.expression;
    Term *terms = COPY(arena, Term, expression->terms, expression->count);
    if (!terms)
        return formula;
    for (Term *term = terms; term < terms + expression->count; term++) {
        term->index = renaming->indices[term->role] ? renaming->indices[term->role][term->index]
                                                    : term->index;
        if (term->index == NO_VARIABLE)
            return (Formula){.kind = FORMULA_AND};
    }
    expression->count = add_up_terms(terms, expression, exact);
    expression->terms = terms;
    if (expression->count || !expression_is_exact(expression))
        return formula;
    bool holds = expression->constant == 0
                     ? formula.kind != FORMULA_BELOW
                     : expression->constant < 0 && formula.kind != FORMULA_EQUAL;
    return (Formula){.kind = holds ? FORMULA_AND : FORMULA_OR};
}

Formula formula_rename(const Formula *formula, const Renaming *renaming, Arena *arena,
                       bool *exact) {
    if (formula_is_comparison(formula))
        return rename_comparison(*formula, renaming, arena, exact);
    FormulaList list = {.arena = arena};
    for (size_t i = 0; i < formula->child_count; i++) {
        Formula part = formula_rename(&formula->children[i], renaming, arena, exact);
        bool is_constant = !formula_is_comparison(&part) && part.child_count == 0;
        if (is_constant && part.kind != formula->kind)
            return part;
        if (!is_constant)
            formulas_add(&list, part);
    }
    return formulas_join(&list, formula->kind);
}

bool formula_mentions(const Formula *formula, const signed char *inputs) {
    for (size_t i = 0; i < formula->child_count; i++)
        if (formula_mentions(&formula->children[i], inputs))
            return true;
    for (size_t k = 0; k < formula->expression.count; k++) {
        const Term *term = &formula->expression.terms[k];
        if (term->role == ROLE_INPUT && inputs[term->index])
            return true;
    }
    return false;
}

void formulas_add(FormulaList *list, Formula formula) {
    if (!list->arena->exhausted && GROW(list->arena, list->parts, list->capacity, list->count + 1))
        list->parts[list->count++] = formula;
}

void formulas_compare(FormulaList *list, FormulaKind kind, const Term *terms, size_t count,
                      double constant) {
    formulas_add(list, (Formula){kind, .expression = {COPY(list->arena, Term, terms, count), count,
                                                      .constant = constant + 0.0}});
}
