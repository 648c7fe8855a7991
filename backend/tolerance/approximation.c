// An element's error is its own band's, plus its operands' errors times its gains on them. A unit's
// binaries fall with the logarithm of its error, so the fewest are spent where all units add the
// same to the outputs.
#include "backend/tolerance/approximation.h"

#include "ir/operator.h"
#include "ir/units/stairs.h"

#include <string.h>

// Rounds of scaling that common share towards the tolerance, which count as there from this share
// of it on.
enum { SHARE_ROUNDS = 8, MOST_ROUNDS = 64 };
#define CLOSE_ENOUGH 0.9
#define AIM 0.97
// A range that is relatively this narrow differs from a point by rounding alone.
#define POINT_WIDTH 1e-12
// Below this, only the slack for underflow keeps it from zero, as with a masked softmax.
#define VANISHING_FACTOR 1e-280
// For sharing out alone, a root is taken to be no steeper than this many times its chord.
#define STEEPEST_ROOT 32.0
enum { MOST_PIECES = 1 << 22 };

static Range range_of(const Bounds *bounds, Element element) {
    return (Range){bounds->lower[element], bounds->upper[element]};
}

CenteredFactor factor_of(const Node *node, const Bounds *bounds, size_t operand) {
    Range range = range_of(bounds, node->product.operands[operand]);
    if (node->product.divides && operand % 2)
        range = range_round_out((Range){1 / range.upper, 1 / range.lower});
    if (range_magnitude(range) < VANISHING_FACTOR)
        return (CenteredFactor){0, 0};
    double radius = round_up(range.upper - range.lower) / 2;
    return (CenteredFactor){range_middle(range),
                            radius > POINT_WIDTH * range_magnitude(range) ? radius : 0};
}

static double factor_size(CenteredFactor factor) {
    return fabs(factor.middle) + factor.radius;
}

typedef struct {
    const Graph *graph;
    const Bounds *bounds;
    const uint32_t *uses;
    const Job *job;
    bool full_relu;
    Block block;
    bool backwards;
    double *influence, *errors; // per element
    Approximation plan;
    size_t pieces;
    const Node *obstacle;
} BandPlanner;

// Carries an error forwards through a gain, or an influence back.
static void carry(BandPlanner *planner, Element from, double gain, Element to) {
    double *flow = planner->backwards ? planner->influence : planner->errors;
    double amount = flow[planner->backwards ? to : from];
    if (amount > 0 && gain > 0)
        flow[planner->backwards ? from : to] += gain * amount;
}

// A choice among operands is off by no more than the worst of them.
static void carry_choice(BandPlanner *planner, Element from, Element to) {
    double *flow = planner->backwards ? planner->influence : planner->errors;
    if (planner->backwards)
        flow[from] += flow[to];
    else
        flow[to] = greater(flow[from], flow[to]);
}

// Any error at all may cross a jump.
static void carry_jump(BandPlanner *planner, Element from, const Node *node) {
    if (!planner->backwards && planner->errors[from] > 0 && !planner->obstacle)
        planner->obstacle = node;
}

static void through_linear(BandPlanner *planner, const Node *node) {
    const Operator *op = node_operator(node);
    Block *block = &planner->block;
    for (size_t b = 0, count = op->layout(node).count; b < count; b++) {
        op->block(node, b, block);
        for (const Tap *out = block->outputs; out < block->outputs + block->output_count; out++)
            for (const Tap *in = block->inputs; in < block->inputs + block->input_count; in++)
                carry(planner, in->element, fabs(block->weights[out->weight + in->weight]),
                      out->element);
    }
}

static void through_unit(BandPlanner *planner, const Node *node, Element i) {
    Element source = node->activation.source + i;
    Range x = range_of(planner->bounds, source);
    if (node_is_staircase(node)) {
        if (planner->bounds->lower[node->first + i] < planner->bounds->upper[node->first + i])
            carry_jump(planner, source, node);
        return;
    }
    // The full formulation has every kink, wherever the range lies.
    Pieces pieces =
        planner->full_relu ? unit_all_pieces(node, i) : unit_pieces(node, i, x.lower, x.upper);
    carry(planner, source, greater(fabs(pieces.left), fabs(pieces.right)), node->first + i);
}

