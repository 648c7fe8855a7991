#include "ir/link.h"

#include "ir/curves/curve.h"
#include "ir/operator.h"

// Of the operations around a runtime's exponential or logistic function.
enum { FURTHER_ROUNDINGS = 4 };
// Covers our own evaluation, beside the length of its sum.
#define EVALUATION_ERROR 1e-12

double logistic(double score) {
    return 1 / (1 + exp(-score));
}

// The rounding of a score less the greatest is magnified by the size of that difference.
double link_error(const Node *node) {
    const FloatFormat *format = node->rounding.run.format;
    if (!format)
        return 0;
    double roundings = FURTHER_ROUNDINGS + (double)node->link.width;
    if (node->link.kind == LINK_SOFTMAX)
        roundings += 2 * (LIBRARY_ROUNDINGS - log(format->smallest));
    return rounding_growth(format,
                           node->link.kind == LINK_LOGISTIC ? LIBRARY_ROUNDINGS : roundings);
}

double softmax_reach(const Node *node) {
    return -log(node->rounding.run.format->smallest * (double)node->link.width) - 1;
}

static bool well_formed(const Node *node) {
    return node->link.width > 0 && node->size % node->link.width == 0;
}

static Reads reads(const Node *node) {
    return (Reads){.first = node->link.source, .count = node->size};
}

static bool redirect(Node *node, const Element *map, Arena *arena) {
    (void)arena;
    node->link.source = map[node->link.source];
    return true;
}

static void evaluate_row(const LinkFunction *link, const double *x, double *y) {
    double greatest = -INFINITY;
    double total = 0;
    for (size_t i = 0; i < link->width; i++)
        greatest = greater(x[i], greatest);
    for (size_t i = 0; i < link->width; i++) {
        y[i] = link->kind == LINK_SOFTMAX ? exp(x[i] - greatest) : x[i];
        total += y[i];
    }
    for (size_t i = 0; i < link->width; i++)
        y[i] = link->kind == LINK_LOGISTIC ? logistic(x[i]) : total == 0 ? 0 : y[i] / total;
}

static void evaluate(const Node *node, double *values) {
    for (size_t i = 0; i < node->size; i += node->link.width)
        evaluate_row(&node->link, values + node->link.source + i, values + node->first + i);
}

// An output rises with its own operand and falls with the others'. `unknown` stands for 0 / 0.
static double output_at(const LinkFunction *link, size_t index, const double *own,
                        const double *others, double unknown) {
    double x = own[link->source + index];
    if (link->kind == LINK_LOGISTIC)
        return logistic(x);
    size_t first = index - index % link->width;
    double share = link->kind == LINK_SOFTMAX ? 1 : greater(x, 0);
    double total = share;
    for (size_t i = first; i < first + link->width; i++) {
        double other = others[link->source + i];
        if (i != index)
            total += link->kind == LINK_SOFTMAX ? exp(other - x) : greater(other, 0);
    }
    return total > 0 ? share / total : unknown;
}

static bool enclose(const Node *node, double *lower, double *upper) {
    double error = link_error(node) + EVALUATION_ERROR + sum_error(node->link.width);
    for (size_t i = 0, e = node->first; i < node->size; i++, e++) {
        double least = output_at(&node->link, i, lower, upper, 0) - error;
        double greatest = output_at(&node->link, i, upper, lower, 1) + error;
        lower[e] = greater(greater(least, 0), lower[e]);
        upper[e] = lesser(lesser(greatest, 1 + link_error(node)), upper[e]);
    }
    return true;
}

const Operator LINK_OPERATOR = {
    .name = "link",
    .well_formed = well_formed,
    .reads = reads,
    .redirect = redirect,
    .evaluate = evaluate,
    .enclose = enclose,
};
