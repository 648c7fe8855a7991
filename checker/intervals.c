// Narrows ranges by interval arithmetic. The IR says how far an execution may stray at each node.
#include "checker/state.h"
#include "ir/curves/arc.h"
#include "ir/product.h"
#include "ir/units/unit.h"

#include <fenv.h>

// A lattice outside these is taken for none, or for the coarsest.
#define FINEST_LATTICE 0x1p-60
#define COARSEST_LATTICE 0x1p30

typedef struct {
    Range range;
    double noise, quantum;
    bool overflows;
} Enclosure;

static double quantum_of_number(double value) {
    return value == 0 ? COARSEST_LATTICE : lesser(lowest_bit(value), COARSEST_LATTICE);
}

// Rounding takes a multiple of a power of two to another, unless a weight is rounded too.
static bool keeps_lattice(const Rounding *rounding) {
    return rounding->stored.relative == 0 && rounding->stored.absolute == 0 &&
           rounding->run.products <= 1 && rounding->run.bias_additions == 0;
}

static double quantum_of_sum(const CheckState *state, const Block *block, Tap output, double bias) {
    double quantum = quantum_of_number(bias);
    for (size_t k = 0; k < block->input_count && quantum >= FINEST_LATTICE; k++) {
        double weight = block->weights[output.weight + block->inputs[k].weight];
        if (weight != 0)
            quantum =
                lesser(lowest_bit(weight) * state->quantum[block->inputs[k].element], quantum);
    }
    return quantum;
}

VECTORIZED static Range sum_terms(const CheckState *state, const Block *block, Tap output,
                                  double bias) {
    const double *weights = block->weights + output.weight;
    const double *lower = state->lower;
    const double *upper = state->upper;
    const Tap *inputs = block->inputs;
    double least = bias;
    double minus_greatest = -bias;
#pragma omp simd reduction(+ : least, minus_greatest)
    for (size_t k = 0; k < block->input_count; k++) {
        double weight = weights[(size_t)inputs[k].weight];
        Range x = {lower[(size_t)inputs[k].element], upper[(size_t)inputs[k].element]};
        least += least_product(weight, x);
        minus_greatest += least_product(-weight, x);
    }
    return (Range){least, -minus_greatest};
}

// The model of errors has a margin that covers any direction of rounding.
static Enclosure enclose_sum(const CheckState *state, const Node *node, const Block *block,
                             Tap output) {
    RowSum row = node_bias_row(node, output.element - node->first);
    Enclosure sum = {.range = sum_terms(state, block, output, row.lower)};
    if (row.bias_error == 0 && keeps_lattice(&node->rounding))
        sum.quantum = quantum_of_sum(state, block, output, row.lower);
    if (rounding_is_none(&node->rounding))
        return sum;
    RowSum terms = block_row(block, output, state->lower, state->upper);
    row = row_join(&row, &terms);
    sum.noise = row_error(&row, &node->rounding);
    sum.overflows = !row_stays_finite(&row, &node->rounding);
    double end = 0;
    bool exact_lower = block_exact_end(node, block, output, state->lower, state->upper, -1, &end);
    bool exact_upper = block_exact_end(node, block, output, state->lower, state->upper, 1, &end);
    sum.range = (Range){exact_lower ? sum.range.lower : sum.range.lower - sum.noise,
                        exact_upper ? sum.range.upper : -(-sum.range.upper - sum.noise)};
    sum.noise = sum.range.lower == sum.range.upper ? 0 : sum.noise;
    return sum;
}

static const Enclosure UNDEFINED = {.range = {-INFINITY, INFINITY}};

