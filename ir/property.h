// Properties: and/or trees over linear comparisons of a graph's variables.
#ifndef MILPC_IR_PROPERTY_H
#define MILPC_IR_PROPERTY_H

#include "ir/graph.h"

// Frontends refuse deeper formulas, so that walking one may recurse.
enum { MAX_FORMULA_DEPTH = 1000 };

// A coefficient on graph->variables[role][index].
typedef struct {
    Role role;
    uint32_t index;
    double coefficient;
} Term;

// For qsort: by role, and then by index.
static inline int compare_terms(const void *first, const void *second) {
    const Term *a = first;
    const Term *b = second;
    return a->role != b->role ? (int)a->role - (int)b->role
                              : (a->index > b->index) - (a->index < b->index);
}

// Terms are sorted by (role, index), name each variable once, and are finite and not zero.
typedef struct {
    const Term *terms;
    size_t count;
    double constant;
    // What reading it has rounded away: its true value lies within `constant_error`, plus
    // `relative_error` times the sum of its terms' sizes.
    double constant_error, relative_error;
    double largest_variable; // beyond this, the typed arithmetic that it spells may overflow; or 0
    uint32_t name;           // of its value, in a proof's statement
} Expression;

typedef enum {
    FORMULA_AT_MOST, // expression ≤ 0
    FORMULA_BELOW,   // expression < 0
    FORMULA_EQUAL,   // expression = 0
    FORMULA_AND,     // true without children
    FORMULA_OR,      // false without children
} FormulaKind;

typedef struct Formula {
    FormulaKind kind;
    Expression expression;
    const struct Formula *children;
    size_t child_count;
} Formula;

static inline bool formula_is_comparison(const Formula *formula) {
    return formula->kind != FORMULA_AND && formula->kind != FORMULA_OR;
}

// Whether it compares one input with a constant, so that a box can stand for it.
static inline bool formula_is_input_bound(const Formula *formula) {
    return formula_is_comparison(formula) && formula->expression.count == 1 &&
           formula->expression.terms->role == ROLE_INPUT;
}

static inline bool formula_compares_inputs(const Formula *formula) {
    const Expression *expression = &formula->expression;
    return formula_is_comparison(formula) &&
           (expression->count == 0 || expression->terms[expression->count - 1].role == ROLE_INPUT);
}

static inline bool expression_is_exact(const Expression *expression) {
    return expression->constant_error == 0 && expression->relative_error == 0;
}

static inline Element term_element(const Graph *graph, const Term *term) {
    return graph->variables[term->role][term->index];
}

// `values`, `lower` and `upper` have an entry per element of the graph.
double expression_value(const Graph *graph, const Expression *expression, const double *values);
// Of its true value, rounded outwards.
void expression_range(const Graph *graph, const Expression *expression, const double *lower,
                      const double *upper, double *least, double *greatest);

#endif
