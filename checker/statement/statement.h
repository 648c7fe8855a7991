// What a proof refutes: a problem spelled out in sums and a few kinds of unit, with its property as
// a list of cases, and names for the values that steps speak of. The prover starts from it too.
#ifndef MILPC_CHECKER_STATEMENT_STATEMENT_H
#define MILPC_CHECKER_STATEMENT_STATEMENT_H

#include "checker/format.h"
#include "ir/problem.h"

typedef struct {
    // Its graph has inputs, sums, activations other than clamps, curves, sums of products, and
    // perhaps ensembles. Its property is an `and` of comparisons and, last, an `or` of `and`s of
    // them.
    Problem problem;
    const Formula *cases; // that `or`
    Formula typed;        // the property as it was stated, for the limits of its own arithmetic
    Element *named;       // per name
    size_t name_count;
    Name *name_of;     // per element: one of its names, or NO_NAME
    Name *first_names; // per node: that of its first operand
} Statement;

// Borrows from `stated`. Free the statement's graph, even after a failure.
bool statement_make(const Problem *stated, bool spells_trees, Statement *statement, Error *error);

#endif
