// The part of a circuit that some wires depend on, laid out for passes over lanes.
//
// Each wire in it gets a slot. A dead neuron gets none, and an active one shares its input's, so
// passes spend nothing on either. For neighbouring wires of a convolution, the plan is their
// receptive field.
#ifndef MILPC_PASSES_CIRCUIT_PLAN_H
#define MILPC_PASSES_CIRCUIT_PLAN_H

#include "ir/kernels/lanes.h"
#include "passes/circuit/circuit.h"

typedef uint32_t Slot;

// The slot of every wire that is zero. It holds zeros going forwards, and is ignored going back.
enum { ZERO_SLOT = 0 };

typedef struct {
    uint32_t neuron;
    Slot pre, out;
} PlanNeuron;

// A product, or without weights a run of the plan's open neurons.
typedef struct {
    const double *weights;
    Taps outputs, inputs;
    size_t first, end;
} Step;

typedef struct {
    const Circuit *circuit;
    const Range *ranges; // per neuron, borrowed from `plan_begin` to `plan_finish`
    Lanes *slots;        // coefficients after a backward pass, values after a forward one
    size_t slot_count, step_count, neuron_count, input_count, tap_count;
    size_t products;      // multiplications for each lane in one pass
    Wire *wire_at;        // per slot
    double *bias, *noise; // per slot
    double total_noise;
    Slot *slot_of; // per wire
    Wire *stable;  // the outputs of stable neurons that have an entry there
    size_t stable_count;
    Step *steps; // last first, like `neurons`
    PlanNeuron *neurons;
    Tap *inputs; // the slot and, as its `weight`, the wire
    Tap *taps;
    uint64_t *pending; // a bit per wire that has a slot but no step yet
} Plan;

// What a pass does at the open neurons from `first` up to `end`.
typedef void NeuronPass(const Plan *plan, size_t first, size_t end, void *context);

// Makes room for any plan of the circuit; check the arena afterwards.
void plan_reserve(Plan *plan, const Circuit *circuit, Arena *arena);
// A plan is made by `plan_begin`, `plan_need` for each wire, and `plan_finish`.
void plan_begin(Plan *plan, const Range *ranges);
Slot plan_need(Plan *plan, Wire wire);
void plan_finish(Plan *plan);

// Multiplications that take as long as all else that a pass does for a slot.
enum { SLOT_COST = 16 };

// The work of a pass in one lane, in multiplications or what takes as long.
static inline size_t plan_cost(const Plan *plan) {
    return plan->products + SLOT_COST * plan->slot_count;
}

// A backward pass starts from zeros, to which the caller adds its objectives.
void plan_clear(const Plan *plan);
// Carries the coefficients to the inputs. Adds the biases' share to `constant`, and to `error` what
// the slack and our rounding may have cost, the sum over the inputs included.
void plan_backward(const Plan *plan, NeuronPass *pass, void *context, Lanes *constant,
                   Lanes *error);
// Adds the least value of the inputs' terms over a box, given per input wire.
void plan_minimize(const Plan *plan, const Range *box, Lanes *sum);
// Turns the inputs' coefficients into the corner of the box where that is reached.
void plan_take_corner(const Plan *plan, const Range *box);
// Computes every slot from those of the inputs.
void plan_forward(const Plan *plan, NeuronPass *pass, void *context);
// The same through true ReLUs.
void plan_evaluate(const Plan *plan);

#endif
