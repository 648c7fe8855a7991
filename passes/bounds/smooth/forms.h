// Affine forms in a relaxation's inputs, which give each lane's slots their ranges in one forward
// pass. A form has a generator per input, a centre, and a remainder for all else.
#ifndef MILPC_PASSES_BOUNDS_SMOOTH_FORMS_H
#define MILPC_PASSES_BOUNDS_SMOOTH_FORMS_H

#include "passes/bounds/smooth/relaxation.h"

void forms_reserve(LaneRelaxation *relaxation, size_t most, Arena *arena);
void forms_open(LaneRelaxation *relaxation);

// The steps of `relaxation_draw`. A neuron has its lines.
void forms_begin(LaneRelaxation *relaxation);
void forms_through_gate(LaneRelaxation *relaxation, const ConeStep *step);
void forms_through_neuron(LaneRelaxation *relaxation, size_t neuron, NeuronSort sort);

// The generators, in the order of the cone's inputs; then the centre, and the remainder.
static inline Lanes *form_of(const LaneRelaxation *relaxation, Slot slot) {
    return relaxation->forms + slot * (relaxation->generators + 2);
}

#endif
