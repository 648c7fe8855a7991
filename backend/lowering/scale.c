// The size of each element, as solvers should see it: their tolerances are absolute.
//
// Our worker scales every column by its magnitude. For any other solver, rescale.c scales only the
// columns of an extreme magnitude, so that an ordinary network reads as the formulas do.
#include "backend/lowering/lowering.h"
#include "ir/units/unit.h"
#include "support/random.h"
#include "support/rounding.h"

#include <math.h>

enum { WORKER_SAMPLES = 16, FILE_SAMPLES = 8 };
// A value that hardly varies is scaled by this share of itself instead.
static const double LEAST_SPREAD_SHARE = 1.0 / 1024;
static const double LEAST_ORDINARY = 0x1p-10;
static const double GREATEST_ORDINARY = 0x1p13;
// Less than a pixel near 0 has in any region that people verify.
static const double LEAST_ORDINARY_INPUT = 0x1p-15;
// In units. SCIP's tolerance grows with the side of a row.
static const double GREATEST_ORDINARY_OFFSET = 0x1p10;
// A bound that is this near to 0 may be rounding alone.
static const double NEGLIGIBLE = 0x1p-44;
// One that does not vary at all needs a unit only to stay finite for solvers.
static const double CONSTANT_SHARE = 0x1p-20;
// How many sampled spreads a value is taken to reach, where its bounds are looser than that.
static const double UNSAMPLED_REACH = 16;
// Of the unit.
static const double LEAST_WIDTH_SHARE = 1e-4;

double magnitude_scale(double magnitude) {
    bool ordinary = magnitude >= LEAST_ORDINARY && magnitude <= GREATEST_ORDINARY;
    return ordinary ? 1 : power_of_two_below(magnitude);
}

double offset_of(double lower, double upper) {
    return lesser(greater(lower, 0), upper);
}

bool is_remote(double lower, double upper, double unit) {
    return fabs(offset_of(lower, upper)) > GREATEST_ORDINARY_OFFSET * unit;
}

// How far each element moves over sampled points. Bounds would not do: they may be so loose that
// all true values fall within a solver's tolerance.
static bool sample_magnitudes(Lowering *lowering, int samples, Error *error) {
    const Graph *graph = &lowering->problem->graph;
    Arena *arena = &lowering->arena;
    double *first = NEW(arena, double, graph->element_count);
    double *later = NEW(arena, double, graph->element_count);
    double *magnitudes = NEW(arena, double, graph->element_count);
    TRY(arena_ok(arena, error));
    Random random = {0};
    bool shifted = !lowering->settings->for_worker;
    for (int sample = 0; sample < samples && !job_expired(lowering->job); sample++) {
        double *values = sample ? later : first;
        for (size_t i = 0; i < graph->variable_count[ROLE_INPUT]; i++) {
            Element input = graph->variables[ROLE_INPUT][i];
            values[input] = random_between(&random, lowering->lower[input], lowering->upper[input]);
        }
        for (size_t n = 0; n < graph->node_count; n++)
            node_evaluate(&graph->nodes[n], &lowering->scratch, values);
        for (size_t e = 0; e < graph->element_count; e++) {
            double origin = shifted ? offset_of(lowering->lower[e], lowering->upper[e]) : 0;
            double spread =
                sample ? values[e] - first[e] : LEAST_SPREAD_SHARE * (values[e] - origin);
            magnitudes[e] = greater(fabs(spread), magnitudes[e]);
        }
    }
    lowering->magnitudes = magnitudes;
    return true;
}

static double extent(const Lowering *lowering, size_t element) {
    return greater(-lowering->lower[element], lowering->upper[element]);
}

static double width(const Lowering *lowering, size_t element) {
    return lowering->upper[element] - lowering->lower[element];
}

static bool may_be_extreme(const Lowering *lowering, size_t element) {
    double range = width(lowering, element);
    return extent(lowering, element) > GREATEST_ORDINARY_OFFSET ||
           (range < LEAST_ORDINARY && range > 0);
}

// The user reads these, and each may have a unit of its own.
static void need_variables(const Lowering *lowering, double *needs) {
    const Graph *graph = &lowering->problem->graph;
    for (Role role = 0; role < ROLE_COUNT; role++)
        for (size_t i = 0; i < graph->variable_count[role]; i++) {
            Element e = graph->variables[role][i];
            double size = extent(lowering, e);
            double spread = lowering->magnitudes[e];
            double offset = fabs(offset_of(lowering->lower[e], lowering->upper[e]));
            bool still = spread < UNDERFLOW_SLACK;
            if (!still)
                size = lesser(size, offset + UNSAMPLED_REACH * spread);
            bool constant = width(lowering, e) == 0 || (still && size < NEGLIGIBLE);
            bool tiny = size < (role == ROLE_INPUT ? LEAST_ORDINARY_INPUT : LEAST_ORDINARY);
            needs[e] = lesser(tiny && !constant ? size : 1, needs[e]);
        }
}

