// Seeded random problems, built straight in the IR.
#ifndef MILPC_TESTS_NETWORKS_H
#define MILPC_TESTS_NETWORKS_H

#include "ir/problem.h"
#include "support/job.h"
#include "support/random.h"

enum { SCALE_COUNT = 6 };
// Weight scales from 0.01 to 1000.
extern const double SCALES[SCALE_COUNT];

// Each appends a node and returns it. Weights are uniform in ±scale.
Node add_node(Graph *graph, Node node, size_t size);
Node add_input(Graph *graph, size_t size);
Node add_dense(Graph *graph, const Node *source, size_t rows, double scale, Random *random);
Node add_relu(Graph *graph, const Node *source);
void add_output(Graph *graph, const Node *source);

// A ReLU network with `count` layer widths, the input's first, over the box [−1, 1].
Problem random_mlp(Random *random, const size_t *widths, size_t count, double scale);
// A DAG of `depth` random operators of every kind, with two outputs, over the box [−1, 1].
Problem random_dag(Random *random, size_t inputs, size_t depth, double scale);

// coefficient·variable + constant, in the graph's arena.
Expression one_term(Graph *graph, Role role, size_t index, double coefficient, double constant);
// Makes the property: every input lies in [low, high].
void set_box(Problem *problem, double low, double high);
Formula combine(Problem *problem, FormulaKind kind, Formula a, Formula b);
// Makes the property: what it was, and `formula`.
void require(Problem *problem, Formula formula);
// Evaluates the graph at a random point of [−1, 1], often a corner. The caller frees the values.
double *sample_values(const Graph *graph, Random *random);

Job unlimited_job(int threads);

#endif
