// Inputs that move along one segment need no rows for the network's units: the point is a mean of
// two neighbouring corners of its outputs. The relaxation is their convex hull.
#include "backend/lowering/lowering.h"

bool plan_segment(Lowering *lowering, Error *error) {
    const LowerSettings *settings = lowering->settings;
    const Graph *graph = &lowering->problem->graph;
    return !settings->segment.from || settings->full_relu || settings->full_max ||
           graph->variable_count[ROLE_HIDDEN] ||
           polyline_trace(graph, settings->segment, &lowering->arena, &lowering->polyline, error);
}

// Whether a mean of any corners errs only where its outputs have leeway.
static bool may_mix_freely(const Lowering *lowering) {
    const Polyline *line = &lowering->polyline;
    for (size_t j = 0; j + 1 < line->width; j++) {
        int push = lowering->settings->pushes ? lowering->settings->pushes[j] : 0;
        // Small bends the wrong way may add up, so they must pass for rounding all together.
        double wrong = 0;
        for (size_t k = 1; k + 1 < line->count; k++) {
            double bulge = polyline_bulge(line, k - 1, k, k + 1, j);
            double before = *polyline_point(line, k) - *polyline_point(line, k - 1);
            double after = *polyline_point(line, k + 1) - *polyline_point(line, k);
            wrong += push * bulge > 0 ? 0 : fabs(bulge) * (1 / before + 1 / after);
        }
        TRY(wrong <= polyline_noise(line, j));
    }
    return true;
}

static size_t piece_at_start(const Lowering *lowering) {
    const Polyline *line = &lowering->polyline;
    const InputSegment *segment = &lowering->settings->segment;
    const double *start = lowering->settings->start;
    double share = 0;
    for (size_t i = 0; start && i < lowering->problem->graph.variable_count[ROLE_INPUT]; i++)
        if (segment->from[i] != segment->to[i])
            share = (start[i] - segment->from[i]) / (segment->to[i] - segment->from[i]);
    size_t piece = 0;
    while (piece + 2 < line->count && *polyline_point(line, piece + 1) < share)
        piece++;
    return piece;
}

void lower_segment(Lowering *lowering) {
    const Graph *graph = &lowering->problem->graph;
    const Polyline *line = &lowering->polyline;
    const InputSegment *segment = &lowering->settings->segment;
    Column first = lowering->first_corner = (Column)lowering->program->column_count;
    for (size_t k = 0; k < line->count; k++)
        sum_add_column(lowering, 1, add_fraction(lowering, NULL));
    sum_add_constant(lowering, -1);
    sum_constrain(lowering, EQUAL_TO_ZERO, NULL);
    for (size_t i = 0; i < graph->variable_count[ROLE_INPUT] && !lowering->program->state; i++) {
        double length = segment->to[i] - segment->from[i];
        if (length == 0)
            continue;
        // Solvers drop the steps of a short input.
        double scale = 1 / lesser(power_of_two_below(fabs(length)), 1);
        sum_add_element(lowering, scale, graph->variables[ROLE_INPUT][i]);
        sum_add_constant(lowering, -scale * segment->from[i]);
        for (size_t k = 1; k < line->count; k++)
            sum_add_column(lowering, -scale * length * *polyline_point(line, k), first + (Column)k);
        sum_constrain(lowering, EQUAL_TO_ZERO, NULL);
    }
    if (!may_mix_freely(lowering) && !lowering->program->state)
        choose_piece(lowering, line->count - 1, first, piece_at_start(lowering), &(size_t){0});
}

void sum_add_corners(Lowering *lowering, double weight, size_t output) {
    const Polyline *line = &lowering->polyline;
    double origin = polyline_point(line, 0)[output + 1];
    sum_add_constant(lowering, weight * origin);
    for (size_t k = 1; k < line->count && !lowering->program->state; k++)
        sum_add_column(lowering, weight * (polyline_point(line, k)[output + 1] - origin),
                       lowering->first_corner + (Column)k);
}
