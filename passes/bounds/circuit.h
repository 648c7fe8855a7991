// A network over one region, reduced to weighted sums, ReLUs, staircases and smooth units: the form
// that bounds and the search work on.
//
// Its values are wires, numbered in an order of evaluation. The first wires are the inputs that
// are not fixed, or all if all are; every other is the output of a gate or of a neuron.
// Gates borrow their layer's weights, so a convolution is stored once. A finished circuit never
// changes: what is learnt of its wires goes into a `CircuitBounds`.
#ifndef MILPC_PASSES_BOUNDS_CIRCUIT_H
#define MILPC_PASSES_BOUNDS_CIRCUIT_H

#include "checker/format.h"
#include "ir/operator.h"
#include "ir/problem.h"
#include "passes/bounds/input_set.h"

typedef uint32_t Wire;

#define NO_WIRE UINT32_MAX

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

// A probe is the negative of whichever wire a `CircuitBounds` aims it at.
typedef enum { WIRE_INPUT, WIRE_SUM, WIRE_RELU, WIRE_STAIRS, WIRE_SMOOTH, WIRE_PROBE } WireKind;

typedef struct {
    WireKind kind;
    uint32_t source; // the index of its gate, neuron or probe
    // A sum's true value lies within `slack`, and its gate's error, of its bias plus its terms.
    double bias, slack;
} WireInfo;

typedef struct {
    Block block;              // its taps name wires, and its outputs are consecutive
    const Rounding *rounding; // of the layer that it comes from; NULL for none
    // Per output, the layer's bias and the terms that are folded into the wire's; NULL for just
    // that.
    const RowSum *folded;
} Gate;

// A curve of a neuron's `pre`, or else a sum of products.
typedef struct {
    const Curve *curve;
    const Wire *factors; // in pairs
    size_t terms;
    const RunError *run;
} SmoothUnit;

// A neuron of an earlier network that nearly agrees with this one. The operand of the neuron
// `difference` is this one's, less `scale` times the twin's.
typedef struct {
    uint32_t neuron, difference;
    double scale;
    // A checker relates whole leaky units, not their hinges, and so pays for the noise of the
    // twin's unit too.
    Wire unit;
    double unit_noise_weight;
} Twin;

// out = relu(pre). In a maximum, pre = right − left and maximum = left + out.
typedef struct {
    Wire pre, out;
    Wire left, right, maximum; // NO_WIRE outside a maximum
    float quantum;             // `pre` of a staircase is a multiple of this, unless it is 0
    const Unit *stairs;        // what it is in place of a ReLU, or NULL
    const SmoothUnit *smooth;  // likewise
    const Twin *twin;          // may be NULL
    // Nothing reads it: it is there so that its operand gets a range. Its twin is the neuron that
    // it serves.
    bool is_difference;
} Neuron;

static inline bool neuron_is_unstable(const Neuron *neuron, Range range) {
    if (neuron->smooth || neuron->is_difference)
        return true;
    return neuron->stairs ? !stairs_are_flat(neuron->stairs, range) : range_is_unstable(range);
}

// The wires that a neuron reads.
static inline size_t neuron_operands(const Neuron *neuron, const Wire **wires) {
    bool multiplies = neuron->smooth && neuron->smooth->terms;
    *wires = multiplies ? neuron->smooth->factors : &neuron->pre;
    return multiplies ? 2 * neuron->smooth->terms : 1;
}

// What a wire is in a proof's statement: sign·value + offset.
typedef struct {
    Name value;   // NO_NAME if it has none
    Name operand; // of a neuron's output: the first of its unit
    double sign, offset;
    double left;  // of a leaky unit's hinge: the unit's other slope
    bool implied; // the property does not say that it is not positive, but intervals do
} WireName;

// A pass sums the biases in runs of this many, so that few roundings pile up.
enum { BIAS_RUN = 128 };

// The wires that one node of the graph became. Those of a linear node do not depend on each other.
typedef struct {
    const Node *node; // NULL for the inputs, and for what the property adds
    Wire first, end;
    size_t products;
} Layer;

typedef struct {
    Arena arena;
    size_t input_count, wire_count, gate_count, neuron_count, stage_count, tap_count;
    size_t layer_count, probe_count, stairs_count, smooth_count, twin_count;
    size_t term_count; // of all sums of products
    size_t products;   // multiplications in one pass over all gates
    WireInfo *wires;
    Range *known;   // per wire, from the bounds of the graph
    InputSet *sets; // per input; NULL if all are continuous
                    // Its centre is by input wires. May be NULL.
    const InputBall *ball;
    bool lacks_ball_rows;  // no wire says so, and only passes know it
    Prover *prover;        // NULL unless a proof is written
    WireName *names;       // per wire, for that
    bool sums_keep_bounds; // since intervals would say more of them than a checker's do
    Layer *layers;
    Gate *gates;
    Neuron *neurons;
    // Stage s is the neurons from stage_ends[s − 1] up to stage_ends[s]. None depends on another.
    uint32_t *stage_ends;
    // The relative error, in a backward pass, of a coefficient or the sum of the biases; and that
    // with the sum over all neurons, or all inputs.
    double rounding, serial_rounding;
    size_t wire_capacity, gate_capacity, neuron_capacity, stage_capacity, layer_capacity;
} Circuit;

// Building. After a failure to allocate, these return wire 0 and `circuit_finish` fails.
// Room that is not used costs nothing, and growing would copy.
void circuit_reserve(Circuit *circuit, size_t wires);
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
Wire circuit_add_stairs(Circuit *circuit, Wire pre, const Unit *unit, double quantum);
// The circuit borrows what the unit points to.
Wire circuit_add_smooth(Circuit *circuit, Wire pre, SmoothUnit unit);
// One round of a tournament: halves the list, and returns its new length.
size_t circuit_pair_off(Circuit *circuit, Wire *wires, size_t count);
void circuit_end_stage(Circuit *circuit);
// Makes a layer of the wires since the last one, if there are any.
void circuit_end_layer(Circuit *circuit, const Node *node);
// Without a prover these do nothing. A wire keeps its first name.
void circuit_name(Circuit *circuit, Wire wire, WireName name);
void circuit_name_unit(Circuit *circuit, Wire out, Name operand, double left);
// Narrows what is known of a wire.
void circuit_assume(Circuit *circuit, Wire wire, Range range);
// Adds the probes, which are the last wires, and checks the circuit.
bool circuit_finish(Circuit *circuit, size_t probe_count, Error *error);

// Checks the order of the wires, and that gates, neurons, stages and layers are what they claim.
bool circuit_check(const Circuit *circuit, Error *error);
// `layer_count` for a wire past the last layer.
size_t circuit_layer_of(const Circuit *circuit, Wire wire);
void circuit_free(Circuit *circuit);

static inline bool circuit_is_discrete(const Circuit *circuit) {
    return circuit->sets || circuit->stairs_count;
}

// NULL for an input that is continuous.
static inline const InputSet *input_set(const Circuit *circuit, Wire input) {
    const InputSet *set = circuit->sets ? &circuit->sets[input] : NULL;
    return set && (set->whole || set->level_count) ? set : NULL;
}

static inline double input_nearest(const Circuit *circuit, Wire input, double value) {
    return input_set(circuit, input) ? set_nearest(&circuit->sets[input], value) : value;
}

static inline Wire circuit_probe(const Circuit *circuit, size_t index) {
    return (Wire)(circuit->wire_count - circuit->probe_count + index);
}

static inline size_t circuit_stage_start(const Circuit *circuit, size_t stage) {
    return stage ? circuit->stage_ends[stage - 1] : 0;
}

#endif
