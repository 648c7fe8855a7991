// The linear relaxation of a cone with smooth units, over sixteen subproblems at once. Unlike in an
// ascent, each lane has its own range for every slot, and so its own lines for every unit.
#ifndef MILPC_PASSES_BOUNDS_SMOOTH_RELAXATION_H
#define MILPC_PASSES_BOUNDS_SMOOTH_RELAXATION_H

#include "passes/bounds/cone.h"
#include "passes/proof/trace.h"

enum { BELOW, ABOVE };

enum { DEMAND_NONE, DEMAND_COARSE, DEMAND_FINE };

typedef struct {
    Lanes lower, upper;
} LaneRange;

// Of any neuron but a sum of products.
typedef struct {
    Lanes slope[2], offset[2];
    // A curve's range as it was drawn, which clipping may have narrowed since, and its end values.
    LaneRange over;
    Lanes from, to;
    // From 0 to 1: a ReLU's lower slope, or how far along its range a curve's tangent touches.
    FloatLanes choice;
} LaneLines;

// side·(slot − limit) ≤ 0. A wire of a goal is one, and so is a split.
typedef struct {
    Slot slot;
    int8_t side;
    bool is_margin; // it is to be minimized, and has the limit 0
    bool is_riser;  // a staircase's argument keeps to the step that has the limit
    int8_t heading; // of the multiplier's last move
    double limit;
    double multiplier, stride; // without a stride the multiplier stays as it is
} Restriction;

// A riser's limit stands for the reals up to the next double.
static inline double restriction_limit(const Restriction *restriction) {
    double limit = restriction->limit;
    return restriction->is_riser ? restriction->side * round_up(restriction->side * limit) : limit;
}

typedef struct {
    Restriction *at;
    size_t count;
} Restrictions;

typedef struct {
    Cone *cone;
    int lanes;          // in use; the others hold harmless numbers
    size_t generators;  // of its affine forms; 0 if it has none
    LaneRange *ranges;  // per slot
    LaneLines *lines;   // per neuron of the cone
    FloatLanes *tilts;  // per term of a product, from −1 to 1: between McCormick's two planes
    size_t *first_tilt; // per neuron of the cone
    Lanes *values;      // per slot, for whoever runs forwards
    Restrictions restrictions[LANES];
    Lanes empty;        // not 0 where ranges have crossed
    bool keeps_choices; // from the batch before
    // A lane may have the noise of its own ranges in place of the root's.
    bool localized;
    Lanes *noise; // per slot
    CircuitBounds local;
    // For a proof, in which each lane has a scope. Forms then narrow only the slots that units or
    // restrictions read, since each such range is a lemma.
    Trace *trace; // NULL without a prover
    ProofScope scopes[LANES];
    uint8_t *demands;   // per slot
    LaneRange *formed;  // per slot, what its form gave
    Lanes *form_slopes; // per neuron of the cone

    // For forms.c.
    Lanes *forms;
    Tap *form_taps;
    size_t most_generators;
    double form_rounding;
} LaneRelaxation;

// Makes room for any cone of the circuit; check the arena afterwards.
void relaxation_reserve(LaneRelaxation *relaxation, Cone *cone, Trace *trace,
                        size_t most_generators, Arena *arena);
// Takes up the cone as it stands, with forms of so many generators, if there is room for them. With
// fewer than the cone has inputs, each lane gives them to its own first inputs that vary.
void relaxation_open(LaneRelaxation *relaxation, size_t generators);

// A batch starts from the root's ranges and noise, without restrictions. The caller narrows them,
// and then calls `relaxation_draw`.
void relaxation_begin(LaneRelaxation *relaxation, int lanes);
void relaxation_narrow(LaneRelaxation *relaxation, int lane, Slot slot, Range range);
// Carries the ranges forwards, by affine forms if it has them, and draws every unit's lines.
void relaxation_draw(LaneRelaxation *relaxation);
// Gives a lane the noise of its ranges as they stand.
void relaxation_localize(LaneRelaxation *relaxation, int lane);
// The range of a staircase's argument, with its splits' own limits in place of those rounded out.
Range relaxation_steps(const LaneRelaxation *relaxation, int lane, Slot slot);
// Moves a curve's line on one side to where its choice says.
void relaxation_redraw(LaneRelaxation *relaxation, size_t neuron, int lane, int side);

// Carries the coefficients that the caller has put into the cone's slots to the inputs. `least`
// holds a constant, and gains the least value of the rest. `error` is what rounding took from that.
void relaxation_backward(const LaneRelaxation *relaxation, Lanes *least, Lanes *error);
// Fills `values` at the corner where that pass had its least value, by the lines that it used.
void relaxation_forward(const LaneRelaxation *relaxation);

// Whether it has no more than a number and its neighbours in float32.
static inline bool range_is_point(Range range) {
    return range.upper - range.lower <= 2 * FLT_EPSILON * range_magnitude(range);
}

static inline Range lane_range(const LaneRelaxation *relaxation, Slot slot, int lane) {
    return (Range){relaxation->ranges[slot].lower.at[lane],
                   relaxation->ranges[slot].upper.at[lane]};
}

static inline const SmoothUnit *smooth_unit(const Cone *cone, size_t neuron) {
    return cone->circuit->neurons[cone->neurons[neuron].neuron].smooth;
}

#endif
