// What one thread of the checker knows of the points that are left, in the scope in hand.
//
// All arithmetic in this folder rounds towards −∞, unless a comment says otherwise. So a sum of
// products is a true lower bound, and an upper bound is the negative of one.
#ifndef MILPC_CHECKER_STATE_H
#define MILPC_CHECKER_STATE_H

#include "checker/reader.h"
#include "checker/statement/statement.h"
#include "ir/box.h"
#include "ir/kernels/lanes.h"
#include "ir/operator.h"

// A statement's graph, as all threads read it.
typedef struct {
    const Statement *statement;
    const Graph *graph;
    Box box;
    Element *original;    // per element: what it is a plain copy of, or itself
    uint32_t *node_of;    // per element
    uint32_t *block_of;   // per element of a linear node
    double *biases;       // likewise
    size_t *first_blocks; // per node, and one more
    Block *blocks;        // they read originals
} Wiring;

bool wiring_build(Wiring *wiring, const Statement *statement, Arena *arena, Error *error);

static inline Element wiring_value(const Wiring *wiring, Name name) {
    return wiring->original[wiring->statement->named[name]];
}

static inline const Node *wiring_node(const Wiring *wiring, Element element) {
    return &wiring->graph->nodes[wiring->node_of[element]];
}

// The slopes at an operand, for a positive and for a negative coefficient on its unit.
typedef struct {
    double below, above;
    double difference; // its name, if they are slopes in the difference from a twin; else −1
    double edition;    // they count only while this is the state's
} DrawnSlopes;

typedef struct {
    double *address, value;
} Undo;

// What a scope changes is a double, and goes through `state_set`, so that it can be undone.
typedef struct {
    const Wiring *wiring;
    Arena arena;
    Error error;
    // Per element. An end that is not 0 in `open` is left out.
    double *lower, *upper, *open_lower, *open_upper;
    double *noise;   // how far it may lie from what its operands give
    double *quantum; // a power of two that divides it, or 0
    // How many nodes, from the first, have finite ranges; cannot overflow; have seen their
    // operands' latest ranges.
    double enclosed, safe, fresh;
    DrawnSlopes *slopes; // per name
    double edition, editions;
    double *case_editions; // per case: it is left while this is `case_edition`
    double case_edition, cases_left;
    double clause_count;
    bool refuted; // no point is left

    size_t depth;
    Undo *undo;
    size_t undo_count, undo_capacity;
    // For an ensemble.
    Tally *tallies;
    double *feature_lower, *feature_upper;
} CheckState;

// Starts from the statement's box.
bool state_open(CheckState *state, const Wiring *wiring);
void state_set(CheckState *state, double *address, double value);
// Undoes all but so many changes.
void state_undo(CheckState *state, size_t count);

// The closure of the part of a value's range that meets the limit. Its ends cross if there is none.
Range state_within(const CheckState *state, Element value, Limit limit);
void state_assume(CheckState *state, Element value, Limit limit);
// Narrows the inputs to a box, with what executions round its points to.
void state_assume_box(CheckState *state, const Box *box);
// Narrows the nodes before `end` by intervals. Stops at one that may leave its domain.
void state_enclose(CheckState *state, size_t end);
// Out of turn, for a sum of inputs.
bool state_enclose_sum(CheckState *state, Element value);
// The value of a name, which must have been enclosed. So has all that it depends on.
bool state_value(CheckState *state, Name name, Element *value);

static inline Range state_range(const CheckState *state, Element value) {
    return (Range){state->lower[value], state->upper[value]};
}

// Without its open ends, which may be halfway between two values of the type.
Range state_feature_range(const CheckState *state, Element feature, FloatType type);
// The first and the last step of a staircase over an operand's range.
Range state_levels(const CheckState *state, ActivationKind kind, Element operand);

static inline double least_product(double coefficient, Range range) {
    return lesser(coefficient * range.lower, coefficient * range.upper);
}

#endif
