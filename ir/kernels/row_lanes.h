// `row_add_term` over a long row, in several lanes at once.
#ifndef MILPC_IR_KERNELS_ROW_LANES_H
#define MILPC_IR_KERNELS_ROW_LANES_H

#include "ir/kernels/lanes.h"
#include "ir/rounding.h"

enum { ROW_LANES = 8 };

// One sum, whose number of terms is a multiple of ROW_LANES.
RowSum row_of_taps(const double *weights, Taps taps, const double *lower, const double *upper);

#endif
