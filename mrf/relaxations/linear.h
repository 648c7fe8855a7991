// The integer program of a field, whose linear relaxation is LP-S, and rows to tighten it.
//
// Every node p has a weight y_p, and every link a product Y_pq and a disagreement
// z_pq = y_p + y_q − 2 Y_pq. The plain layout has a named column for each y and Y. The compact one
// has a single y for a variable of two labels, and a single z for an edge between two of those.
// In both, each allowed entry of a hyperedge has a column.
#ifndef MILPC_MRF_RELAXATIONS_LINEAR_H
#define MILPC_MRF_RELAXATIONS_LINEAR_H

#include "backend/program.h"
#include "mrf/field.h"
#include "support/job.h"

// One link: label i of the edge's first variable, and label j of its second.
typedef struct {
    uint32_t edge, i, j;
} Link;

typedef struct {
    const Field *field;
    bool compact;
    Program program;
    Arena arena;
    Column *variable_column, *edge_column, *hyperedge_column; // the first of each

    // The sum that is being built: a coefficient per column, and the columns that it has touched.
    double *coefficient, *gathered, constant, magnitude;
    Column *touched;
    bool *is_touched;
    size_t touched_count, term_count;
} FieldModel;

// The field has no forbidden label, and is borrowed. The model is incomplete if the job has
// expired. The caller frees it even on failure.
bool model_lower(const Field *field, bool compact, const Job *job, FieldModel *model, Error *error);
// `prefix` may be NULL.
bool model_prefix_names(FieldModel *model, const char *prefix, Error *error);
void model_free(FieldModel *model);

// The compact layout starts without those rows Y ≥ 0 that no optimum needs before cuts are added.
// This adds the ones that `values` violates by more than `tolerance`.
void model_complete(FieldModel *model, const double *values, double tolerance);

// Add a term to the sum.
void model_sum_node(FieldModel *model, uint32_t variable, uint32_t i, double coefficient);
void model_sum_disagreement(FieldModel *model, Link link, double coefficient);
// Adds the row sum ≤ limit, and empties the sum.
void model_add_cut(FieldModel *model, double limit);

// From a value per column.
double model_weight(const FieldModel *model, const double *values, uint32_t variable, uint32_t i);
double model_disagreement(const FieldModel *model, const double *values, Link link);

#endif
