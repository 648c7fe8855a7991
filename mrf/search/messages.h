// Kolmogorov's sequential tree-reweighted message passing, an ascent on the dual of LP-S that costs
// far less than the LP. Messages move cost between an edge and its ends and keep every energy, so
// the sum of the tables' least entries is a bound whatever they are.
#ifndef MILPC_MRF_SEARCH_MESSAGES_H
#define MILPC_MRF_SEARCH_MESSAGES_H

#include "mrf/field.h"
#include "support/job.h"

typedef struct {
    Field *field;
    Arena arena;
    size_t *first; // per edge: its first variable's messages start here, and its second's follow
    double *moved; // from the edge to the node; −INFINITY once the node is forbidden
    // By how much the bound rises if a node is chosen: through each edge, and in all.
    double *share, *excess;
    double *edge_least;
    double bound;
} Messages;

// Borrows the field, and forbids more of it as it goes. The caller frees the arena.
bool messages_start(Field *field, Messages *messages, Error *error);
// One pass forwards and one back. `labels` gets the labelling that the messages suggest.
void messages_sweep(Messages *messages, const Job *job, uint32_t *labels);
// Updates `bound`, which is INFINITY if no labelling is allowed.
void messages_assess(Messages *messages);
// After `messages_assess`: forbids every node and link that would bring the energy above `limit`.
void messages_prune(Messages *messages, double limit);

#endif
