// The part of a translation that makes smooth units.
#ifndef MILPC_PASSES_BOUNDS_TRANSLATE_SMOOTH_H
#define MILPC_PASSES_BOUNDS_TRANSLATE_SMOOTH_H

#include "passes/bounds/translate.h"

void translate_curves(Translation *translation, const Node *node);
// Check `scratch` afterwards.
void translate_products(Translation *translation, const Node *node, Arena *scratch);

#endif