// From here on, rounding is to nearest, as the IR's own enclosures need.
static Enclosure enclose_activation(const CheckState *state, const Node *node, size_t index) {
    const Activation *unit = &node->activation;
    Element operand = state->wiring->original[unit->source + index];
    Range x = state_range(state, operand);
    if (node_is_staircase(node))
        return (Enclosure){state_levels(state, unit->kind, operand), .quantum = 1};
    if (unit->kind == ACTIVATION_RELU)
        return (Enclosure){{greater(x.lower, 0), greater(x.upper, 0)},
                           .quantum = state->quantum[operand]};
    if (unit->kind == ACTIVATION_WITHIN)
        return x.lower < unit->low || x.upper > unit->high
                   ? UNDEFINED
                   : (Enclosure){x, .quantum = state->quantum[operand]};
    double slope = unit->slopes[index];
    bool exact = rounding_is_none(&node->rounding) && !slope_multiplies(fabs(slope));
    Enclosure leaky = {.quantum = exact ? state->quantum[operand] : 0};
    leaky.overflows =
        !unit_enclose(node, index, x.lower, x.upper, &leaky.range.lower, &leaky.range.upper);
    RowSum row = {0};
    row_add_term(&row, slope, lesser(x.lower, 0), lesser(x.upper, 0));
    // With the rounding of the product at a corner.
    leaky.noise = exact ? 0
                        : round_up(row_error(&row, &node->rounding) +
                                   DBL_EPSILON * fabs(slope * lesser(x.lower, 0)));
    return leaky;
}

static Enclosure enclose_curve(CheckState *state, const Node *node, size_t index) {
    const RunError *run = &node->rounding.run;
    Element operand = state->wiring->original[node->curve.source + index];
    if (node->curve.never_positive)
        state_assume(state, operand, (Limit){0, true, false});
    Range x = state_range(state, operand);
    if (!domain_contains(curve_domain(&node->curve), run->format, x))
        return UNDEFINED;
    Enclosure curve = {.range = curve_enclose(&node->curve, run, x)};
    curve.noise =
        run->format ? curve_run_error(&node->curve, run, x, arc_of(&node->curve, x).values) : 0;
    curve.overflows = run->format && range_magnitude(curve.range) > run->format->largest;
    return curve;
}

// A factor of ±1, as in a settled selection, must not push an end past a riser.
static Range exact_product(Range factor, Range x, Range otherwise) {
    if (factor.lower != factor.upper || fabs(factor.lower) != 1)
        return otherwise;
    return factor.lower > 0 ? x : (Range){-x.upper, -x.lower};
}

static Enclosure enclose_products(const CheckState *state, const Node *node, size_t index) {
    const RunError *run = &node->rounding.run;
    const Element *original = state->wiring->original;
    const Element *pair = node->product.operands + 2 * node->product.terms * index;
    RowSum row = {0};
    Enclosure sum = {.quantum = keeps_lattice(&node->rounding) ? COARSEST_LATTICE : 0};
    for (size_t k = 0; k < node->product.terms; k++, pair += 2) {
        row_add_product(&row, state_range(state, original[pair[0]]),
                        state_range(state, original[pair[1]]));
        sum.quantum = lesser(state->quantum[original[pair[0]]] * state->quantum[original[pair[1]]],
                             sum.quantum);
    }
    sum.range = products_enclose(&row, run, &sum.noise);
    sum.overflows =
        run->format && greater(row.positive, row.negative) + sum.noise > run->format->largest;
    sum.noise = run->format ? sum.noise : 0;
    if (node->product.terms == 1 && rounding_is_none(&node->rounding)) {
        Range a = state_range(state, original[pair[-2]]);
        Range b = state_range(state, original[pair[-1]]);
        sum.range = exact_product(a, b, exact_product(b, a, sum.range));
    }
    return isfinite(row.positive + row.negative) ? sum : UNDEFINED;
}

// A value that one node reads in two types gets the wider range.
static void tally_votes(CheckState *state, const Node *node) {
    const Trees *trees = node->ensemble.trees;
    for (int exact = 0; exact < 2; exact++)
        for (size_t f = 0; f < trees->feature_count; f++) {
            Element feature = node->ensemble.features[f];
            Range x = state_feature_range(state, state->wiring->original[feature], trees->types[f]);
            if ((trees->types[f] == FLOAT_64) == exact) {
                state->feature_lower[feature] = x.lower;
                state->feature_upper[feature] = x.upper;
            }
        }
    ensemble_tally(node, state->feature_lower, state->feature_upper, state->tallies);
}

static Enclosure enclose_votes(const CheckState *state, const Node *node, size_t index) {
    const RowSum *row = &state->tallies[index].row;
    Enclosure sum = {.noise = row_error(row, &node->rounding),
                     .overflows = !row_stays_finite(row, &node->rounding)};
    row_enclose(row, sum.noise, &sum.range.lower, &sum.range.upper);
    return sum;
}

