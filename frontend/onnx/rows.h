// A tensor whose elements are weighted sums of other tensors' elements, built row by row. It works
// out what a runtime may round in them, and what we have.
#ifndef MILPC_FRONTEND_ONNX_ROWS_H
#define MILPC_FRONTEND_ONNX_ROWS_H

#include "frontend/onnx/constants.h"
#include "support/wide.h"

typedef struct {
    Importer *importer;
    Shape shape;
    size_t size, row;
    uint32_t *starts;
    Element *sources;
    double *weights;
    Number *bias;
    uint32_t count;
    size_t parts, most_parts; // constants in the row in hand, and in any
    bool multiplies;          // some term has a weight other than 1 or −1
    // An operator adds what its rows do not show: further products, and scaling that comes late.
    Rounding rounding;
    Refinement *refinements;
    size_t refined;
    bool selects; // the rows spell a choice among operands, which no runtime rounds
} Rows;

// Checks the shape, and makes room for `terms_per_row` terms on average.
bool rows_begin(Call *call, Shape shape, size_t terms_per_row, Rows *rows);

void rows_add_constant(Rows *rows, Number constant);
void rows_add_scaled(Rows *rows, Number weight, const Value *value, size_t index);

// `weight` is exact.
static inline void rows_add(Rows *rows, double weight, const Value *value, size_t index) {
    if (is_constant(value) || fabs(weight) != 1) {
        rows_add_scaled(rows, number_exact(weight), value, index);
        return;
    }
    rows->sources[rows->count] = value_element(value, index);
    rows->weights[rows->count++] = weight;
}

// Ends the row, adding `bias`, which is exact, to it.
static inline void rows_next(Rows *rows, double bias) {
    if (bias != 0)
        rows_add_constant(rows, number_exact(bias));
    rows->starts[++rows->row] = rows->count;
    rows->parts = 0;
}

// Ends a row that is one element of `value`.
static inline void rows_copy(Rows *rows, const Value *value, size_t index) {
    rows_add(rows, 1, value, index);
    rows_next(rows, 0);
}

// Makes the rows a mean, which a runtime may sum before it divides.
static inline void rows_divide_late(Rows *rows) {
    rows->rounding.run.early_gain = 1;
}

// Says that the row in hand is exactly scale·(x − mean) + shift, for the bounds that need more
// digits. It must be said of every row, before the row ends.
void rows_refine(Call *call, Rows *rows, Wide scale, double mean, double shift);

// The result is a constant if no row has a term, and needs no node if all are plain copies.
bool rows_finish(Call *call, const Rows *rows, DataType type, Value *result);
// Always makes a node.
bool rows_emit(Call *call, const Rows *rows, DataType type, Value *result);

#endif
