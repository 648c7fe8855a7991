// Properties that are given by numbers and not by a file. They live in the graph's arena.
#ifndef MILPC_FRONTEND_REGION_H
#define MILPC_FRONTEND_REGION_H

#include "ir/property.h"

// One interval for all inputs, or one for each. An infinite side constrains nothing.
typedef struct {
    const double *lower, *upper;
    size_t count;
} Intervals;

// Reads "LO:HI" or "LO:HI,LO:HI,…", as --box and --clip take them.
bool intervals_parse(const char *text, Arena *arena, Intervals *intervals, Error *error);

// Each input lies in its interval.
bool region_box(Graph *graph, const Intervals *box, Formula *property, Error *error);
// Each input lies within `eps` of `center`, a finite value for each, and inside `clip` unless that
// is NULL. With an infinite `eps` only the clip is left. An end that no double holds is the next
// double outwards, compared strictly: its closure covers the ball, and a double that meets it is
// inside.
bool region_ball(Graph *graph, const double *center, double eps, const Intervals *clip,
                 Formula *property, Error *error);
// Refuses a centre that lies outside `clip` by any amount. A NULL clip holds every centre.
bool region_check_center(const Graph *graph, const double *center, const Intervals *clip,
                         Error *error);
// The first output that is a score: 1 after a classifier's label, and else 0.
size_t region_first_score(const Graph *graph);
// Adds to `property`: some other score is at least as high as that of the class `label`.
bool region_add_label(Graph *graph, size_t label, Formula *property, Error *error);

#endif
