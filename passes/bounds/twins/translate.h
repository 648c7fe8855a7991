// Gives the neurons of a circuit their twins.
#ifndef MILPC_PASSES_BOUNDS_TWINS_TRANSLATE_H
#define MILPC_PASSES_BOUNDS_TWINS_TRANSLATE_H

#include "passes/bounds/translate.h"

// Follows the stage of a node's neurons with one of their differences.
void translate_twins(Translation *translation, const Node *node);

#endif
