// What is tried on a large network's own graph, before bounds or a circuit are built for it.
#ifndef MILPC_SEARCH_SCREEN_H
#define MILPC_SEARCH_SCREEN_H

#include "search/search.h"

// Whether the graph is large enough for that to save time.
bool screen_pays(const Graph *graph);

// Attacks the property by gradients, then bounds it by a zonotope if few inputs vary. The outcome
// stays unknown if neither decides it. The problem needs no bounds.
bool screen_verify(const Problem *problem, const SearchSettings *settings, const Job *job,
                   Answer *answer, Error *error);

#endif
