// Tightens the bounds of any graph, by the means that its kinds of node allow.
#ifndef MILPC_SEARCH_LADDER_H
#define MILPC_SEARCH_LADDER_H

#include "search/tighten/tighten.h"

// As `tighten_bounds`, which takes only networks. Trees are bounded by their own search, and a
// classifier's probabilities from its scores.
bool tighten_any_graph(Problem *problem, BoundsLevel level, const Job *job, Error *error);

#endif
