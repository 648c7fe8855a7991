// The triangle relaxation of a domain, as a dense program over its inputs and unstable neurons
// alone.
//
// Columns: the cone's inputs, then each unstable neuron's output y, then t, the greatest margin.
// Rows: for each unstable neuron y − v ≥ 0 and its chord, then the guards, then the goal's wires.
// Either phase of a neuron is just an upper bound of zero, on y or on y − v. A staircase's two rows
// are its lines.
#ifndef MILPC_SEARCH_BRANCH_TRIANGLE_H
#define MILPC_SEARCH_BRANCH_TRIANGLE_H

#include "search/branch/brancher.h"

// A wire's value lies within `error` of `constant` plus its linear form.
typedef struct {
    double constant, error;
} Offset;

typedef struct {
    Brancher *brancher;
    Simplex *simplex;
    size_t inputs, neurons, guards;
    uint32_t *neuron_at;  // the circuit's index of each unstable neuron, then of each guard
    Offset *offsets;      // per unstable neuron, guard and wire of the goal
    double *trial;        // scratch, per column
    const double **forms; // per unstable neuron: v of a staircase, or NULL
    Range *slopes;        // per unstable neuron: those of v in its two rows
} Triangle;

// The entries of the domain's tableau. Makes the brancher's cone that of the domain.
size_t triangle_size(Brancher *brancher);
// Builds the program for the cone that `triangle_size` left, minimizing t.
bool triangle_build(Triangle *triangle, Brancher *brancher, Arena *arena);
// Adds to a proof the sum that the last solution's duals stand for.
void triangle_prove(const Triangle *triangle, double bound);

// Confines an unstable ReLU to a phase. Returns the bound that it changed; `previous` gets its
// value.
double *triangle_fix(Triangle *triangle, size_t neuron, bool active, double *previous);
// The last solution's v at a ReLU.
double triangle_input(const Triangle *triangle, size_t neuron);
// How far the last solution's y lies above relu(v), beyond what v's error explains.
double triangle_excess(const Triangle *triangle, size_t neuron, bool *active);
// The last solution's v at a staircase, and how far its y is from the steps at and around that.
double triangle_stair_excess(const Triangle *triangle, size_t neuron, double *v);
// Runs the inputs among `columns` through the true network, and offers them if they are good.
void triangle_try(Triangle *triangle, const double *columns);
// The goal's value at the point that was tried last.
double triangle_tried_value(const Triangle *triangle);

static inline size_t triangle_margin(const Triangle *triangle) {
    return triangle->inputs + triangle->neurons;
}

#endif
