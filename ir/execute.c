#include "ir/execute.h"

#include "ir/curves/curve.h"
#include "ir/operator.h"
#include "ir/units/unit.h"
#include "support/random.h"

#include <string.h>

// Over the reals no execution is to be imitated, so doubt can be ample.
enum { REAL_SHAKE = 32 };
// In roundings, of a classifier's probability.
enum { LIBRARY_SHAKE = 2 };
// The same of a curve inside a network, or a sixteenth of its bound if that is more.
enum { CURVE_SHAKE = 4 };

typedef struct {
    Execution execution;
    bool shakes_all;
    const Node *node;
    const FloatFormat *format;
    double *values;
    Random random;
} Run;

// One row of weights, over the operands of one sum or of a panel's sixteen.
typedef struct {
    const double *weights, *operands;
    size_t count;
    RowSum bias;
} Terms;

#define INLINE __attribute__((always_inline)) static inline

INLINE double round_as(FloatType type, double value) {
    return type == FLOAT_32 ? (float)value : type == FLOAT_16 ? half_round(value) : value;
}

// The product of two narrower numbers is exact as it is, so adding it unrounded fuses the two.
INLINE void typed_sums(FloatType type, bool fused, const Terms *terms, int width, double *results) {
    double bias = round_as(type, terms->bias.lower);
    double sums[LANES];
    for (int l = 0; l < width; l++)
        sums[l] = fused ? bias : 0;
    for (size_t k = 0; k < terms->count; k++) {
        double weight = fused ? round_as(type, terms->weights[k]) : terms->weights[k];
        const double *operands = terms->operands + k * (size_t)width;
#pragma omp simd
        for (int l = 0; l < width; l++)
            sums[l] = round_as(type, fused ? fma(weight, operands[l], sums[l])
                                           : sums[l] + round_as(type, weight * operands[l]));
    }
    // Parts that cancel may swallow the sum first.
    double taken = terms->bias.positive > 0 ? round_as(type, terms->bias.negative) : 0;
    double added = taken > 0 ? round_as(type, terms->bias.positive) : bias;
    for (int l = 0; l < width; l++)
        results[l] = fused ? sums[l] : round_as(type, round_as(type, sums[l] + added) - taken);
}

static bool is_exact(const Run *run, const Terms *terms, int width, int lane) {
    ExactSum sum = {0};
    TRY(run->node->rounding.run.products <= 1 &&
        exact_sum_add(&sum, run->format, 1, terms->bias.positive) &&
        exact_sum_add(&sum, run->format, -1, terms->bias.negative));
    for (size_t k = 0; k < terms->count; k++)
        TRY(exact_sum_add(&sum, run->format, terms->weights[k],
                          terms->operands[k * (size_t)width + (size_t)lane]));
    return true;
}

static double mirror_of(const Run *run) {
    return (run->execution - EXECUTION_SHAKEN) % 2 ? -1 : 1;
}

// Independent roundings add up like a random walk.
INLINE void shaken_sums(Run *run, const Terms *terms, int width, double *results) {
    double sums[LANES];
    double largest[LANES];
    double sizes[LANES];
    double operands[LANES];
    double counts[LANES];
    for (int l = 0; l < width; l++) {
        sums[l] = terms->bias.lower;
        largest[l] = terms->bias.positive + terms->bias.negative;
        sizes[l] = operands[l] = 0;
        counts[l] = (double)terms->bias.count;
    }
    for (size_t k = 0; k < terms->count; k++) {
        double weight = terms->weights[k];
        double counted = weight != 0;
        const double *values = terms->operands + k * (size_t)width;
#pragma omp simd
        for (int l = 0; l < width; l++) {
            double product = weight * values[l];
            sums[l] += product;
            largest[l] = greater(greater(fabs(sums[l]), fabs(product)), largest[l]);
            sizes[l] += fabs(product);
            operands[l] += fabs(values[l]);
            counts[l] += values[l] != 0 ? counted : 0;
        }
    }
    const Rounding *rounding = &run->node->rounding;
    double mirror = mirror_of(run);
    for (int l = 0; l < width; l++) {
        double doubt = rounding->stored.relative * sizes[l] +
                       rounding->stored.absolute * operands[l] + terms->bias.bias_error;
        if (counts[l] > 0 && (run->shakes_all || !is_exact(run, terms, width, l)))
            doubt += sqrt(counts[l] + rounding->run.products) *
                     (run->format->unit * largest[l] + run->format->smallest);
        if (doubt > 0)
            doubt = greater(doubt, 2 * DBL_EPSILON * fabs(sums[l])) *
                    (rounding->run.format ? 1 : REAL_SHAKE);
        double share = random_between(&run->random, -0.5, 0.5);
        results[l] = sums[l] + mirror * doubt * (share + copysign(0.5, share));
    }
}

