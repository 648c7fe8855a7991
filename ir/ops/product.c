#include "ir/operator.h"
#include "support/range.h"

static bool well_formed(const Node *node) {
    return node->product.operands;
}

static Reads reads(const Node *node) {
    return (Reads){.list = node->product.operands, .count = 2 * node->size};
}

static bool redirect(Node *node, const Element *map, Arena *arena) {
    return redirect_list(&node->product.operands, 2 * node->size, map, arena);
}

static double combine(const Node *node, double a, double b) {
    return node->product.divides ? a / b : a * b;
}

static void evaluate(const Node *node, double *values) {
    for (size_t i = 0; i < node->size; i++) {
        const Element *at = node->product.operands + 2 * i;
        values[node->first + i] = combine(node, values[at[0]], values[at[1]]);
    }
}

static Range over_reals(const Node *node, Range a, Range b) {
    if (node->product.divides && b.lower <= 0 && b.upper >= 0)
        return (Range){-INFINITY, INFINITY};
    if (range_magnitude(a) == 0 || range_magnitude(b) == 0)
        return (Range){0, 0};
    Range hull = {INFINITY, -INFINITY};
    for (int corner = 0; corner < 4; corner++) {
        double value =
            combine(node, corner % 2 ? a.lower : a.upper, corner / 2 ? b.lower : b.upper);
        hull = (Range){lesser(value, hull.lower), greater(value, hull.upper)};
    }
    return (Range){nextafter(hull.lower, -INFINITY), nextafter(hull.upper, INFINITY)};
}

// A runtime may take a subnormal operand for zero.
static Range flushed(const FloatFormat *format, double lower, double upper) {
    return (Range){format && lower > 0 && lower < format->smallest ? 0 : lower,
                   format && upper < 0 && upper > -format->smallest ? 0 : upper};
}

static bool enclose(const Node *node, double *lower, double *upper) {
    const FloatFormat *format = node->rounding.run.format;
    bool finite = true;
    for (size_t i = 0, e = node->first; i < node->size; i++, e++) {
        const Element *at = node->product.operands + 2 * i;
        Range a = flushed(format, lower[at[0]], upper[at[0]]);
        Range range = over_reals(node, a, flushed(format, lower[at[1]], upper[at[1]]));
        if (format && range_magnitude(range) > 0) {
            // A quotient may be taken by a reciprocal, which may underflow itself.
            double underflows = node->product.divides ? 2 + range_magnitude(a) : 1;
            double error = error_above(rounding_growth(format, node->rounding.run.products) *
                                           range_magnitude(range) +
                                       underflows * format->smallest);
            range = range_round_out((Range){range.lower - error, range.upper + error});
            finite &= range_magnitude(range) <= format->largest;
        }
        lower[e] = greater(range.lower, lower[e]);
        upper[e] = lesser(range.upper, upper[e]);
    }
    return finite;
}

const Operator PRODUCT_OPERATOR = {
    .name = "product",
    .well_formed = well_formed,
    .reads = reads,
    .redirect = redirect,
    .evaluate = evaluate,
    .enclose = enclose,
};
