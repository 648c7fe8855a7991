#include "ir/curves/curve.h"
#include "ir/operator.h"

static bool well_formed(const Node *node) {
    return node->curve.kind < CURVE_KIND_COUNT && isfinite(node->curve.a * node->curve.b);
}

static Reads reads(const Node *node) {
    return (Reads){.first = node->curve.source, .count = node->size};
}

static bool redirect(Node *node, const Element *map, Arena *arena) {
    (void)arena;
    node->curve.source = map[node->curve.source];
    return true;
}

// A bounded curve would hide an overflow before it.
static void evaluate(const Node *node, double *values) {
    for (Element i = 0, x = node->curve.source; i < node->size; i++, x++)
        values[node->first + i] =
            isfinite(values[x]) ? curve_at(&node->curve, values[x]).value : NAN;
}

static bool enclose(const Node *node, double *lower, double *upper) {
    const RunError *run = &node->rounding.run;
    bool finite = true;
    for (Element e = node->first, x = node->curve.source; e < node->first + node->size; e++, x++) {
        if (node->curve.never_positive) {
            upper[x] = lesser(upper[x], 0);
            lower[x] = lesser(lower[x], 0);
        }
        Range range = curve_enclose(&node->curve, run, (Range){lower[x], upper[x]});
        finite &= !run->format || range_magnitude(range) <= run->format->largest;
        lower[e] = greater(range.lower, lower[e]);
        upper[e] = lesser(range.upper, upper[e]);
    }
    return finite;
}

const Operator CURVE_OPERATOR = {
    .name = "curve",
    .well_formed = well_formed,
    .reads = reads,
    .redirect = redirect,
    .evaluate = evaluate,
    .enclose = enclose,
};
