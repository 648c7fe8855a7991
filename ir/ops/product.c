#include "ir/product.h"

#include "ir/operator.h"
#include "support/range.h"

static bool well_formed(const Node *node) {
    const Product *product = &node->product;
    return product->operands && (product->divides ? product->terms == 1 : product->terms > 0);
}

static Reads reads(const Node *node) {
    return (Reads){.list = node->product.operands, .count = 2 * node->product.terms * node->size};
}

static bool redirect(Node *node, const Element *map, Arena *arena) {
    return redirect_list(&node->product.operands, reads(node).count, map, arena);
}

static void evaluate(const Node *node, double *values) {
    const Element *at = node->product.operands;
    for (size_t i = 0; i < node->size; i++) {
        double sum = 0;
        for (size_t k = 0; k < node->product.terms; k++, at += 2)
            sum += node->product.divides ? values[at[0]] / values[at[1]]
                                         : values[at[0]] * values[at[1]];
        values[node->first + i] = sum;
    }
}

void row_add_product(RowSum *row, Range a, Range b) {
    double corners[] = {a.lower * b.lower, a.lower * b.upper, a.upper * b.lower, a.upper * b.upper};
    double low = lesser(lesser(corners[0], corners[1]), lesser(corners[2], corners[3]));
    double high = greater(greater(corners[0], corners[1]), greater(corners[2], corners[3]));
    if (range_magnitude(a) == 0 || range_magnitude(b) == 0)
        return;
    // Signs come from the operands', since a product may underflow.
    bool may_rise = (a.upper > 0 && b.upper > 0) || (a.lower < 0 && b.lower < 0);
    bool may_fall = (a.upper > 0 && b.lower < 0) || (a.lower < 0 && b.upper > 0);
    row->lower += low;
    row->upper += high;
    row->positive += may_rise ? greater(high, UNDERFLOW_SLACK) : 0;
    row->negative += may_fall ? greater(-low, UNDERFLOW_SLACK) : 0;
    row->operands += range_magnitude(a) + range_magnitude(b);
    row->count++;
}

Range products_enclose(const RowSum *row, const RunError *run, double *error) {
    double size = row->positive + row->negative;
    double terms = (double)row->count;
    double share = 0;
    double flushed = 0;
    if (run->format && row->count) {
        share = rounding_growth(run->format, run->products + terms - 1);
        flushed = 2 * run->format->smallest * (row->operands + 2 * terms) * (1 + share);
    }
    share = share * (1 + sum_error(row->count)) + sum_error(row->count + 2);
    *error = share * size + flushed + UNDERFLOW_SLACK;
    Range range = {row->lower - *error, row->upper + *error};
    // Terms of one sign keep it, and their error is a share of their sum.
    double kept = greater(1 - 2 * share, 0);
    double lost = flushed + UNDERFLOW_SLACK;
    if (row->negative == 0)
        range.lower = greater(greater(row->lower * kept - 2 * lost, 0), range.lower);
    if (row->positive == 0)
        range.upper = lesser(lesser(row->upper * kept + 2 * lost, 0), range.upper);
    return range;
}

static bool enclose(const Node *node, double *lower, double *upper) {
    const RunError *run = &node->rounding.run;
    const Element *at = node->product.operands;
    bool finite = true;
    for (size_t e = node->first; e < node->first + node->size; e++) {
        RowSum row = {0};
        for (size_t k = 0; k < node->product.terms; k++, at += 2) {
            Range b = {lower[at[1]], upper[at[1]]};
            if (node->product.divides)
                b = (Range){nextafter(1 / b.upper, -INFINITY), nextafter(1 / b.lower, INFINITY)};
            row_add_product(&row, (Range){lower[at[0]], upper[at[0]]}, b);
        }
        double error = 0;
        Range range = products_enclose(&row, run, &error);
        finite &=
            !run->format || greater(row.positive, row.negative) + error <= run->format->largest;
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
