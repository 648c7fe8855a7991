// From the models of a query to the graphs of a problem.
#ifndef MILPC_API_NETWORKS_H
#define MILPC_API_NETWORKS_H

#include "api/problem.h"
#include "frontend/onnx/import.h"
#include "frontend/vnnlib/vnnlib.h"

typedef struct {
    const milpc_network *networks;
    size_t count;
    const Query *query;
    bool real; // only the real numbers count
    size_t shared_inputs;
    const milpc_feed *feed;
    bool rounds_casts; // as in OnnxMeaning
} Models;

// Imports and validates the graph over the reals, and the one that covers executions. A failure
// leaves `truncations` listed only if it is validation that refuses.
bool import_graphs(ApiCall *call, const Models *models, Truncations *truncations,
                   milpc_problem *opened);

#endif
