// A piecewise-linear network along a segment of its inputs, as the points where its outputs bend.
#ifndef MILPC_IR_POLYLINE_H
#define MILPC_IR_POLYLINE_H

#include "ir/graph.h"

// A value for each input at each end.
typedef struct {
    const double *from, *to;
} InputSegment;

// Each point is a share of the way along the segment, and then the outputs there.
typedef struct {
    double *points;
    size_t count, width;
} Polyline;

static inline const double *polyline_point(const Polyline *line, size_t index) {
    return line->points + index * line->width;
}

// How far the middle one of three points lies above the chord of the others, in one output.
double polyline_bulge(const Polyline *line, size_t before, size_t middle, size_t after,
                      size_t output);
// What rounding may do to an output.
double polyline_noise(const Polyline *line, size_t output);

// Leaves no points if the network jumps or curves along the segment, or bends too often.
bool polyline_trace(const Graph *graph, InputSegment segment, Arena *arena, Polyline *line,
                    Error *error);

#endif
