// The parts from which a statement is built.
#ifndef MILPC_CHECKER_STATEMENT_SPELLING_H
#define MILPC_CHECKER_STATEMENT_SPELLING_H

#include "checker/statement/statement.h"
#include "support/inexact.h"

// An affine node, as it is gathered. Its rows will be the graph's next elements.
typedef struct {
    Graph *graph;
    uint32_t *starts;
    Element *sources;
    double *weights, *bias, *errors;
    size_t count, terms, capacities[5];
    bool inexact;
} SumList;

void sums_term(SumList *sums, Element source, double weight);
// Ends the row, and returns its element.
Element sums_end(SumList *sums, Inexact bias);
// Adds the node, unless it has no rows, under the name of `like`. Empties the list.
bool sums_add(SumList *sums, const Node *like, Rounding rounding, Error *error);
// The same without rounding, and then a unit on each row, the first of which it returns.
bool sums_add_units(SumList *sums, const Node *like, ActivationKind kind, Element *first,
                    Error *error);

// Leaves the greatest of each group in its first place, or with `sign` −1 the least.
bool spell_extremes(Graph *graph, const Node *like, Element *players, const uint32_t *starts,
                    size_t groups, double sign, Error *error);
// Ends with a node that has the ensemble's values. Before that comes, if it can fail, one element
// that is positive where it does, which is put in `failure`.
bool spell_trees(Graph *graph, const Node *node, Element *failure, Error *error);
// Replaces the problem's graph, and adds to its property that no table lacks an entry.
bool spell_graph(Problem *problem, bool spells_trees, Error *error);
// Makes the comparison that an element is not positive.
bool spell_comparison(Graph *graph, Element element, Formula *comparison, Error *error);

// Lends its name to the nodes that the property becomes.
extern const Node PROPERTY_NODE;

// Makes a copy whose nested `and`s and `or`s are merged, and whose order is that of its content.
bool formula_tidy(const Formula *formula, Arena *arena, Formula *tidy, Error *error);
// Turns the `or`s of a tidy property that would make too many cases into comparisons.
bool formula_limit_cases(Problem *problem, Error *error);
// Makes such a property what a statement has.
bool formula_list_cases(Problem *problem, Error *error);

#endif
