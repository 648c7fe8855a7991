// A classifier's probabilities, and how far a runtime's may lie from the true ones.
#ifndef MILPC_IR_LINK_H
#define MILPC_IR_LINK_H

#include "ir/problem.h"

double logistic(double score);
// Bounds the error of each output in any execution, and is 0 over the reals. That of a softmax is
// also a bound on its relative error, unless the output underflows.
double link_error(const Node *node);
// No output of a softmax underflows while its score trails the greatest by less than this.
double softmax_reach(const Node *node);
// Spells the probabilities out in smooth units. Discards bounds.
bool links_expand(Problem *problem, Error *error);

#endif
