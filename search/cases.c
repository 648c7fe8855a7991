#include "search/cases.h"

#include "support/tuning.h"

#include <string.h>

typedef struct {
    Case *items;
    size_t count;
} Disjunction;

static bool enrol(Cases *cases, const Formula *formula) {
    const Formula **formulas = arena_grow(&cases->arena, cases->formulas, &cases->formula_capacity,
                                          cases->formula_count + 1, sizeof(const Formula *));
    TRY(formulas);
    cases->formulas = formulas;
    formulas[cases->formula_count++] = formula;
    return true;
}

// Enrols what a conjunction holds, but for its disjunctions.
static bool enrol_comparisons(Cases *cases, const Formula *formula, bool with_bounds) {
    if (formula_is_comparison(formula) && (with_bounds || !formula_is_input_bound(formula)))
        return enrol(cases, formula);
    for (size_t i = 0; formula->kind == FORMULA_AND && i < formula->child_count; i++)
        TRY(enrol_comparisons(cases, &formula->children[i], with_bounds));
    return true;
}

// The one case that has the formulas enrolled since `first`.
static bool case_since(Cases *cases, size_t first, Disjunction *result) {
    size_t count = cases->formula_count - first;
    uint32_t *conjuncts = NEW(&cases->arena, uint32_t, count);
    *result = (Disjunction){NEW(&cases->arena, Case, 1), 1};
    TRY(conjuncts && result->items);
    for (size_t k = 0; k < count; k++)
        conjuncts[k] = (uint32_t)(first + k);
    result->items[0] = (Case){.conjuncts = conjuncts, .count = count};
    return true;
}

static bool multiply(Arena *arena, Disjunction *product, Disjunction factor) {
    Case *items = NEW(arena, Case, product->count * factor.count);
    TRY(items);
    for (size_t k = 0; k < product->count * factor.count; k++) {
        Case a = product->items[k / factor.count];
        Case b = factor.items[k % factor.count];
        uint32_t *both = NEW(arena, uint32_t, a.count + b.count);
        TRY(both);
        memcpy(both, a.conjuncts, a.count * sizeof *both);
        memcpy(both + a.count, b.conjuncts, b.count * sizeof *both);
        items[k] = (Case){.conjuncts = both, .count = a.count + b.count};
    }
    *product = (Disjunction){items, product->count * factor.count};
    return true;
}

static bool multiply_disjunctions(Cases *cases, const Formula *formula, size_t budget,
                                  bool outermost, Disjunction *product);

static bool expand_disjunction(Cases *cases, const Formula *formula, size_t budget,
                               Disjunction *result) {
    size_t capacity = 0;
    *result = (Disjunction){0};
    for (size_t i = 0; i < formula->child_count; i++) {
        size_t first = cases->formula_count;
        Disjunction branch;
        TRY(enrol_comparisons(cases, &formula->children[i], true) &&
            case_since(cases, first, &branch));
        TRY(multiply_disjunctions(cases, &formula->children[i], budget / formula->child_count,
                                  false, &branch));
        result->items = arena_grow(&cases->arena, result->items, &capacity,
                                   result->count + branch.count, sizeof(Case));
        TRY(result->items);
        memcpy(result->items + result->count, branch.items, branch.count * sizeof(Case));
        result->count += branch.count;
    }
    return true;
}

static bool multiply_disjunctions(Cases *cases, const Formula *formula, size_t budget,
                                  bool outermost, Disjunction *product) {
    for (size_t i = 0; formula->kind == FORMULA_AND && i < formula->child_count; i++)
        TRY(multiply_disjunctions(cases, &formula->children[i], budget, outermost, product));
    if (formula->kind != FORMULA_OR || product->count == 0)
        return true;
    Disjunction factor;
    size_t first = cases->formula_count;
    if (product->count * formula->child_count <= budget || (outermost && product->count == 1))
        TRY(expand_disjunction(cases, formula, budget / product->count, &factor));
    else
        TRY(enrol(cases, formula) && case_since(cases, first, &factor));
    return multiply(&cases->arena, product, factor);
}

bool cases_split(Cases *cases, const Formula *property, Error *error) {
    *cases = (Cases){0};
    Disjunction product = {0};
    bool ok = enrol_comparisons(cases, property, false);
    cases->shared_count = cases->formula_count;
    ok = ok && case_since(cases, cases->formula_count, &product) &&
         multiply_disjunctions(cases, property, MOST_JOINT_CASES, true, &product);
    cases->items = product.items;
    cases->count = product.count;
    for (size_t k = 0; ok && k < cases->count; k++)
        cases->items[k].number = k;
    return ok || FAIL_MEMORY(error);
}

bool cases_box(const Cases *cases, size_t index, const Box *region, Box *box, Error *error) {
    memcpy(box->lower, region->lower, box->size * sizeof *box->lower);
    memcpy(box->upper, region->upper, box->size * sizeof *box->upper);
    box->empty = region->empty;
    box->inner = region->inner;
    const Case *item = &cases->items[index];
    for (size_t k = 0; k < item->count; k++)
        TRY(box_narrow(box, cases->formulas[item->conjuncts[k]], error));
    return true;
}
