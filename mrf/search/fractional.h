// The nodes to which a point of LP-S gives a fractional weight, and the links between them. LP-S
// implies every cycle inequality and cone through any other node, so only these need separating.
// A variable of two labels has only its first one here, since the other is its negative.
#ifndef MILPC_MRF_SEARCH_FRACTIONAL_H
#define MILPC_MRF_SEARCH_FRACTIONAL_H

#include "mrf/relaxations/linear.h"

// Cuts are added when violated by more than this. Nearer to Clp's own 1e-7, the rounds may not end.
#define CUT_TOLERANCE 4e-6

typedef struct {
    uint32_t to;
    Link link;
    double disagreement; // within [0, 1]
} Arc;

typedef struct {
    uint32_t variable, label;
    double weight;
    const Arc *arcs, *arcs_end; // sorted by `to`
} Vertex;

typedef struct {
    Vertex *vertices; // sorted by variable
    uint32_t count;
    size_t cut_limit; // for one round
} FractionalGraph;

bool fractional_graph(const FieldModel *model, const double *values, Arena *arena,
                      FractionalGraph *graph, Error *error);

// Each adds violated cuts to the model: at least one if there is any, unless the job expires.
bool separate_cycles(const FractionalGraph *graph, FieldModel *model, const Job *job, Arena *arena,
                     Error *error);
// Tangents to the cones of triangles and of chordless cycles of four.
void separate_cycle_cones(const FractionalGraph *graph, FieldModel *model, const Job *job);
// Tangents to the cones of cliques of MIN_CLIQUE to `largest` variables.
void separate_clique_cones(const FractionalGraph *graph, uint32_t largest, FieldModel *model,
                           const Job *job);

#endif
