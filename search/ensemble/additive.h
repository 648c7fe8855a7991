// An expression as a weighted sum of inputs and of ensembles' outputs, and from there as a field.
#ifndef MILPC_SEARCH_ENSEMBLE_ADDITIVE_H
#define MILPC_SEARCH_ENSEMBLE_ADDITIVE_H

#include "search/ensemble/space.h"
#include "search/ensemble/tree_field.h"

// The true value, in any execution, lies within the error of `constant`.
typedef struct {
    double *coefficients; // per element; 0 but at inputs and ensembles
    double distance;      // the weight of the L1 distance from the space's centre; not positive
    Inexact constant;
    // The rest is set by `tree_field_build`, which moves part of the leaves into the constant.
    double size;    // no sum of the field's weights in this row is larger
    double quantum; // if not 0, the true value is a multiple of it
} AdditiveRow;

// Takes sign·expression back through the linear nodes. Clears `additive` if it meets another kind.
bool additive_row(const Space *space, const Expression *expression, double sign, Arena *arena,
                  AdditiveRow *row, bool *additive, Error *error);
// The same of sign times one element of an ensemble.
bool additive_element(const Space *space, Element element, double sign, Arena *arena,
                      AdditiveRow *row, Error *error);

// A variable for each input, whose cells are its slabs. Each slab weighs as its best end does. The
// field's rows leave out their constants. Free its arena, even after a failure.
bool tree_field_build(const Space *space, AdditiveRow *rows, size_t row_count, TreeField *field,
                      Error *error);

#endif
