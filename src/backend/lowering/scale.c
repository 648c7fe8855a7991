// Fitting a program to solvers, whose tolerances are absolute and who drop tiny coefficients.
//
// Our worker scales every column by its magnitude. For any other solver, only the columns of an
// extreme magnitude are scaled, here, so that an ordinary network reads as the formulas do.
#include "backend/lowering/lowering.h"
#include "support/random.h"
#include "support/rounding.h"

#include <math.h>

enum { WORKER_SAMPLES = 16, EXTREME_SAMPLES = 4 };
// A value that hardly varies is scaled by this share of itself instead.
static const double LEAST_SPREAD_SHARE = 1.0 / 1024;
static const double LEAST_ORDINARY = 0x1p-10;
static const double GREATEST_ORDINARY = 0x1p13;
// Scaling less than this up would take coefficients that solvers refuse.
static const double NEGLIGIBLE = 0x1p-44;
// Less than a pixel near 0 has in any region that people verify.
static const double LEAST_ORDINARY_INPUT = 0x1p-15;
// Of a node's largest value, or of 1 if that is less.
static const double LEAST_WIDTH_SHARE = 1e-4;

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
    for (int sample = 0; sample < samples && !job_expired(lowering->job); sample++) {
        double *values = sample ? later : first;
        for (size_t i = 0; i < graph->variable_count[ROLE_INPUT]; i++) {
            Element input = graph->variables[ROLE_INPUT][i];
            values[input] = random_between(&random, lowering->lower[input], lowering->upper[input]);
        }
        for (size_t n = 0; n < graph->node_count; n++)
            node_evaluate(&graph->nodes[n], &lowering->block, values);
        for (size_t e = 0; e < graph->element_count; e++) {
            double spread = sample ? values[e] - first[e] : LEAST_SPREAD_SHARE * values[e];
            magnitudes[e] = greater(fabs(spread), magnitudes[e]);
        }
    }
    lowering->magnitudes = magnitudes;
    return true;
}

static double extent(const Lowering *lowering, size_t element) {
    return greater(-lowering->lower[element], lowering->upper[element]);
}

static double node_extent(const Lowering *lowering, const Node *node) {
    double largest = 0;
    for (size_t e = node->first; e < node->first + node->size; e++)
        largest = greater(extent(lowering, e), largest);
    return largest;
}

static bool is_extreme(double magnitude) {
    return magnitude > GREATEST_ORDINARY || (magnitude > NEGLIGIBLE && magnitude < LEAST_ORDINARY);
}

// Each input may have a unit of its own.
static double input_magnitude(const Lowering *lowering, Element input) {
    double width = lowering->upper[input] - lowering->lower[input];
    bool tiny = extent(lowering, input) < LEAST_ORDINARY_INPUT;
    return width > GREATEST_ORDINARY || (tiny && width > NEGLIGIBLE) ? width : 1;
}

// A small value counts only if its whole node is small: beside larger ones it does not matter.
static bool plan_extreme_magnitudes(Lowering *lowering, Error *error) {
    const Graph *graph = &lowering->problem->graph;
    bool any = false;
    for (const Node *node = graph->nodes; node < graph->nodes + graph->node_count; node++)
        any |= is_extreme(node_extent(lowering, node));
    for (size_t i = 0; i < graph->variable_count[ROLE_INPUT]; i++)
        any |= input_magnitude(lowering, graph->variables[ROLE_INPUT][i]) != 1;
    if (!any)
        return true;
    TRY(sample_magnitudes(lowering, EXTREME_SAMPLES, error));
    for (const Node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        double least = lesser(node_extent(lowering, node), 1);
        for (Element e = node->first; e < node->first + node->size; e++)
            lowering->magnitudes[e] = node->kind == OP_INPUT
                                          ? input_magnitude(lowering, e)
                                          : greater(lowering->magnitudes[e], least);
    }
    return true;
}

// Under bounds that leave no room for their errors, solvers call a feasible program infeasible.
static bool plan_wide_bounds(Lowering *lowering, Error *error) {
    const Graph *graph = &lowering->problem->graph;
    double *lower = COPY(&lowering->arena, double, lowering->lower, graph->element_count);
    double *upper = COPY(&lowering->arena, double, lowering->upper, graph->element_count);
    TRY(arena_ok(&lowering->arena, error));
    for (const Node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        double least_width = LEAST_WIDTH_SHARE * lesser(node_extent(lowering, node), 1);
        for (size_t e = node->first; e < node->first + node->size; e++) {
            double lacking = greater(least_width - (upper[e] - lower[e]), 0);
            lower[e] -= lacking / 2;
            upper[e] += lacking / 2;
        }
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

bool input_is_extreme(const Lowering *lowering, Element input) {
    return !lowering->settings->for_worker && input_magnitude(lowering, input) != 1;
}

// X_i and Y_j keep their units. So a row that has one of them and large values is scaled only half
// way, or that coefficient would be dropped.
static void scale_row(Program *program, size_t row, size_t ports) {
    bool scaled = false;
    bool has_port = false;
    double largest = 0;
    for (int32_t k = program->starts[row]; k < program->starts[row + 1]; k++) {
        size_t column = (size_t)program->columns[k];
        double size = program->values[k] * program->magnitude[column];
        has_port |= column < ports;
        scaled |= program->magnitude[column] != 1;
        program->values[k] = column < ports ? program->values[k] : size;
        largest = program->integer[column] ? largest : greater(fabs(size), largest);
    }
    if (!scaled || !is_extreme(largest))
        return;
    double scale = power_of_two_below(has_port && largest > 1 ? sqrt(largest) : largest);
    for (int32_t k = program->starts[row]; k < program->starts[row + 1]; k++)
        program->values[k] /= scale;
    program->row_lower[row] /= scale;
    program->row_upper[row] /= scale;
}

void scale_extreme_columns(Lowering *lowering) {
    Program *program = lowering->program;
    if (lowering->settings->for_worker || !lowering->magnitudes || program->state)
        return;
    const size_t *counts = lowering->problem->graph.variable_count;
    size_t ports = counts[ROLE_INPUT] + counts[ROLE_OUTPUT];
    double *magnitude = program->magnitude;
    for (size_t j = 0; j < program->column_count; j++) {
        // One side of a kink may be far shorter than the other.
        double reach = greater(-program->lower[j], program->upper[j]);
        magnitude[j] = lesser(magnitude[j], greater(reach, 1));
        magnitude[j] = is_extreme(magnitude[j]) ? power_of_two_below(magnitude[j]) : 1;
        double scale = j < ports ? 1 : magnitude[j];
        program->lower[j] /= scale;
        program->upper[j] /= scale;
        program->cost[j] *= scale;
    }
    for (size_t row = 0; row < program->row_count; row++)
        scale_row(program, row, ports);
    for (size_t j = ports; j < program->column_count; j++)
        magnitude[j] = 1;
}
