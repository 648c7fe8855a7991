// A property as a short list of cases, each a conjunction. Disjunctions that would make the list
// long stay whole, as conjuncts, so nothing blows up into a normal form.
#ifndef MILPC_SEARCH_CASES_H
#define MILPC_SEARCH_CASES_H

#include "ir/box.h"
#include "ir/problem.h"

typedef struct {
    const uint32_t *conjuncts; // indices into Cases.formulas
    size_t count;
    size_t number; // its place before any were removed
} Case;

typedef struct {
    Arena arena;
    // The first `shared_count` belong to every case. The bounds on inputs that hold in every case
    // are left out, since the problem's box has them.
    const Formula **formulas;
    size_t formula_count, formula_capacity, shared_count;
    Case *items;
    size_t count;
} Cases;

bool cases_split(Cases *cases, const Formula *property, Error *error);
// The box of a case, within that of the whole property, and an inner one if that is.
bool cases_box(const Cases *cases, size_t index, const Box *region, Box *box, Error *error);

#endif
