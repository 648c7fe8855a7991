// The part of a translation that makes staircases: for those units, selections, tables and trees.
#ifndef MILPC_PASSES_BOUNDS_TRANSLATE_JUMPS_H
#define MILPC_PASSES_BOUNDS_TRANSLATE_JUMPS_H

#include "ir/grid.h"
#include "passes/bounds/translate.h"

static inline Range element_range(const Translation *translation, Element element) {
    return (Range){translation->bounds->lower[element], translation->bounds->upper[element]};
}

// NO_WIRE says that the element is constant.
void translation_assign(Translation *translation, Element element, Wire wire);

// Tells a proof that `out`, which it returns, is the unit on that operand of the node.
Wire translation_name_unit(Translation *translation, const Node *node, size_t operand, Wire out);

void translate_stairs(Translation *translation, const Node *node);
void translate_select(Translation *translation, const Node *node);

// What the ensembles of a graph share: a step for each cut of each axis.
typedef struct {
    Grid grid;
    Wire **steps; // per axis, 1 past each of its cuts; NULL until they are needed
    Arena *arena;
} CutWires;

void translate_ensemble(Translation *translation, const Node *node, CutWires *cuts);

#endif
