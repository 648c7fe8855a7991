// A network over one region, reduced to weighted sums and ReLUs: the form that bounds and the
// search work on, so that each is written for one nonlinearity.
//
// Its values are wires, numbered in an order of evaluation. The first wires are the inputs that
// are not fixed, or all if all are; every other is the output of a gate or of a neuron.
#ifndef MILPC_PASSES_BOUNDS_CIRCUIT_H
#define MILPC_PASSES_BOUNDS_CIRCUIT_H

#include "ir/operator.h"
#include "support/rounding.h"

typedef uint32_t Wire;

#define NO_WIRE UINT32_MAX

typedef struct {
    double lower, upper;
} Range;

static inline bool range_is_unstable(Range range) {
    return range.lower < 0 && range.upper > 0;
}

typedef struct {
    double slope, intercept;
} Chord;

// The line above relu over an unstable range. Its intercept is taken from the rounded slope, so the
// slope's own rounding costs nothing.
static inline Chord range_chord(Range range) {
    double slope = range.upper / (range.upper - range.lower);
    return (Chord){slope, greater(-slope * range.lower, (1 - slope) * range.upper)};
}

typedef enum { WIRE_INPUT, WIRE_SUM, WIRE_RELU } WireKind;

typedef struct {
    WireKind kind;
    uint32_t source; // the index of its gate or neuron
    // A sum's true value lies within `slack`, and its gate's error, of its bias plus its terms.
    double bias, slack;
    // What a backward pass must give up for each unit of its coefficient on this wire: those two,
    // and all the rounding that the coefficient takes part in.
    double noise;
} WireInfo;

typedef struct {
    Block block;              // its taps name wires, and its outputs are consecutive
    const Rounding *rounding; // of the layer that it comes from; NULL for none
    // Per output, the layer's bias and the terms that are folded into the wire's; NULL for just
    // that.
    const RowSum *folded;
} Gate;

// out = relu(pre). In a maximum, pre = right − left and maximum = left + out.
typedef struct {
    Wire pre, out;
    Wire left, right, maximum; // NO_WIRE outside a maximum
} Neuron;

typedef struct {
    Arena arena;
    size_t input_count, wire_count, gate_count, neuron_count, stage_count, tap_count;
    size_t products; // multiplications in one pass over all gates
    WireInfo *wires;
    double *lower, *upper; // per wire
    Gate *gates;
    Neuron *neurons;
    // Stage s is the neurons from stage_ends[s − 1] up to stage_ends[s]. None depends on another.
    uint32_t *stage_ends;
    Range *ranges;   // per neuron, of `pre`; kept by `circuit_refresh`
    double rounding; // the relative error of any sum in a backward pass
    size_t wire_capacity, gate_capacity, neuron_capacity, stage_capacity;
} Circuit;

// Building. After a failure to allocate, these return wire 0 and `circuit_finish` fails.
Wire circuit_add_input(Circuit *circuit, Range range);
// Copies the block's taps and numbers its outputs from the returned wire. They start unbounded and
// without a bias.
Wire circuit_add_gate(Circuit *circuit, const Block *block);
// Terms on NO_WIRE are left out.
Wire circuit_add_sum(Circuit *circuit, const Wire *wires, const double *weights, size_t count,
                     double bias);
// Gives a sum a bias that is only known to lie in a range.
void circuit_set_bias(Circuit *circuit, Wire sum, Range range);
// Gives the gate of a sum the errors of a layer. The circuit borrows both.
void circuit_set_rounding(Circuit *circuit, Wire sum, const Rounding *rounding,
                          const RowSum *folded);
Wire circuit_add_constant(Circuit *circuit, Range range);
Wire circuit_add_relu(Circuit *circuit, Wire pre);
// One round of a tournament: halves the list, and returns its new length.
size_t circuit_pair_off(Circuit *circuit, Wire *wires, size_t count);
void circuit_end_stage(Circuit *circuit);
// Narrows a wire's bounds.
void circuit_narrow(Circuit *circuit, Wire wire, Range range);
bool circuit_finish(Circuit *circuit, Error *error);

// A probe is a spare wire that one thread may aim at any other, to get its negative. Probes are
// added to a finished circuit, so that the number of threads does not change its rounding.
Wire circuit_add_probe(Circuit *circuit);
void circuit_aim_probe(Circuit *circuit, Wire probe, Wire wire);

// Narrows the wires from `first` up to `end` by intervals, and updates their noise.
void circuit_refresh(Circuit *circuit, Wire first, Wire end);
// Makes room for `circuit_localize`; check the arena afterwards.
void circuit_reserve_local(Circuit *local, const Circuit *circuit, Arena *arena);
// Makes `local` the circuit over a part of its region, where smaller values round less.
void circuit_localize(Circuit *local, const Circuit *circuit, const Range *box,
                      const Range *ranges);
size_t circuit_unstable_count(const Circuit *circuit, const Range *ranges);
void circuit_free(Circuit *circuit);

static inline Range circuit_range(const Circuit *circuit, Wire wire) {
    return (Range){circuit->lower[wire], circuit->upper[wire]};
}

static inline size_t circuit_stage_start(const Circuit *circuit, size_t stage) {
    return stage ? circuit->stage_ends[stage - 1] : 0;
}

#endif
