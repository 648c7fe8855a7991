// Importing the caller's models, and matching them with the networks that a query declares.
#ifndef MILPC_API_NETWORKS_H
#define MILPC_API_NETWORKS_H

#include "api/call.h"
#include "frontend/onnx/import.h"
#include "frontend/vnnlib/vnnlib.h"
#include "ir/problem.h"

// Imports and validates a model for each network of `query`, or the lone one if it declares none.
bool import_networks(ApiCall *call, const milpc_network *networks, size_t count, const Query *query,
                     OnnxMeaning *meaning, Problem *problem);

#endif
