// Properties, carried over to a graph that numbers its variables otherwise.
#ifndef MILPC_CHECKER_PAIRS_RENAME_H
#define MILPC_CHECKER_PAIRS_RENAME_H

#include "ir/property.h"

// A comparison of a variable that gets this index is left out, as if it held.
#define NO_VARIABLE UINT32_MAX

// Per role, each variable's new index. NULL keeps a role as it is.
typedef struct {
    const uint32_t *indices[ROLE_COUNT];
} Renaming;

// Terms that come to share a variable are added up. Where that would round, `exact` is cleared, and
// the result is of no use. Check the arena afterwards.
Formula formula_rename(const Formula *formula, const Renaming *renaming, Arena *arena, bool *exact);
// Whether it has an X_i whose entry is not 0.
bool formula_mentions(const Formula *formula, const signed char *inputs);

// Gathers the parts of an `and` or an `or`. Check the arena afterwards.
typedef struct {
    Arena *arena;
    Formula *parts;
    size_t count, capacity;
} FormulaList;

void formulas_add(FormulaList *list, Formula formula);
// Σ terms + constant, against zero. The terms are in order.
void formulas_compare(FormulaList *list, FormulaKind kind, const Term *terms, size_t count,
                      double constant);

static inline Formula formulas_join(const FormulaList *list, FormulaKind kind) {
    return (Formula){kind, .children = list->parts, .child_count = list->count};
}

#endif
