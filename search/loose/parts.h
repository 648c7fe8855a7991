// A goal's first wire as a sum of parts that each depend on a few inputs. Every part gets its own
// copy of those, and prices that sum to the wire's own coefficients (Lagrangian decomposition).
#ifndef MILPC_SEARCH_LOOSE_PARTS_H
#define MILPC_SEARCH_LOOSE_PARTS_H

#include "search/loose/rows.h"

enum { MOST_PART_INPUTS = 8 };

typedef struct {
    uint32_t inputs[MOST_PART_INPUTS];
    size_t count;
} Support;

// Shares of the inputs' ranges, and the part's terms there.
typedef struct {
    float shares[MOST_PART_INPUTS];
    double value;
} PartPoint;

typedef struct {
    Support support;
    RowTerm *terms;    // of the wire, on ReLUs
    uint32_t *neurons; // the variables that those depend on, in order
    PartPoint *points;
    size_t term_count, neuron_count, point_count, capacities[3];
    double prices[MOST_PART_INPUTS]; // per input
    double bound;                    // on its terms plus its priced inputs
} LoosePart;

typedef struct {
    const SparseGoal *sparse;
    Arena arena;
    LoosePart *parts;
    size_t count, capacity;
    double *coefficients; // per input, the wire's
    uint32_t *sharers;    // per input, the parts that have it
    double *values;       // scratch, per variable
} Parts;

// Leaves `count` 0 unless the wire has such parts. Check the arena afterwards, and free it.
void parts_find(Parts *parts, const SparseGoal *sparse);
// Adds a point to a part's: a value for each of its inputs.
void part_add_point(Parts *parts, LoosePart *part, const double *x);
// The least of a part's terms and priced inputs among its points.
const PartPoint *part_best_point(const Parts *parts, const LoosePart *part, double *value);
// Raises the sum of those by subgradient steps on the prices.
void parts_tune_prices(Parts *parts, double first_share, const Job *job);
// A bound on the wire, less its parts and their priced inputs.
double parts_remainder(const Parts *parts);

#endif
