#include "ir/rounding.h"

// Roundings that a fused scale or residual sum adds to a layer's own.
enum { ABSORBED_ROUNDINGS = 2 };
// Pays for computing the error itself, from sums of up to 2^27 terms.
#define ERROR_MARGIN (1 + 0x1p-20)

void stored_error_cover(StoredError *stored, Inexact weight, double most_relative) {
    if (weight.error > most_relative * fabs(weight.value))
        stored->absolute = greater(weight.error, stored->absolute);
    else if (weight.error > 0)
        stored->relative = greater(round_up(weight.error / fabs(weight.value)), stored->relative);
}

// Halving may lose a subnormal bias altogether.
RowSum row_of_bias(double bias, double size, double error) {
    return (RowSum){bias,
                    bias,
                    greater(size / 2 + bias / 2, bias),
                    greater(size / 2 - bias / 2, -bias),
                    .bias_error = error,
                    .count = size != 0};
}

double rounding_growth(const FloatFormat *format, double roundings) {
    double first_order = roundings * format->unit;
    return first_order <= 1 ? first_order * (1 + first_order) : exp(first_order);
}

// A constant, or an operand or its negative, involves no arithmetic.
static bool is_lone(const RowSum *row) {
    return row->count == 0 || (row->count == 1 && (row->weights == 0 || row->weights == 1));
}

static double absorbed(const RunError *run) {
    return run->absorbs ? ABSORBED_ROUNDINGS : 0;
}

// The terms are rounded first. Then no partial sum passes the positive terms' total, or the
// negative terms', and the last is the result itself.
static double run_error(const RowSum *row, const RunError *run, double stored) {
    const FloatFormat *format = run->format;
    double products = run->products + absorbed(run);
    double additions =
        (double)(row->count + run->bias_additions + run->fused_additions) - 1 + absorbed(run);
    // Each further part of a bias may be flushed, and so may its sum with the others.
    double flushes = (double)row->count * (products + 1) + 2 * (double)run->bias_additions;
    double flushed =
        format->smallest * greater(run->late_scale, 1) * (row->operands + row->weights + flushes);
    double error = stored + flushed;
    error += rounding_growth(format, products) * (row->positive + row->negative + error);
    if (additions < 1)
        return error;
    error +=
        rounding_growth(format, additions - 1) * (greater(row->positive, row->negative) + error);
    double result =
        greater(-row->lower, row->upper) + sum_error(row->count) * (row->positive + row->negative);
    return error + format->unit * (result + error);
}

double row_error(const RowSum *row, const Rounding *rounding) {
    const StoredError *stored = &rounding->stored;
    double error = stored->relative * (row->positive + row->negative) +
                   stored->absolute * row->operands + row->bias_error;
    if (rounding_is_none(rounding) || (rounding_is_plain(rounding) && error == 0 && is_lone(row)))
        return error;
    if (rounding->run.format)
        error = run_error(row, &rounding->run, error);
    return error * ERROR_MARGIN + UNDERFLOW_SLACK;
}

bool row_stays_finite(const RowSum *row, const Rounding *rounding) {
    const RunError *run = &rounding->run;
    if (!run->format)
        return true;
    double size = greater(row->positive, row->negative) + row_error(row, rounding);
    double early = run->early_gain * (1 + row->operands) *
                   (1 + rounding_growth(run->format, (double)(row->count + run->products)));
    return greater(size, early) * ERROR_MARGIN <= run->format->largest;
}

void row_enclose(const RowSum *row, double error, double *lower, double *upper) {
    bool exact = error == 0 && is_lone(row);
    double size = row->positive + row->negative + error;
    double slack = exact ? 0 : error + sum_error(row->count + 1) * size + UNDERFLOW_SLACK;
    *lower = row->lower - slack;
    *upper = row->upper + slack;
}
