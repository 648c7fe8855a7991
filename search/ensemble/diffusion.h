// Bounds a weighted sum of a field's rows by passing messages between its trees and its variables.
// Whatever the messages are, the best leaf of each tree and the best cell of each variable add up
// to a bound. The least such bound is that of the LP which has each tree's convex hull.
#ifndef MILPC_SEARCH_ENSEMBLE_DIFFUSION_H
#define MILPC_SEARCH_ENSEMBLE_DIFFUSION_H

#include "search/ensemble/tree_field.h"

typedef struct {
    double *beliefs;     // per leaf: its weight and its messages
    double *marginals;   // per segment: the best belief that allows it, less this edge's message
    double *tree_bounds; // per tree: its best belief
    double *cell_gains;  // per cell: the weighted sum of its rows
    double *cell_bounds; // per cell: after `diffusion_bound`, a bound on the points that have it
    double *changes, *table; // for one variable
    double error;            // of the last bound, and of those of its cells and leaves
    double total;            // of the trees' and variables' own bounds
} Diffusion;

// For a field and all that come from it.
bool diffusion_reserve(Diffusion *diffusion, const TreeField *field, Arena *arena, Error *error);

// Starts from `multipliers`, one per row, and from the field's messages unless `plain`.
void diffusion_load(Diffusion *diffusion, TreeField *field, const double *multipliers, bool plain);
// Gives each variable in turn the best messages that the others' allow.
void diffusion_sweep(Diffusion *diffusion, TreeField *field, bool backwards);
// Loads afresh, so that only `error` stands between the result and a true bound.
double diffusion_bound(Diffusion *diffusion, TreeField *field, const double *multipliers,
                       bool plain);
// Marks the cells and leaves whose bounds are surely below `least`. Returns how many are new.
size_t diffusion_prune(const Diffusion *diffusion, TreeField *field, double least);

#endif