// Each choice is made outside the loops, so that they vectorize.
INLINE void sums_of_width(Run *run, const Terms *terms, int width, double *results) {
    bool fused = run->execution == EXECUTION_FUSED;
    if (run->execution >= EXECUTION_SHAKEN)
        shaken_sums(run, terms, width, results);
    else if (run->format->type == FLOAT_32 && fused)
        typed_sums(FLOAT_32, true, terms, width, results);
    else if (run->format->type == FLOAT_32)
        typed_sums(FLOAT_32, false, terms, width, results);
    else
        typed_sums(run->format->type, fused, terms, width, results);
}

VECTORIZED static void panel_sums(Run *run, const Terms *terms, double *results) {
    sums_of_width(run, terms, LANES, results);
}

VECTORIZED static double one_sum(Run *run, const Terms *terms) {
    double result = 0;
    sums_of_width(run, terms, 1, &result);
    return result;
}

static void run_conv(Run *run, Panel *panel) {
    const Node *node = run->node;
    for (size_t index = 0, count = panel_count(node); index < count; index++) {
        panel_aim(node, index, panel);
        panel_gather(panel, run->values, panel->operands);
        for (size_t r = 0; r < panel->rows; r++) {
            Element output = panel_output(panel, r, 0);
            Terms terms = {panel->weights + r * panel->depth, (const double *)panel->operands,
                           panel->depth, node_bias_row(node, output - node->first)};
            panel_sums(run, &terms, panel->results->at);
            memcpy(run->values + output, panel->results->at, (size_t)panel->width * sizeof(double));
        }
    }
}

// In a dense layer and a sparse map, each row's weights lie in the order of its block's inputs.
static void run_rows(Run *run, Block *block, double *operands) {
    const Node *node = run->node;
    const Operator *op = node_operator(node);
    for (size_t b = 0, count = op->layout(node).count; b < count; b++) {
        op->block(node, b, block);
        for (size_t k = 0; k < block->input_count; k++)
            operands[k] = run->values[block->inputs[k].element];
        for (const Tap *at = block->outputs; at < block->outputs + block->output_count; at++) {
            Terms terms = {block->weights + at->weight, operands, block->input_count,
                           node_bias_row(node, at->element - node->first)};
            run->values[at->element] = one_sum(run, &terms);
        }
    }
}

// A draw and its mirror image stay in step, though they need not make the same sums.
static void seed_at(Run *run, Element element) {
    run->random = (Random){(uint64_t)(run->execution - EXECUTION_SHAKEN) / 2 << 32 | element};
}

// A piece with a slope of its own is a sum of one product.
static void run_unit(Run *run) {
    const Node *node = run->node;
    for (Element i = 0; i < node->size; i++) {
        double x = run->values[node->activation.source + i];
        double slope = unit_derivative(node, i, x);
        seed_at(run, node->first + i);
        run->values[node->first + i] = slope_multiplies(slope)
                                           ? one_sum(run, &(Terms){&slope, &x, .count = 1})
                                           : unit_value(node, i, x);
    }
}

static bool run_product(Run *run, Arena *arena, Error *error) {
    const Node *node = run->node;
    size_t terms = node->product.terms;
    double *left = NEW(arena, double, terms);
    double *right = NEW(arena, double, terms);
    TRY(arena_ok(arena, error));
    const Element *at = node->product.operands;
    for (size_t i = 0; i < node->size; i++) {
        for (size_t k = 0; k < terms; k++, at += 2) {
            left[k] = run->values[at[0]];
            right[k] = run->values[at[1]];
        }
        if (node->product.divides) {
            *left /= *right;
            *right = 1;
        }
        run->values[node->first + i] = one_sum(run, &(Terms){left, right, .count = terms});
    }
    return true;
}

// Libraries differ in a curve's last digits. A square is a product, and may be exact.
static void run_curve(Run *run) {
    const Node *node = run->node;
    const RunError *rounds = &node->rounding.run;
    node_operator(node)->evaluate(node, run->values);
    double roundings = rounds->format
                           ? greater(lesser(rounds->products, CURVE_SHAKE), rounds->products / 16.0)
                           : REAL_SHAKE;
    for (Element i = 0; i < node->size; i++) {
        double x = run->values[node->curve.source + i];
        double *y = &run->values[node->first + i];
        if (node->curve.kind == CURVE_SQUARE) {
            *y = one_sum(run, &(Terms){&x, &x, .count = 1});
        } else if (run->execution < EXECUTION_SHAKEN) {
            *y = format_round(run->format, *y);
        } else {
            double share = random_between(&run->random, -0.5, 0.5);
            *y += mirror_of(run) * (share + copysign(0.5, share)) * roundings * run->format->unit *
                  curve_error_scale(&node->curve, x, *y);
        }
    }
}

