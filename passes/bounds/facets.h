// Planes above the ReLUs that read only inputs (Anderson et al.). The chord knows only the range of
// w·x + b. A plane gives each input its own share of w, and can touch the ReLU at a whole corner of
// the box, where bounds are mostly reached.
#ifndef MILPC_PASSES_BOUNDS_FACETS_H
#define MILPC_PASSES_BOUNDS_FACETS_H

#include "passes/bounds/cone.h"
#include "passes/proof/trace.h"

typedef struct {
    Wire input;
    float share, velocity;
    double weight, slope; // the neuron's, and that times the share
} FacetTerm;

// out ≤ intercept + Σ slope·input, with room for a pass's rounding.
typedef struct {
    FacetTerm *terms;
    size_t count; // 0 for a neuron that has no plane
    double intercept;
    Name name; // in a proof, of out − Σ slope·input
} Facet;

typedef struct {
    const CircuitBounds *bounds;
    Facet *of; // per neuron
    size_t count;
} Facets;

// Starts from the chords of the cone's neurons. Check the arena afterwards.
void facets_open(Facets *facets, const Cone *cone, Arena *arena);
// Hands `amounts` of a neuron's negative coefficient to the inputs.
void facet_backward(const Facet *facet, const Cone *cone, const FloatLanes *amounts,
                    Lanes *constant);
// Its value at the inputs' slots.
void facet_forward(const Facet *facet, const Cone *cone, Lanes *values);
// Tilts it, so that it is lower at the inputs' slots in the lanes that use it most.
void facet_tilt(Facets *facets, uint32_t neuron, const Cone *cone, const FloatLanes *amounts,
                float rate);
// Names the planes as they stand, and adds their proofs to the chain.
void facets_prove(Facets *facets, Trace *trace);

#endif
