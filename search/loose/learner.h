// A search that learns, as a SAT solver does (Marques-Silva and Sakallah; Ohrimenko et al.). It
// decides phases, propagates bounds through sparse rows, and keeps a clause for each conflict.
#ifndef MILPC_SEARCH_LOOSE_LEARNER_H
#define MILPC_SEARCH_LOOSE_LEARNER_H

#include "search/loose/rows.h"

typedef struct Learner Learner;

typedef enum { LEARNER_GOES_ON, LEARNER_REFUTES, LEARNER_GIVES_UP } LearnerState;

// It borrows `sparse`. NULL without memory.
Learner *learner_new(const SparseGoal *sparse);
// Works until that time on `clock_now`. Once it refutes the goal, `scope` is that of its proof.
bool learner_run(Learner *learner, Brancher *brancher, const Goal *goal, double until,
                 LearnerState *state, ProofScope *scope);
void learner_free(Learner *learner);

#endif
