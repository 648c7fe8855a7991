#include "passes/bounds/translate_smooth.h"

#include "passes/bounds/translate_jumps.h"
#include "support/tuning.h"

void translate_curves(Translation *translation, const Node *node) {
    SmoothUnit unit = {&node->curve, .run = &node->rounding.run};
    for (Element i = 0; i < node->size; i++) {
        Wire x = translation->wire_of[node->curve.source + i];
        if (x != NO_WIRE)
            translation_assign(
                translation, node->first + i,
                translation_name_unit(translation, node, i,
                                      circuit_add_smooth(&translation->circuit, x, unit)));
    }
}

static bool varies(const Translation *translation, Element element) {
    return translation->wire_of[element] != NO_WIRE;
}

// Where the region fixes a factor of each term, the sum is linear. `wires` and `weights` have room
// for the terms.
static Wire add_weighted_sum(Translation *translation, const Node *node, const Element *pair,
                             Wire *wires, double *weights) {
    Circuit *circuit = &translation->circuit;
    Rounding *rounding = NEW(&circuit->arena, Rounding, 1);
    if (!rounding)
        return 0;
    rounding->run = node->rounding.run;
    bool any = false;
    for (size_t k = 0; k < node->product.terms; k++, pair += 2) {
        bool fixed = !varies(translation, pair[1]);
        Range range = element_range(translation, pair[fixed]);
        if (node->product.divides)
            range = range_round_out((Range){1 / range.upper, 1 / range.lower});
        weights[k] = range.lower < range.upper ? range_middle(range) : range.lower;
        double error = greater(range.upper - weights[k], weights[k] - range.lower);
        stored_error_cover(&rounding->stored, (Inexact){weights[k], error_above(error)},
                           FOLDED_WIDTH);
        wires[k] =
            range_magnitude(range) == 0 ? NO_WIRE : translate_element(translation, pair[!fixed]);
        any |= wires[k] != NO_WIRE;
    }
    if (!any)
        return NO_WIRE;
    Wire sum = circuit_add_sum(circuit, wires, weights, node->product.terms, 0);
    circuit_set_rounding(circuit, sum, rounding, NULL);
    return sum;
}

// A stage of its own. `reciprocals` has an entry per element, and a divisor's gets its wire.
static void add_reciprocals(Translation *translation, const Node *node, Wire *reciprocals) {
    static const Curve RECIPROCAL = {.kind = CURVE_RECIPROCAL};
    static const RunError EXACT = {0};
    for (size_t i = 0; i < node->size; i++) {
        Element divisor = node->product.operands[2 * i + 1];
        if (varies(translation, divisor) && !reciprocals[divisor])
            reciprocals[divisor] =
                circuit_add_smooth(&translation->circuit, translation->wire_of[divisor],
                                   (SmoothUnit){&RECIPROCAL, .run = &EXACT});
    }
    circuit_end_stage(&translation->circuit);
}

static Wire add_products(Translation *translation, const Node *node, const Element *pairs,
                         const Wire *reciprocals) {
    size_t terms = node->product.terms;
    Wire *factors = NEW(&translation->circuit.arena, Wire, 2 * terms);
    if (!factors)
        return 0;
    for (size_t k = 0; k < 2 * terms; k++)
        factors[k] =
            k && reciprocals ? reciprocals[pairs[k]] : translate_element(translation, pairs[k]);
    return circuit_add_smooth(&translation->circuit, *factors,
                              (SmoothUnit){NULL, factors, terms, &node->rounding.run});
}

void translate_products(Translation *translation, const Node *node, Arena *scratch) {
    const Product *product = &node->product;
    Wire *wires = NEW(scratch, Wire, product->terms);
    double *weights = NEW(scratch, double, product->terms);
    Wire *reciprocals = product->divides ? NEW(scratch, Wire, node->first) : NULL;
    if (scratch->exhausted)
        return;
    if (reciprocals)
        add_reciprocals(translation, node, reciprocals);
    for (Element i = 0; i < node->size; i++) {
        const Element *pairs = product->operands + 2 * product->terms * i;
        bool any = false;
        bool bends = false;
        for (const Element *pair = pairs; pair < pairs + 2 * product->terms; pair += 2) {
            any |= varies(translation, pair[0]) || varies(translation, pair[1]);
            bends |=
                (product->divides || varies(translation, pair[0])) && varies(translation, pair[1]);
        }
        if (any)
            translation_assign(
                translation, node->first + i,
                bends ? translation_name_unit(translation, node, 2 * product->terms * i,
                                              add_products(translation, node, pairs, reciprocals))
                      : add_weighted_sum(translation, node, pairs, wires, weights));
    }
}
