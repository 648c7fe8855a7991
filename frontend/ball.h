// A problem confined to the points within a distance of a centre.
#ifndef MILPC_FRONTEND_BALL_H
#define MILPC_FRONTEND_BALL_H

#include "ir/problem.h"

typedef enum { NORM_INFINITY, NORM_ONE } Norm;

typedef struct {
    const double *center; // per input
    Norm norm;
    double radius;
    bool nearest; // minimize the distance
} Ball;

// The result borrows from `problem`, whose elements keep their numbers. Free its graph, even after
// a failure.
bool ball_problem(const Problem *problem, const Ball *ball, Problem *result, Error *error);

#endif