// The program keeps a curve's argument in its true range. A root is steepest at the start.
static double curve_gain(const BandPlanner *planner, const Curve *curve, Element source) {
    CurveArc arc = arc_of(curve, range_of(planner->bounds, source));
    double steepness = range_magnitude(curve_slopes(arc.curve, arc.x));
    double width = arc.x.upper - arc.x.lower;
    if (curve_domain(curve) != DOMAIN_NOT_NEGATIVE || curve->a > 1 || width == 0)
        return width == 0 ? 0 : steepness;
    if (planner->backwards)
        return lesser(steepness, STEEPEST_ROOT * (arc.to - arc.from) / width);
    double error = planner->errors[source];
    return lesser((1 + CURVE_ERROR) * curve_at(curve, error).value / error, steepness);
}

static const Curve RECIPROCAL = {.kind = CURVE_RECIPROCAL};

// With errors d and e in its factors, a·b is off by at most (|b| + e)·d + |a|·e.
static void through_products(BandPlanner *planner, const Node *node, Element i) {
    const Product *product = &node->product;
    const ElementBands *bands = planner->backwards ? NULL : planner->plan.bands[node->first + i];
    for (size_t k = 2 * product->terms * i; k < 2 * product->terms * (i + 1); k += 2) {
        CenteredFactor a = factor_of(node, planner->bounds, k);
        CenteredFactor b = factor_of(node, planner->bounds, k + 1);
        Element second = product->operands[k + 1];
        double gain = product->divides ? curve_gain(planner, &RECIPROCAL, second) : 1;
        double b_error = bands ? gain * planner->errors[second] + bands->curve.error : 0;
        carry(planner, product->operands[k], factor_size(b) + b_error, node->first + i);
        carry(planner, second, factor_size(a) * gain, node->first + i);
        if (bands)
            planner->errors[node->first + i] +=
                factor_size(a) * bands->curve.error + a.radius * b.radius * bands->square.error / 2;
    }
}

static void through_element(BandPlanner *planner, const Node *node, Element i) {
    Element e = node->first + i;
    if (node->kind == OP_ACTIVATION) {
        through_unit(planner, node, i);
    } else if (node->kind == OP_PRODUCT) {
        through_products(planner, node, i);
    } else if (node->kind == OP_CURVE) {
        carry(planner, node->curve.source + i,
              curve_gain(planner, &node->curve, node->curve.source + i), e);
        if (!planner->backwards)
            planner->errors[e] += planner->plan.bands[e]->curve.error;
    } else if (node->kind == OP_MAX) {
        for (uint32_t k = node->max.starts[i]; k < node->max.starts[i + 1]; k++)
            carry_choice(planner, node->max.candidates[k], e);
    } else if (node->kind == OP_SELECT) {
        carry_choice(planner, node->select.operands[3 * (size_t)i + 1], e);
        carry_choice(planner, node->select.operands[3 * (size_t)i + 2], e);
    } else if (node->kind == OP_ENSEMBLE) {
        for (size_t k = 0; k < node->ensemble.trees->feature_count; k++)
            carry_jump(planner, node->ensemble.features[k], node);
    }
}

static void through_node(BandPlanner *planner, const Node *node) {
    if (node_is_linear(node))
        through_linear(planner, node);
    for (Element i = 0; !node_is_linear(node) && i < node->size; i++)
        if (planner->uses[node->first + i])
            through_element(planner, node, i);
}

static bool plan_product(BandPlanner *planner, const Node *node, Element i, double wanted,
                         ElementBands *bands) {
    static const Curve SQUARE = {.kind = CURVE_SQUARE};
    const Product *product = &node->product;
    size_t first = 2 * product->terms * i;
    double radii = 0;
    for (size_t k = first; k < first + 2 * product->terms; k += 2)
        radii += factor_of(node, planner->bounds, k).radius *
                 factor_of(node, planner->bounds, k + 1).radius;
    if (product->divides)
        TRY(band_around(&RECIPROCAL, range_of(planner->bounds, product->operands[first + 1]),
                        wanted / factor_size(factor_of(node, planner->bounds, first)),
                        &planner->plan.arena, &bands->curve));
    TRY(band_around(&SQUARE, (Range){-2, 2}, 2 * wanted / radii, &planner->plan.arena,
                    &bands->square));
    planner->pieces += 2 * product->terms * bands->square.pieces;
    return true;
}

static bool plan_element(BandPlanner *planner, const Node *node, Element i, double share) {
    Element e = node->first + i;
    ElementBands *bands = planner->plan.bands[e] = NEW(&planner->plan.arena, ElementBands, 1);
    double wanted = share / planner->influence[e];
    TRY(bands && (node->kind == OP_PRODUCT
                      ? plan_product(planner, node, i, wanted, bands)
                      : band_around(&node->curve, range_of(planner->bounds, node->curve.source + i),
                                    wanted, &planner->plan.arena, &bands->curve)));
    planner->pieces += bands->curve.pieces;
    return planner->pieces <= MOST_PIECES && !job_expired(planner->job);
}

