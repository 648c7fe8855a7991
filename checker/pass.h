// One backward pass, for up to sixteen sums at a time.
//
// A sum starts from multiples of some values. Each value is then replaced by a lower bound in terms
// of its operands, until only inputs and ensembles are left.
#ifndef MILPC_CHECKER_PASS_H
#define MILPC_CHECKER_PASS_H

#include "checker/state.h"

_Static_assert((int)MOST_SUMS == (int)LANES, "each sum of a step has a lane");

// Encloses a value's coefficient, in each lane.
typedef struct {
    Lanes low, minus_high;
} Coefficient;

// An operand's slopes, where some lane has its own.
typedef struct {
    Lanes below, above, shift;
    Name name;
} TunedSlopes;

// A value at which the pass has ended, and its coefficient.
typedef struct {
    Lanes coefficient;
    Element value;
} PassEnd;

// The lowest line of one slope on one side of a curve, over a range.
typedef struct {
    Range x;
    double slope, offset;
    bool known;
} CurveOffset;

typedef struct {
    CheckState *state;
    int lanes;
    Coefficient *coefficients; // per element, and zero between passes
    uint64_t *waiting;         // a bit per element that has one
    uint32_t *tuned_at;        // per name: one more than its place in `tuned`, or 0
    TunedSlopes *tuned;
    size_t tuned_count, tuned_capacity;
    CurveOffset *offsets; // two per element
    // For one block.
    Lanes *rows;
    uint32_t *row_weights;
    Tap *columns;
    double *low, *minus_high;

    Range *rooms; // per input, for a ball

    // The multiples are at least `constant`, plus each end times its coefficient.
    Lanes constant;
    PassEnd *ends;
    size_t end_count, end_capacity;
} BackwardPass;

bool pass_reserve(BackwardPass *pass, CheckState *state);
void pass_add_multiple(BackwardPass *pass, int lane, Element value, double multiplier);
// Takes an entry for a slope or a shift.
bool pass_tune(BackwardPass *pass, int lane, ProofEntry entry);
bool pass_run(BackwardPass *pass);

// For the pass's own files. These replace a unit's value, which has the coefficients `c`.
void relax_activation(BackwardPass *pass, const Node *node, Element index, const Lanes *c);
void relax_curve(BackwardPass *pass, const Node *node, Element index, const Lanes *c);
void relax_products(BackwardPass *pass, const Node *node, Element index, const Lanes *c);

// In terms of its twin, and of the difference of their operands.
void relax_twin(BackwardPass *pass, Element value, const DrawnSlopes *drawn, const Lanes *c);
// Whether a name is that of an operand less a multiple of an earlier, like unit's.
bool are_twins(const Wiring *wiring, Name operand, Name difference);

static inline Coefficient *pass_coefficient(BackwardPass *pass, Element value) {
    pass->waiting[value / 64] |= (uint64_t)1 << (value % 64);
    return &pass->coefficients[value];
}

// NULL unless the last lines name it.
static inline const DrawnSlopes *drawn_slopes(const CheckState *state, Name name) {
    return state->slopes[name].edition == state->edition ? &state->slopes[name] : NULL;
}

static inline Name first_operand(const CheckState *state, const Node *node) {
    return state->wiring->statement->first_names[node->place];
}

// Raises bounds on the constant plus the ends by the statement's ball, if all ends are inputs.
void pass_raise_by_ball(const BackwardPass *pass, Lanes *least);
// The least value of lane 0's ends together, by the messages that follow at the cursor.
bool messages_least(BackwardPass *pass, ProofCursor *cursor, bool computes, double *least);

#endif
