// Branch and bound over a network: verification, optimization and the robust radius.
#ifndef MILPC_SEARCH_SEARCH_H
#define MILPC_SEARCH_SEARCH_H

#include "frontend/ball.h"
#include "ir/problem.h"
#include "search/answer.h"
#include "support/job.h"

typedef struct {
    bool attack;       // also look for points by gradients and sampling
    double gap;        // as a share of the objective's spread
    bool no_branching; // stop after the attack and the first bounds, as if time had run out
    double spread;     // where the caller knows it; 0 has it measured
    // For the search over trees. It places points near a centre, if there is one, and may also keep
    // them within an L1 radius of it.
    const double *center;
    bool within_l1;
    double radius;
    const Costs *costs; // if not NULL, the cost of the change from the centre joins the objective
} SearchSettings;

// Finds a point that meets the property, the best one if there is an objective, or proves that
// there is none. `pass_intervals` has run. A graph that covers execution takes no objective, and
// goes through `execution_prove`.
bool search_solve(const Problem *problem, const SearchSettings *settings, const Job *job,
                  Answer *answer, Error *error);

// Finds the point nearest to `center`, a value per input, that meets the property. The answer's
// objective is its distance, and its bound is proven. The property need not bound the inputs, and
// `pass_intervals` need not have run.
bool search_radius(const Problem *problem, const double *center, Norm norm,
                   const SearchSettings *settings, const Job *job, Answer *answer, Error *error);

// Finds the point that meets the property, over the reals, at the least cost from `center`.
// `pass_intervals` has run.
bool search_cheapest(const Problem *problem, const double *center, const Costs *costs,
                     const SearchSettings *settings, const Job *job, Answer *answer, Error *error);

#endif
