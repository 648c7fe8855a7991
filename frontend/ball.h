// A problem confined to the points within a distance of a centre.
#ifndef MILPC_FRONTEND_BALL_H
#define MILPC_FRONTEND_BALL_H

#include "ir/problem.h"

// Weights of the L1 norm. A category's change counts as 1, whatever its size.
typedef struct {
    const double *prices;
    const bool *is_category; // may be NULL
} Costs;

static inline bool costs_category(const Costs *costs, size_t input) {
    return costs && costs->is_category && costs->is_category[input];
}

// Without costs it is the distance.
static inline double cost_of(const Costs *costs, size_t input, double distance) {
    return (costs ? costs->prices[input] : 1) *
           (costs_category(costs, input) && distance > 1 ? 1 : distance);
}

typedef struct {
    const double *center; // per input
    Norm norm;
    double radius;
    bool nearest;       // minimize the distance
    const Costs *costs; // may be NULL
} Ball;

// The result borrows from `problem`, whose elements keep their numbers. Free its graph, even after
// a failure.
bool ball_problem(const Problem *problem, const Ball *ball, Problem *result, Error *error);

// Confines the problem itself to an L1 or L2 ball, whose box its property has. `executed` is its
// graph in the model's types, or has no nodes.
bool ball_confine(Problem *problem, Graph *executed, const Ball *ball, Error *error);

#endif
