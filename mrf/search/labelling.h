// Good labellings of a field, from a relaxation's point or by local search.
#ifndef MILPC_MRF_SEARCH_LABELLING_H
#define MILPC_MRF_SEARCH_LABELLING_H

#include "mrf/field.h"
#include "support/job.h"

// In index order, gives each variable its best label against the weights `y` of its neighbours'
// nodes, and makes its own weights 0 and 1; repeats until nothing changes. Weight on forbidden
// links counts before cost. The result may still be forbidden.
void labelling_round(const Field *field, double *y, const Job *job, uint32_t *labels);

// Simulated annealing from `labels`, which may come out worse. Repeatable.
void labelling_anneal(const Field *field, size_t sweeps, const Job *job, uint32_t *labels);

#endif
