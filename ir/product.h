// Sums of products of two varying values, over bounds on those.
#ifndef MILPC_IR_PRODUCT_H
#define MILPC_IR_PRODUCT_H

#include "ir/graph.h"
#include "support/range.h"

// A runtime may divide by multiplying with a reciprocal.
enum { QUOTIENT_ROUNDINGS = 2 };

// Both operands count among the row's `operands`, since either may be flushed.
void row_add_product(RowSum *row, Range a, Range b);
// Encloses the sum in every run, and sets `error` to how far a run may lie from the true sum.
Range products_enclose(const RowSum *row, const RunError *run, double *error);

#endif
