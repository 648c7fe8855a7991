#include "checker/pairs/runs.h"

#include "checker/statement/spelling.h"

#define NORMAL_DENSITY 0.39894228040143267794 // at zero

// A run's weight. Those that no double holds are within DBL_EPSILON of theirs.
typedef struct {
    Element run;
    double weight;
} RunTerm;

static Element add(Runs *runs, Node node) {
    node.name = runs->like->name;
    node.origin = "slope";
    node.shape = shape_vector(runs->like->size);
    runs->failed = runs->failed || !arena_ok(&runs->graph->arena, runs->error) ||
                   !graph_add(runs->graph, &node, runs->error);
    return node.first;
}

static Element combine(Runs *runs, RunTerm a, RunTerm b, double bias, bool rounded) {
    SumList sums = {.graph = runs->graph};
    Element first = (Element)runs->graph->element_count;
    for (Element i = 0; i < runs->like->size; i++) {
        sums_term(&sums, a.run + i, a.weight);
        if (b.weight != 0)
            sums_term(&sums, b.run + i, b.weight);
        sums_end(&sums, (Inexact){bias, 0});
    }
    runs->failed = runs->failed ||
                   !sums_add(&sums, runs->like,
                             (Rounding){.stored.relative = rounded ? DBL_EPSILON : 0}, runs->error);
    return first;
}

static Element scale(Runs *runs, Element run, double weight, double bias) {
    return combine(runs, (RunTerm){run, weight}, (RunTerm){0}, bias, false);
}

static Element scale_rounded(Runs *runs, Element run, double weight, double bias) {
    return combine(runs, (RunTerm){run, weight}, (RunTerm){0}, bias, true);
}

static Element sum(Runs *runs, Element a, double weight, Element b, double bias) {
    return combine(runs, (RunTerm){a, 1}, (RunTerm){b, weight}, bias, false);
}

static Element curve(Runs *runs, Element run, CurveKind kind) {
    return add(runs, (Node){OP_CURVE, .curve = {run, .kind = kind}});
}

static Element activation(Runs *runs, Element run, ActivationKind kind) {
    return add(runs, (Node){OP_ACTIVATION, .activation = {run, .kind = kind}});
}

Element runs_multiply(Runs *runs, Element a, Element b) {
    Element *pairs = NEW(&runs->graph->arena, Element, 2 * runs->like->size);
    for (Element i = 0; pairs && i < runs->like->size; i++) {
        pairs[2 * (size_t)i] = a + i;
        pairs[2 * (size_t)i + 1] = b + i;
    }
    return add(runs, (Node){OP_PRODUCT, .product = {pairs, 1, false}});
}

// σ·(1 − σ), with σ in it once, so that intervals lose nothing.
static Element sigmoid_slope(Runs *runs, Element sigmoid) {
    return scale(runs, curve(runs, scale(runs, sigmoid, 1, -0.5), CURVE_SQUARE), -1, 0.25);
}

static Element bell(Runs *runs, Element x, double width, double height) {
    return scale_rounded(
        runs, curve(runs, scale(runs, curve(runs, x, CURVE_SQUARE), -width, 0), CURVE_EXP), height,
        0);
}

// Of x·gate(x).
static Element gated_slope(Runs *runs, Element x, Element gate, Element gate_slope) {
    return sum(runs, gate, 1, runs_multiply(runs, x, gate_slope), 0);
}

// Its gate is σ(2·x·(a + b·x²)).
static Element gelu_tanh_slope(Runs *runs, const Curve *unit) {
    Element square = curve(runs, unit->source, CURVE_SQUARE);
    Element gate = curve(
        runs, runs_multiply(runs, unit->source, scale(runs, square, 2 * unit->b, 2 * unit->a)),
        CURVE_SIGMOID);
    Element inner = scale_rounded(runs, square, 6 * unit->b, 2 * unit->a);
    return gated_slope(runs, unit->source, gate,
                       runs_multiply(runs, inner, sigmoid_slope(runs, gate)));
}

static Element hard_swish_slope(Runs *runs, Element x) {
    Element begun = activation(runs, scale(runs, x, 1, 3), ACTIVATION_STEP);
    Element ended = activation(runs, scale(runs, x, 1, -3), ACTIVATION_STEP);
    Element between = sum(runs, begun, -1, ended, 0);
    return sum(runs, ended, 1, runs_multiply(runs, between, scale_rounded(runs, x, 1.0 / 3, 0.5)),
               0);
}

