// The elementwise nonlinearities. Each is one file here and one row of the table in unit.c, and all
// else knows it only through that row.
#ifndef MILPC_IR_UNITS_UNIT_H
#define MILPC_IR_UNITS_UNIT_H

#include "ir/graph.h"
#include "support/range.h"

// A unit over a range: its value at `knot`, its slopes on either side, and, if there are two kinks,
// where it turns flat again. These give its lines, its splits and its MILP rows.
typedef struct {
    int kinks;
    double knot, value, left, right, end;
} Pieces;

typedef struct {
    const char *name;
    bool (*well_formed)(const Activation *activation, size_t size);
    // A NaN stays one, so that an overflow cannot pass for a value.
    double (*value)(const Activation *activation, size_t index, double x);
    // A unit has one of the two. Over infinite ends it has all its kinks.
    Pieces (*pieces)(const Activation *activation, size_t index, double from, double to);
    // A staircase rises through whole numbers. This is the least double that reaches `level`.
    double (*riser)(double level);
    bool is_partial; // it has values only from `low` to `high`
} Unit;

extern const Unit RELU_UNIT, LEAKY_UNIT, CLAMP_UNIT, WITHIN_UNIT, STEP_UNIT, ABOVE_UNIT, SIGN_UNIT,
    FLOOR_UNIT, ROUND_UNIT;

const Unit *unit_of(const Activation *activation);

static inline bool node_is_staircase(const Node *node) {
    return node->kind == OP_ACTIVATION && unit_of(&node->activation)->riser;
}

static inline Pieces straight_piece(double knot, double value, double slope) {
    return (Pieces){.knot = knot, .value = value, .left = slope, .right = slope};
}

static inline double unit_value(const Node *node, size_t index, double x) {
    return unit_of(&node->activation)->value(&node->activation, index, x);
}

static inline Pieces unit_pieces(const Node *node, size_t index, double from, double to) {
    return unit_of(&node->activation)->pieces(&node->activation, index, from, to);
}

static inline Pieces unit_all_pieces(const Node *node, size_t index) {
    return unit_pieces(node, index, -INFINITY, INFINITY);
}

static inline double unit_derivative(const Node *node, size_t index, double x) {
    return unit_pieces(node, index, x, x).right;
}

// Such a piece is a product, which has its node's errors. Only the one left of zero may be.
static inline bool slope_multiplies(double slope) {
    return slope != 0 && slope != 1;
}

// Encloses the unit over a range, with its node's errors. Returns whether it stays finite.
bool unit_enclose(const Node *node, size_t index, double from, double to, double *lower,
                  double *upper);

// Two parallel lines: the unit lies within `gap` of slope·x + offset, with its stored errors.
typedef struct {
    double slope, offset, gap;
} Band;

Band unit_band(const Node *node, size_t index, double from, double to);

#endif
