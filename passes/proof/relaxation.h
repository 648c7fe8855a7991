// The steps of a relaxation with smooth units.
#ifndef MILPC_PASSES_PROOF_RELAXATION_H
#define MILPC_PASSES_PROOF_RELAXATION_H

#include "passes/bounds/smooth/relaxation.h"
#include "passes/proof/lemmas.h"

// Notes which slots the cone's units read, and which are wires of a property.
void relaxation_find_demands(LaneRelaxation *relaxation);
// Adds to each lane's scope what `relaxation_draw` has just found. A forward form's range is
// claimed of a backward pass along the same slopes, which is never looser.
void relaxation_prove_ranges(LaneRelaxation *relaxation);
// The lines of a lane's last pass, and the start of its sum. The caller adds claims, and ends it.
void relaxation_trace_sum(const LaneRelaxation *relaxation, int lane);

static inline WireName slot_name(const Cone *cone, Slot slot) {
    return slot == ZERO_SLOT ? (WireName){.value = NO_NAME}
                             : wire_name(cone->bounds, cone->wire_at[slot]);
}

#endif
