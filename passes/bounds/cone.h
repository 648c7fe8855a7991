// The part of a circuit that some wires depend on, laid out for passes over lanes.
//
// Each wire in it gets a slot. A dead neuron gets none, and an active one shares its input's, so
// passes spend nothing on either. For neighbouring wires of a convolution, the cone is their
// receptive field.
#ifndef MILPC_PASSES_BOUNDS_CONE_H
#define MILPC_PASSES_BOUNDS_CONE_H

#include "ir/kernels/lanes.h"
#include "passes/bounds/circuit_bounds.h"
#include "support/tuning.h"

typedef uint32_t Slot;

// The slot of every wire that is zero. It holds zeros going forwards, and is ignored going back.
enum { ZERO_SLOT = 0 };

typedef struct {
    uint32_t neuron;
    Slot pre, out;
} ConeNeuron;

// How CROWN takes a neuron by its twin. The scale is 0 if it does not.
typedef struct {
    Lanes coefficient; // in the pass in hand
    Slot pre, out;     // the twin's
    double scale;
    Lines lines;
} ConeTwin;

// What a pass does at a staircase. Going back by value, it passes straight through. Only the first
// uses twins too.
typedef enum { BY_LINES_AND_TWINS, STAIRS_BY_LINES, STAIRS_BY_VALUE, STAIRS_STOP } StairRule;

typedef enum { SORT_RELU, SORT_STAIRS, SORT_CURVE, SORT_PRODUCTS } NeuronSort;

// A product, or without weights a run of the cone's unstable neurons, all of one sort.
typedef struct {
    const double *weights;
    Taps outputs, inputs;
    size_t first, end;
    NeuronSort sort;
} ConeStep;

typedef struct {
    const Circuit *circuit;
    const CircuitBounds *bounds;
    const Range *ranges; // per neuron, borrowed from `cone_begin` on
    Lanes *slots;        // coefficients after a backward pass, values after a forward one
    size_t slot_count, step_count, neuron_count, input_count, tap_count;
    size_t products;      // multiplications for each lane in one pass
    Wire *wire_at;        // per slot
    double *bias, *noise; // per slot
    double total_noise;
    Slot *slot_of; // per wire
    Wire *stable;  // the outputs of stable neurons that have an entry there
    size_t stable_count;
    ConeStep *steps; // last first, like `neurons`
    ConeNeuron *neurons;
    Lines *lines;    // beside those that are staircases or curves
    ConeTwin *twins; // beside all; NULL if the circuit has none
    Tap *inputs;     // the slot and, as its `weight`, the wire
    Tap *taps;
    uint64_t *pending; // a bit per wire that has a slot but no step yet
} Cone;

// What a pass does at the unstable ReLUs from `first` up to `end`.
typedef void NeuronPass(const Cone *cone, size_t first, size_t end, void *context);

// Makes room for any cone of the circuit; check the arena afterwards.
void cone_reserve(Cone *cone, const CircuitBounds *bounds, Arena *arena);
// A cone is made by `cone_begin`, `cone_need` for each wire, and `cone_finish`.
void cone_begin(Cone *cone, const Range *ranges);
Slot cone_need(Cone *cone, Wire wire);
void cone_finish(Cone *cone);
void cone_of_wires(Cone *cone, const Range *ranges, const Wire *wires, size_t count);

// The work of a pass in one lane, in multiplications or what takes as long.
static inline size_t cone_cost(const Cone *cone) {
    return cone->products + SLOT_COST * cone->slot_count;
}

// A backward pass starts from zeros, to which the caller adds its objectives.
void cone_clear(const Cone *cone);
// Carries the coefficients to the inputs. Adds the biases' share to `constant`, and to `error` what
// the slack and our rounding may have cost, the sum over the inputs included.
void cone_backward(const Cone *cone, NeuronPass *pass, void *context, StairRule rule,
                   Lanes *constant, Lanes *error);
// The last step of that, for a caller with a pass of its own.
void cone_sum_biases(const Cone *cone, Lanes *constant, Lanes *error);
// Writes each of these slots, in a lane, as a sum of the inputs and the unstable neurons' outputs.
// It lies within `error` of that plus `constant`.
void cone_linearize(const Cone *cone, const Slot *slots, size_t count, Lanes *constant,
                    Lanes *error);
// Adds the least value of the inputs' terms over a box, given per input wire, and the circuit's
// ball.
void cone_minimize(const Cone *cone, const Range *box, Lanes *sum);
// Turns the inputs' coefficients into the point where that is reached.
void cone_take_corner(const Cone *cone, const Range *box);
// Computes every slot from those of the inputs. The cone has no smooth units.
void cone_forward(const Cone *cone, NeuronPass *pass, void *context, StairRule rule);
// The same through the true units.
void cone_evaluate(const Cone *cone);

#endif
