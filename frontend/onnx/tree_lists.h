// Reads the parallel lists in which ONNX's tree operators hold their nodes and leaves.
#ifndef MILPC_FRONTEND_ONNX_TREE_LISTS_H
#define MILPC_FRONTEND_ONNX_TREE_LISTS_H

#include "frontend/onnx/branches.h"

// A list of floats by that name, or a tensor by that name or with "_as_tensor" after it. It becomes
// an empty constant if there is none.
bool read_number_list(Call *call, const char *name, Value *list);

// Both take `width` as set. Of TreeEnsembleRegressor, whose votes' names start with "target", and
// TreeEnsembleClassifier, whose start with "class".
bool read_numbered_trees(Call *call, const char *prefix, Branches *source);
// Of TreeEnsemble.
bool read_indexed_trees(Call *call, Branches *source);

#endif
