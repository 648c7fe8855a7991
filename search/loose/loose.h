// What a verification tries beside its tree where each neuron reads only a few values.
#ifndef MILPC_SEARCH_LOOSE_LOOSE_H
#define MILPC_SEARCH_LOOSE_LOOSE_H

#include "search/branch/tree.h"

typedef struct LooseSearch LooseSearch;

// Solves the goal's parts apart at its first turn, and then learns for so many seconds. Closes the
// tree if that refutes the goal.
bool loose_take_turn(Tree *tree, Brancher *brancher, double seconds, const Job *job, Error *error);
// These take NULL.
bool loose_is_learning(const LooseSearch *loose);
void loose_free(LooseSearch *loose);

#endif