// b·(a·exp(min(x, 0)) + (1 − a)·step(x)).
static Element elu_slope(Runs *runs, const Curve *unit) {
    Element depth = activation(runs, scale(runs, unit->source, -1, 0), ACTIVATION_RELU);
    RunTerm decay = {curve(runs, scale(runs, depth, -1, 0), CURVE_EXP), unit->b * unit->a};
    RunTerm step = {activation(runs, unit->source, ACTIVATION_STEP), 1 - unit->a};
    step.run = scale(runs, step.run, unit->b, 0);
    return combine(runs, decay, step, 0, true);
}

static Element power_slope(Runs *runs, const Curve *unit) {
    runs->failed =
        runs->failed ||
        (sum_residual(unit->a, -1) != 0 &&
         !FAIL(runs->error, "node '%.200s' has an exponent that is too near to 0 for its slope",
               runs->like->name));
    Element lower =
        unit->a == 2
            ? unit->source
            : add(runs, (Node){OP_CURVE, .curve = {unit->source, CURVE_POWER, .a = unit->a - 1}});
    return scale(runs, lower, unit->a, 0);
}

static Element curve_slope(Runs *runs, const Curve *unit, Element y) {
    Element x = unit->source;
    switch (unit->kind) {
    case CURVE_SIGMOID:
        return sigmoid_slope(runs, y);
    case CURVE_TANH:
        return scale(runs, curve(runs, y, CURVE_SQUARE), -1, 1);
    case CURVE_ERF:
        return bell(runs, x, 1, M_2_SQRTPI);
    case CURVE_SOFTPLUS:
        return curve(runs, x, CURVE_SIGMOID);
    case CURVE_SILU: {
        Element gate = curve(runs, x, CURVE_SIGMOID);
        return gated_slope(runs, x, gate, sigmoid_slope(runs, gate));
    }
    case CURVE_GELU: {
        Element gate =
            scale(runs, curve(runs, scale_rounded(runs, x, M_SQRT1_2, 0), CURVE_ERF), 0.5, 0.5);
        return gated_slope(runs, x, gate, bell(runs, x, 0.5, NORMAL_DENSITY));
    }
    case CURVE_GELU_TANH:
        return gelu_tanh_slope(runs, unit);
    case CURVE_HARD_SWISH:
        return hard_swish_slope(runs, x);
    case CURVE_ELU:
        return elu_slope(runs, unit);
    case CURVE_EXP:
        return y;
    case CURVE_LOG:
        return curve(runs, x, CURVE_RECIPROCAL);
    case CURVE_SQRT:
        return scale(runs, curve(runs, y, CURVE_RECIPROCAL), 0.5, 0);
    case CURVE_RECIPROCAL:
        return scale(runs, curve(runs, y, CURVE_SQUARE), -1, 0);
    case CURVE_SQUARE:
        return scale(runs, x, 2, 0);
    case CURVE_POWER:
        return power_slope(runs, unit);
    case CURVE_SIN:
        return curve(runs, x, CURVE_COS);
    case CURVE_COS:
    case CURVE_KIND_COUNT:
        break;
    }
    return scale(runs, curve(runs, x, CURVE_SIN), -1, 0);
}

// left + (1 − left)·step, in two terms since 1 − left would round.
static Element leaky_slope(Runs *runs, Element step) {
    const Node *node = runs->like;
    SumList sums = {.graph = runs->graph};
    Element off = scale(runs, step, -1, 1);
    Element first = (Element)runs->graph->element_count;
    for (Element i = 0; i < node->size; i++) {
        sums_term(&sums, step + i, 1);
        sums_term(&sums, off + i, node->activation.slopes[i]);
        sums_end(&sums, (Inexact){0});
    }
    const StoredError *stored = &node->rounding.stored;
    runs->failed = runs->failed ||
                   !sums_add(&sums, node,
                             (Rounding){.stored = {stored->relative, .absolute = stored->absolute}},
                             runs->error);
    return first;
}

Element runs_slope(Runs *runs) {
    const Node *node = runs->like;
    if (node->kind == OP_CURVE)
        return curve_slope(runs, &node->curve, node->first);
    if (node->activation.kind == ACTIVATION_WITHIN)
        return scale(runs, node->first, 0, 1);
    Element step = activation(runs, node->activation.source, ACTIVATION_ABOVE);
    return node->activation.kind == ACTIVATION_LEAKY ? leaky_slope(runs, step) : step;
}