// Each output is a sum of ones, weighted by its votes in the order of the trees.
static bool run_ensemble(Run *run, Arena *arena, Error *error) {
    const Node *node = run->node;
    const Trees *trees = node->ensemble.trees;
    const TreeNode **leaves = NEW(arena, const TreeNode *, trees->count);
    size_t *ends = NEW(arena, size_t, node->size + 1);
    double *ones = NEW(arena, double, trees->count);
    TRY(arena_ok(arena, error));
    for (size_t t = 0; t < trees->count; t++) {
        ones[t] = 1;
        leaves[t] = ensemble_leaf(&node->ensemble, t, run->values);
        if (!leaves[t]) {
            node_operator(node)->evaluate(node, run->values);
            return true;
        }
        for (uint32_t k = 0; k < leaves[t]->count; k++)
            ends[trees->votes[leaves[t]->first + k].output + 1]++;
    }
    for (size_t i = 0; i < node->size; i++)
        ends[i + 1] += ends[i];
    double *votes = NEW(arena, double, ends[node->size]);
    TRY(arena_ok(arena, error));
    for (size_t t = 0; t < trees->count; t++)
        for (uint32_t k = leaves[t]->first; k < leaves[t]->first + leaves[t]->count; k++)
            votes[ends[trees->votes[k].output]++] = trees->votes[k].value;
    for (size_t i = 0, first = 0; i < node->size; first = ends[i++])
        run->values[node->first + i] =
            one_sum(run, &(Terms){votes + first, ones, .count = ends[i] - first});
    return true;
}

// Libraries differ in the last digits of an exponential, and a logistic function's error is
// absolute. All outputs move one way, so that ties stay ties.
static void run_link(Run *run) {
    const Node *node = run->node;
    node_operator(node)->evaluate(node, run->values);
    double shake = run->execution < EXECUTION_SHAKEN || node->link.kind == LINK_NORMALIZE
                       ? 0
                       : mirror_of(run) * LIBRARY_SHAKE * run->format->unit;
    for (double *y = run->values + node->first; y < run->values + node->first + node->size; y++) {
        *y = format_round(run->format, *y);
        if (*y > 0 && *y < 1)
            *y += shake * (node->link.kind == LINK_LOGISTIC ? 1 : *y * (1 - log(*y)));
    }
}

bool graph_execute(const Graph *graph, Execution execution, const double *x, double *values,
                   Error *error) {
    if (execution == EXECUTION_WIDE)
        return graph_evaluate(graph, x, values, error);
    Arena arena = {0};
    Scratch scratch;
    double *operands = NEW(&arena, double, graph_largest_block(graph).most_inputs);
    bool ok = scratch_reserve(graph, &arena, &scratch, error);
    for (size_t i = 0; i < graph->variable_count[ROLE_INPUT]; i++)
        values[graph->variables[ROLE_INPUT][i]] = x[i];
    Run run = {execution % SHAKE_ALL, (int)execution >= SHAKE_ALL, .values = values};
    for (const Node *node = graph->nodes; ok && node < graph->nodes + graph->node_count; node++) {
        run.node = node;
        seed_at(&run, node->first);
        run.format = node->rounding.run.format ? node->rounding.run.format : float_format(FLOAT_64);
        bool rounds = execution >= EXECUTION_SHAKEN || node->rounding.run.format;
        if (rounds && node->kind == OP_CONV)
            run_conv(&run, &scratch.panel);
        else if (rounds && node_is_linear(node))
            run_rows(&run, &scratch.block, operands);
        else if (node->kind == OP_ACTIVATION && !rounding_is_none(&node->rounding))
            run_unit(&run);
        else if (rounds && node->kind == OP_ENSEMBLE)
            ok = run_ensemble(&run, &arena, error);
        else if (rounds && node->kind == OP_PRODUCT)
            ok = run_product(&run, &arena, error);
        else if (rounds && node->kind == OP_CURVE)
            run_curve(&run);
        else if (node->kind == OP_LINK)
            run_link(&run);
        else
            node_evaluate(node, &scratch, values);
    }
    arena_free(&arena);
    return ok;
}
