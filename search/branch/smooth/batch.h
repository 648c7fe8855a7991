// What the files of a search over smooth units share: the batch in hand, a subproblem to a lane.
#ifndef MILPC_SEARCH_BRANCH_SMOOTH_BATCH_H
#define MILPC_SEARCH_BRANCH_SMOOTH_BATCH_H

#include "passes/bounds/smooth/tuning.h"
#include "search/branch/brancher.h"

typedef struct {
    Brancher *brancher;
    LaneRelaxation *relaxation; // each lane's restrictions are the goal's wires, then its splits
    Arena arena;
    bool open[LANES], localizes[LANES];
    double bounds[LANES];
    double before_unit_split[LANES]; // the bound, if the last split was one; else −∞
    Lagrangian last;                 // of the coefficients that the cone holds
    size_t passes;
} SmoothBatch;

// Bounds the lanes, closes what it can, and clips the boxes of the others.
void batch_bound(SmoothBatch *batch);

// Where a lane's relaxation gives the most away.
typedef struct {
    double loss;    // in all
    double floor;   // what rounding takes, in the same units
    double *scores; // per generator, about what halving that input would win
    Slot slot;      // to split, if that wins more; else ZERO_SLOT
    bool at_riser;
    Cut cut;
    double stride; // for the multiplier of that split
} LaneSplit;

// From the last pass, for the open lanes.
void batch_score(SmoothBatch *batch, LaneSplit *splits);
// Where to part an input's range, if that can be done.
bool input_cut(const Circuit *circuit, Wire input, Range side, Cut *cut);

#endif
