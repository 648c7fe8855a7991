// Takes a split back through the scaler or encoder before it, to the input that it is about.
#ifndef MILPC_FRONTEND_ONNX_FEATURES_H
#define MILPC_FRONTEND_ONNX_FEATURES_H

#include "frontend/onnx/call.h"

enum { MAX_FEATURE_STEPS = 8 };

// One product or one sum, and its rounding.
typedef struct {
    double weight, bias;
    const FloatFormat *format;
    double remainder; // what the weight lacks, as a divisor's reciprocal does
} FeatureStep;

// What a tree reads, as a function of `element`: a table if there is one, and then the steps, last
// first.
typedef struct {
    Element element;
    FloatType type, read_as; // of the element, and of what the tree reads
    FeatureStep steps[MAX_FEATURE_STEPS];
    size_t step_count;
    const double *table_cuts, *table_values; // a value up to each cut; the last cut is infinite
    size_t table_size;
} Feature;

// Arithmetic is taken in the model's own types. It stays in the graph if that must cover every
// execution.
bool feature_trace(Call *call, Element element, FloatType type, Feature *feature);

// Rewrites increasing cuts on what the tree reads as cuts on the feature's element. `traced` has
// room for the greater of `count` and the table's size. `swaps` says that the two sides trade
// places.
size_t feature_cuts(const Feature *feature, const double *cuts, size_t count, double *traced,
                    bool *swaps);

#endif