// Makes a plan in which each unit adds about `share` to the outputs, and finds its error.
static bool make_plan(BandPlanner *planner, double share, Error *error) {
    const Graph *graph = planner->graph;
    Approximation *plan = &planner->plan;
    arena_free(&plan->arena);
    *plan = (Approximation){0};
    plan->bands = NEW(&plan->arena, ElementBands *, graph->element_count);
    TRY(arena_ok(&plan->arena, error));
    planner->pieces = 0;
    memset(planner->errors, 0, graph->element_count * sizeof *planner->errors);
    for (const Node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        for (Element i = 0; node_is_smooth(node) && i < node->size; i++)
            if (planner->uses[node->first + i] && !plan_element(planner, node, i, share))
                return arena_ok(&plan->arena, error) &&
                       (!job_expired(planner->job) ||
                        FAIL(error, "stopped before the program was built")) &&
                       FAIL(error,
                            "at node '%.200s' (%.100s), that tolerance needs pieces too short for "
                            "a solver, or more than %d in a unit or %d in all; raise it, or narrow "
                            "the region",
                            node->name, node->origin, MOST_BAND_PIECES, MOST_PIECES);
        through_node(planner, node);
    }
    if (planner->obstacle)
        return FAIL(
            error,
            "node '%.200s' (%.100s) jumps, and follows a smooth unit, so no tolerance can be "
            "proven",
            planner->obstacle->name, planner->obstacle->origin);
    for (Role role = ROLE_OUTPUT; role < ROLE_COUNT; role++)
        for (size_t j = 0; j < graph->variable_count[role]; j++) {
            double own = planner->errors[graph->variables[role][j]];
            plan->error = isnan(own) ? INFINITY : greater(own, plan->error);
        }
    // For the rounding of all those sums of positive terms.
    plan->error *= 1 + sum_error(graph->element_count + (size_t)graph_products(graph));
    return true;
}

// Returns the number of units.
static size_t measure_influence(BandPlanner *planner) {
    const Graph *graph = planner->graph;
    size_t units = 0;
    for (Role role = ROLE_OUTPUT; role < ROLE_COUNT; role++)
        for (size_t j = 0; j < graph->variable_count[role]; j++)
            planner->influence[graph->variables[role][j]] = 1;
    planner->backwards = true;
    for (size_t n = graph->node_count; n-- > 0;) {
        through_node(planner, &graph->nodes[n]);
        units += node_is_smooth(&graph->nodes[n]) ? graph->nodes[n].size : 0;
    }
    planner->backwards = false;
    return units;
}

static bool search_plans(BandPlanner *planner, double tolerance, Approximation *best,
                         Error *error) {
    double share = tolerance / (double)measure_influence(planner);
    Range shares = {
        0, INFINITY}; // the greatest that was within the tolerance, and the least that was not
    for (int round = 0; round < (best->bands ? SHARE_ROUNDS : MOST_ROUNDS); round++) {
        if (!make_plan(planner, share, error))
            return best->bands;
        double reached = planner->plan.error;
        *(reached <= tolerance ? &shares.lower : &shares.upper) = share;
        if (reached <= tolerance) {
            Approximation previous = *best;
            *best = planner->plan;
            planner->plan = previous;
        }
        if (reached <= tolerance && (reached >= CLOSE_ENOUGH * tolerance || reached == 0))
            break;
        share *= lesser(greater(AIM * tolerance / reached, 1.0 / 16), 16);
        share = shares.lower < share && share < shares.upper ? share : range_middle(shares);
    }
    return best->bands ||
           FAIL(error, "no tolerance that small can be proven; raise it, or narrow the region");
}

bool approximate(const Problem *problem, const uint32_t *uses, const LowerSettings *settings,
                 const Job *job, Approximation *approximation, Error *error) {
    const Graph *graph = &problem->graph;
    Arena arena = {0};
    BandPlanner planner = {graph,
                           &problem->bounds,
                           uses,
                           job,
                           settings->full_relu,
                           .influence = NEW(&arena, double, graph->element_count),
                           .errors = NEW(&arena, double, graph->element_count)};
    bool ok = block_reserve(graph, &arena, &planner.block, error) &&
              search_plans(&planner, settings->tolerance, approximation, error);
    arena_free(&planner.plan.arena);
    arena_free(&arena);
    return ok;
}
