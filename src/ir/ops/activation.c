#include "ir/operator.h"
#include "support/rounding.h"

static bool well_formed(const Node *node) {
    const Activation *activation = &node->activation;
    if (activation->kind == ACTIVATION_CLAMP)
        return isfinite(activation->low) && isfinite(activation->high) &&
               activation->low < activation->high;
    return activation->kind == ACTIVATION_RELU || all_finite(activation->slopes, node->size);
}

static Reads reads(const Node *node) {
    return (Reads){.first = node->activation.source, .count = node->size};
}

static bool redirect(Node *node, const Element *map, Arena *arena) {
    (void)arena;
    node->activation.source = map[node->activation.source];
    return true;
}

// A NaN stays one, so that an overflow cannot pass for a value.
static double apply(const Activation *activation, size_t index, double x) {
    if (activation->kind == ACTIVATION_CLAMP)
        return lesser(activation->high, greater(activation->low, x));
    if (x < 0)
        return activation->kind == ACTIVATION_RELU ? 0 : activation->slopes[index] * x;
    return x;
}

static void evaluate(const Node *node, double *values) {
    for (size_t i = 0; i < node->size; i++)
        values[node->first + i] = apply(&node->activation, i, values[node->activation.source + i]);
}

// The negative side of a leaky unit is a product, which rounds but keeps its sign.
static bool enclose_leaky(const Node *node, size_t index, double from, double to, double *low,
                          double *high) {
    double slope = node->activation.slopes[index];
    RowSum row = {0};
    row_add_term(&row, slope, from, lesser(to, 0));
    row_enclose(&row, row_error(&row, &node->rounding), low, high);
    if (node->rounding.stored.absolute == 0) {
        *low = slope <= 0 ? greater(*low, 0) : *low;
        *high = slope >= 0 ? lesser(*high, 0) : *high;
    }
    *high = to > 0 ? greater(to, *high) : *high;
    return row_stays_finite(&row, &node->rounding);
}

static bool enclose(const Node *node, double *lower, double *upper) {
    const Activation *activation = &node->activation;
    bool finite = true;
    for (size_t i = 0; i < node->size; i++) {
        double from = lower[activation->source + i];
        double to = upper[activation->source + i];
        double low = apply(activation, i, from);
        double high = apply(activation, i, to);
        if (activation->kind == ACTIVATION_LEAKY && from < 0)
            finite &= enclose_leaky(node, i, from, to, &low, &high);
        lower[node->first + i] = greater(low, lower[node->first + i]);
        upper[node->first + i] = lesser(high, upper[node->first + i]);
    }
    return finite;
}

const Operator ACTIVATION_OPERATOR = {
    .name = "activation",
    .well_formed = well_formed,
    .reads = reads,
    .redirect = redirect,
    .evaluate = evaluate,
    .enclose = enclose,
};
