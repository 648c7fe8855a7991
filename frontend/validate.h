// What is refused of an imported graph.
#ifndef MILPC_FRONTEND_VALIDATE_H
#define MILPC_FRONTEND_VALIDATE_H

#include "ir/graph.h"

// Refuses the nodes that have no meaning here, naming every kind of them.
bool graph_validate(const Graph *graph, Error *error);

#endif
