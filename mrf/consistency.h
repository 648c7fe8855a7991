// Generalized arc consistency: a label goes once some table allows no entry that has it.
#ifndef MILPC_MRF_CONSISTENCY_H
#define MILPC_MRF_CONSISTENCY_H

#include "mrf/field.h"

typedef struct {
    uint32_t variable, node;
} Removal;

typedef struct {
    Arena arena;
    const Field *field;
    const Factor *factors;
    bool *removed;  // per node
    uint32_t *left; // per variable, how many labels
    Removal *trail; // in the order of removal
    size_t trail_length;
    size_t *queue, head, tail; // a ring of the factors to revise
    bool *queued;
    bool *supported;       // per node; false between revisions
    const Factor *culprit; // the last table that allowed nothing
    size_t work;           // entries and labels looked at
} Propagation;

// Every table awaits its revision. The caller frees the arena even on failure.
bool propagation_begin(const Field *field, Propagation *propagation, Error *error);
// The node is not its variable's last.
void propagation_remove(Propagation *propagation, uint32_t variable, uint32_t node);
// Removes the variable's other nodes.
void propagation_fix(Propagation *propagation, uint32_t variable, uint32_t node);
// Removes labels until all are consistent and returns NO_VARIABLE, or until a variable has none
// left and returns that.
uint32_t propagation_run(Propagation *propagation);
// Back to a length that the trail had when all was consistent.
void propagation_undo(Propagation *propagation, size_t trail_length);

// One run from the start, whose result is `emptied`. It forbids what it removes in `node_cost`,
// which may be NULL.
bool field_propagate(const Field *field, double *node_cost, uint32_t *emptied, Error *error);

#endif
