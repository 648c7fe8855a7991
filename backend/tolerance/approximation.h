// Shares a tolerance out among a graph's smooth units, and proves what their bands add up to.
#ifndef MILPC_BACKEND_TOLERANCE_APPROXIMATION_H
#define MILPC_BACKEND_TOLERANCE_APPROXIMATION_H

#include "backend/lower.h"
#include "backend/tolerance/band.h"

// With u and v for its factors' ranges mapped to [−1, 1], a product's quadratic part is the product
// of their radii times ((u + v)² − (u − v)²) / 4. A quotient has the divisor's reciprocal as a
// factor.
typedef struct {
    CurveBand curve;  // of a curve, or of that reciprocal
    CurveBand square; // over [−2, 2], for all the terms of a product
} ElementBands;

typedef struct {
    Arena arena;
    ElementBands **bands; // per element; NULL unless it is smooth, and used
    double error;         // of any output or hidden variable that is used
} Approximation;

// `uses` is 0 for an element that the program leaves out. Free the arena, even after a failure.
bool approximate(const Problem *problem, const uint32_t *uses, const LowerSettings *settings,
                 const Job *job, Approximation *approximation, Error *error);

// Of the two factors of a term. One that only rounding widens has a radius of 0.
typedef struct {
    double middle, radius;
} CenteredFactor;

CenteredFactor factor_of(const Node *node, const Bounds *bounds, size_t operand);

#endif