static void need_linear_sources(Lowering *lowering, const Node *node, double *needs) {
    const Operator *op = node_operator(node);
    Block *block = &lowering->scratch.block;
    size_t blocks = op->layout(node).count;
    for (size_t b = 0; b < blocks && !job_expired(lowering->job); b++) {
        op->block(node, b, block);
        for (const Tap *out = block->outputs; out < block->outputs + block->output_count; out++) {
            if (!lowering->uses[out->element])
                continue;
            for (const Tap *in = block->inputs; in < block->inputs + block->input_count; in++) {
                double weight = fabs(block->weights[out->weight + in->weight]);
                if (weight * needs[in->element] > needs[out->element])
                    needs[in->element] = needs[out->element] / weight;
            }
        }
    }
}

static void need_sources(Lowering *lowering, const Node *node, double *needs) {
    if (node_is_linear(node)) {
        need_linear_sources(lowering, node, needs);
        return;
    }
    Reads reads = node_is_smooth(node) ? node_operator(node)->reads(node) : (Reads){0};
    for (size_t k = 0; k < reads.count; k++) {
        Element source = reads_at(reads, k);
        if (width(lowering, source) > 0)
            needs[source] = lesser(width(lowering, source), needs[source]);
    }
    for (size_t i = 0; i < node->size; i++) {
        double need = needs[node->first + i];
        if (node->kind == OP_ACTIVATION) {
            const Activation *activation = &node->activation;
            need = node_is_staircase(node) ? lesser(lowering->upper[activation->source + i] -
                                                        lowering->lower[activation->source + i],
                                                    1)
                                           : need / greater(fabs(unit_all_pieces(node, i).left), 1);
            needs[activation->source + i] = lesser(need, needs[activation->source + i]);
        } else if (node->kind == OP_SELECT) {
            for (const Element *at = node->select.operands + 3 * i;
                 at < node->select.operands + 3 * i + 3; at++)
                needs[*at] = lesser(need, needs[*at]);
        } else if (node->kind == OP_MAX) {
            for (uint32_t k = node->max.starts[i]; k < node->max.starts[i + 1]; k++)
                needs[node->max.candidates[k]] = lesser(need, needs[node->max.candidates[k]]);
        }
    }
}

// A small value counts only where something magnifies it. So each element gets a need: the least
// change in it that moves one of its readers by that reader's whole size.
static bool plan_extreme_magnitudes(Lowering *lowering, Error *error) {
    const Graph *graph = &lowering->problem->graph;
    bool any = false;
    for (size_t e = 0; e < graph->element_count && !any; e++)
        any = may_be_extreme(lowering, e);
    if (!any)
        return true;
    double *needs = NEW(&lowering->arena, double, graph->element_count);
    TRY(sample_magnitudes(lowering, FILE_SAMPLES, error));
    double *magnitudes = lowering->magnitudes;
    for (size_t e = 0; e < graph->element_count; e++)
        needs[e] = INFINITY;
    need_variables(lowering, needs);
    for (size_t n = graph->node_count; n-- > 0;) {
        const Node *node = &graph->nodes[n];
        for (size_t e = node->first; e < node->first + node->size; e++) {
            double spread = node->kind == OP_INPUT ? width(lowering, e) : magnitudes[e];
            if (spread == 0)
                spread = CONSTANT_SHARE * fabs(offset_of(lowering->lower[e], lowering->upper[e]));
            magnitudes[e] = greater(spread, lesser(needs[e], 1));
            needs[e] = greater(spread, needs[e]);
        }
        need_sources(lowering, node, needs);
    }
    return true;
}

// Under bounds that leave no room for their errors, solvers call a feasible program infeasible.
static bool plan_wide_bounds(Lowering *lowering, Error *error) {
    const Graph *graph = &lowering->problem->graph;
    double *lower = COPY(&lowering->arena, double, lowering->lower, graph->element_count);
    double *upper = COPY(&lowering->arena, double, lowering->upper, graph->element_count);
    TRY(arena_ok(&lowering->arena, error));
    for (size_t e = 0; e < graph->element_count; e++) {
        double unit = lowering->magnitudes ? magnitude_scale(lowering->magnitudes[e]) : 1;
        double least_width = LEAST_WIDTH_SHARE * unit;
        double lacking = greater(least_width - width(lowering, e), 0);
        lower[e] -= lacking / 2;
        upper[e] += lacking / 2;
    }
    lowering->wide_lower = lower;
    lowering->wide_upper = upper;
    return true;
}

bool plan_scales(Lowering *lowering, Error *error) {
    if (lowering->settings->for_worker)
        return sample_magnitudes(lowering, WORKER_SAMPLES, error);
    return plan_extreme_magnitudes(lowering, error) && plan_wide_bounds(lowering, error);
}