static Enclosure enclose_unit(CheckState *state, const Node *node, size_t index) {
    if (node->kind == OP_ACTIVATION)
        return enclose_activation(state, node, index);
    if (node->kind == OP_CURVE)
        return enclose_curve(state, node, index);
    if (node->kind == OP_PRODUCT)
        return enclose_products(state, node, index);
    if (node->kind == OP_ENSEMBLE)
        return enclose_votes(state, node, index);
    Range x = state_range(state, node->first + (Element)index);
    const FloatFormat *format = node->rounding.run.format;
    return node->kind != OP_INPUT
               ? UNDEFINED
               : (Enclosure){x, .overflows = format && range_magnitude(x) > format->largest};
}

// Returns whether the value is finite.
static bool adopt(CheckState *state, Element value, Enclosure found, bool *overflows) {
    TRY(isfinite(found.range.lower) && isfinite(found.range.upper) && isfinite(found.noise));
    if (found.range.lower == found.range.upper)
        found.quantum = quantum_of_number(found.range.lower);
    if (found.quantum >= FINEST_LATTICE && found.quantum > state->quantum[value]) {
        // The ends that it has move onto the coarser lattice too.
        state_set(state, &state->quantum[value], found.quantum);
        state_assume(state, value,
                     (Limit){state->lower[value], false, state->open_lower[value] != 0});
        state_assume(state, value,
                     (Limit){state->upper[value], true, state->open_upper[value] != 0});
    }
    state_set(state, &state->noise[value], found.noise);
    state_assume(state, value, (Limit){found.range.lower, false, false});
    state_assume(state, value, (Limit){found.range.upper, true, false});
    *overflows |= found.overflows;
    return true;
}

// For a value that equals an operand on all the points that are left.
static void inherit_open_ends(CheckState *state, Element value, Element operand) {
    if (state->open_lower[operand] != 0)
        state_assume(state, value, (Limit){state->lower[operand], false, true});
    if (state->open_upper[operand] != 0)
        state_assume(state, value, (Limit){state->upper[operand], true, true});
}

static bool enclose_sums(CheckState *state, size_t n, bool *overflows) {
    const Wiring *wiring = state->wiring;
    for (const Block *block = wiring->blocks + wiring->first_blocks[n];
         block < wiring->blocks + wiring->first_blocks[n + 1]; block++)
        for (const Tap *at = block->outputs; at < block->outputs + block->output_count; at++)
            TRY(adopt(state, at->element, enclose_sum(state, &wiring->graph->nodes[n], block, *at),
                      overflows));
    return true;
}

bool state_enclose_sum(CheckState *state, Element value) {
    const Wiring *wiring = state->wiring;
    const Block *block = &wiring->blocks[wiring->block_of[value]];
    return adopt(state, value,
                 enclose_sum(state, wiring_node(wiring, value), block, *block->outputs),
                 &(bool){false});
}

static bool enclose_units(CheckState *state, const Node *node, bool *overflows) {
    bool finite = true;
    fesetround(FE_TONEAREST);
    if (node->kind == OP_ENSEMBLE)
        tally_votes(state, node);
    double of_votes = node->kind == OP_ENSEMBLE && keeps_lattice(&node->rounding)
                          ? trees_quantum(node->ensemble.trees)
                          : 0;
    for (Element i = 0; finite && i < node->size; i++) {
        Enclosure found = enclose_unit(state, node, i);
        found.quantum = greater(of_votes, found.quantum);
        finite = adopt(state, node->first + i, found, overflows);
        if (!finite || node->kind != OP_ACTIVATION || node_is_staircase(node))
            continue;
        Element operand = state->wiring->original[node->activation.source + i];
        if (node->activation.kind == ACTIVATION_WITHIN || state->lower[operand] >= 0)
            inherit_open_ends(state, node->first + i, operand);
    }
    fesetround(FE_DOWNWARD);
    return finite;
}

void state_enclose(CheckState *state, size_t end) {
    for (size_t n = (size_t)state->fresh; n < end && !state->refuted; n++) {
        const Node *node = &state->wiring->graph->nodes[n];
        bool overflows = false;
        if (!(node_is_linear(node) ? enclose_sums(state, n, &overflows)
                                   : enclose_units(state, node, &overflows)))
            return;
        state_set(state, &state->fresh, (double)n + 1);
        state_set(state, &state->enclosed, greater((double)n + 1, state->enclosed));
        state_set(state, &state->safe, state->safe + (state->safe == (double)n && !overflows));
    }
}
