// Questions about a classifier's label and probabilities, asked of its scores and answered in its
// own outputs.
#ifndef MILPC_API_CLASSIFIER_H
#define MILPC_API_CLASSIFIER_H

#include "api/problem.h"
#include "frontend/scores.h"
#include "support/job.h"

// Zeroed, it says that the problem is as it was stated.
typedef struct {
    bool derived;
    Problem stated; // borrows its graph
    ObjectiveLink link;
} Derivation;

// For a problem that no pass has touched. What cannot be said of the scores is asked of smooth
// units. A label, or what follows trees, is then left to their search if `may_stay`, or refused.
bool classifier_derive(Problem *problem, bool may_stay, Derivation *derivation, Error *error);
// Replays the answer's point on the problem as stated, whose elements its values then have.
bool classifier_restore(const Problem *problem, const Derivation *derivation, Answer *answer,
                        Error *error);
// Refuses a graph whose outputs have no exact MILP for being a label or probabilities.
bool classifier_refuse(const Graph *graph, Error *error);

#endif
