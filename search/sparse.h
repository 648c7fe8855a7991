// A circuit as a sparse program, for Clp and CBC.
#ifndef MILPC_SEARCH_SPARSE_H
#define MILPC_SEARCH_SPARSE_H

#include "backend/program.h"
#include "passes/bounds/cone.h"

// Builds the triangle relaxation of a cone, in which slot s is column s. With `exact`, the open
// neurons get binaries too. `ranges` may be narrower than those that the cone was made for.
bool sparse_from_cone(Program *program, const Cone *cone, const Range *box, const Range *ranges,
                      bool exact, Error *error);
// Requires a slot not to be positive. Returns false if its bounds already say that it is.
bool sparse_cap(Program *program, Slot slot);

#endif
