// The steps of a search over trees. A proof has no dead cells or leaves, only boxes and messages.
#ifndef MILPC_SEARCH_ENSEMBLE_PROOF_H
#define MILPC_SEARCH_ENSEMBLE_PROOF_H

#include "passes/proof/trace.h"
#include "search/ensemble/space.h"
#include "search/ensemble/tree_field.h"

typedef struct {
    Trace trace;
    const Space *space;
    const Formula *const *sources; // per row, its comparison or NULL. An equation has two rows.
} DescentProof;

// That the weighted rows leave no point, by the field's messages unless `plain`.
void descent_prove_closed(DescentProof *proof, const TreeField *field, const double *multipliers,
                          bool plain);
// Leaves the scope in hand, for one below a slab of an input and one from it on.
void space_prove_split(const Space *space, Trace *trace, size_t variable, size_t slab,
                       ProofScope sides[2]);

#endif
