// Graphs of single sums with chosen weights and errors.
#ifndef MILPC_TESTS_ROWS_H
#define MILPC_TESTS_ROWS_H

#include "helpers/networks.h"

// Appends bias + Σ weights·source, as an affine node.
Node add_row(Graph *graph, const Node *source, const double *weights, double bias,
             Rounding rounding);
// Y_0 = bias + weight·X_0 over [low, high]. Its last node is the sum.
Problem line_problem(double weight, double bias, Rounding rounding, double low, double high);
// Runs the interval pass.
void find_bounds(Problem *problem);

#endif
