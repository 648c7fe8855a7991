#include "backend/solver/proof.h"

#include "support/rounding.h"

static double extent(const Program *program, size_t column) {
    return greater(fabs(program->lower[column]), fabs(program->upper[column]));
}

// For any y, c·x = y·Ax + (c − Aᵀy)·x, and each term is least at a side of its row or column.
// Here c is `cost_weight` times the costs, and y is `sign` times the multipliers. Both factors
// are 0 or ±1, so they round nothing.
static double least_value(const Program *program, double cost_weight, double sign,
                          const double *multipliers, double *reduced) {
    double sum = cost_weight * program->constant;
    double magnitude = 0; // of every product and partial sum, each rounded once
    double row_errors = fabs(cost_weight) * program->objective_error;
    for (size_t j = 0; j < program->column_count; j++)
        reduced[j] = cost_weight * program->cost[j];
    for (size_t i = 0; i < program->row_count; i++) {
        double y = sign * multipliers[i];
        double side = y > 0 ? program->row_lower[i] : program->row_upper[i];
        if (y == 0 || !isfinite(y) || isinf(side))
            continue;
        sum += y * side;
        magnitude += fabs(y * side) + fabs(sum);
        row_errors += fabs(y) * program->row_error[i];
        for (int32_t k = program->starts[i]; k < program->starts[i + 1]; k++) {
            size_t j = (size_t)program->columns[k];
            reduced[j] -= y * program->values[k];
            // What a product loses to underflow, the column's extent multiplies.
            magnitude += (fabs(y * program->values[k]) + fabs(reduced[j]) + UNDERFLOW_SLACK) *
                         extent(program, j);
        }
    }
    for (size_t j = 0; j < program->column_count; j++)
        if (reduced[j] != 0) {
            double term = reduced[j] * (reduced[j] > 0 ? program->lower[j] : program->upper[j]);
            sum += term;
            magnitude += fabs(term) + fabs(sum);
        }
    // A running error bound: one that grows with the row count would pass the gap at 10⁵ rows.
    row_errors *= 1 + sum_error(program->row_count);
    // The absolute slack of `round_down` covers every other product that underflows.
    double least = round_down(sum - (sum_error(0) * magnitude + row_errors));
    return isfinite(least) ? least : -INFINITY;
}

double proven_bound(const Program *program, const double *duals, double *scratch) {
    double sign = program->maximize ? -1 : 1;
    return sign * least_value(program, sign, sign, duals, scratch);
}

bool proves_infeasible(const Program *program, const double *ray, double *scratch) {
    // Clp's sign depends on which of its methods ended the solve.
    return least_value(program, 0, 1, ray, scratch) > 0 ||
           least_value(program, 0, -1, ray, scratch) > 0;
}
