// What a proof refutes: a problem spelled out in sums and a few kinds of unit, with its property as
// a list of cases, and names for the values that steps speak of. The prover starts from it too.
#ifndef MILPC_CHECKER_STATEMENT_STATEMENT_H
#define MILPC_CHECKER_STATEMENT_STATEMENT_H

#include "checker/format.h"
#include "ir/problem.h"

// A defined value own − scale·other. The scale is 0 for one of any other form.
typedef struct {
    Name own, other;
    double scale;
} TwinDifference;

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
    // The last names are those of the sums that a proof defines.
    size_t defined_count;
    TwinDifference *differences; // beside them
} Statement;

// Borrows from `stated`. Free the statement's graph, even after a failure.
bool statement_make(const Problem *stated, bool spells_trees, Statement *statement, Error *error);

// The node whose operand has this name. For a comparison or a definition it is a later one.
const Node *statement_reader(const Statement *statement, Name name);
// Finds the activation or the curve that has this operand.
bool statement_unit(const Statement *statement, Name operand, Element *unit);

#endif
