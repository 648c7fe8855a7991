// A band around a curve: two piecewise-linear functions, with the same breakpoints, that enclose
// it.
#ifndef MILPC_BACKEND_TOLERANCE_BAND_H
#define MILPC_BACKEND_TOLERANCE_BAND_H

#include "ir/curves/arc.h"

enum { MOST_BAND_PIECES = 1 << 12 };

typedef struct {
    double x;
    Range y;
} BandPoint;

typedef struct {
    const BandPoint *points; // one more than the pieces
    size_t pieces;
    double error; // no point of the band is further from the curve
} CurveBand;

// Makes each piece as long as an error of about `wanted` allows. Fails without memory, past
// MOST_BAND_PIECES, or where a piece would be too short for a solver.
bool band_around(const Curve *curve, Range x, double wanted, Arena *arena, CurveBand *band);

#endif
