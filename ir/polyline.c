// Between two points at which no unit has changed sides, the next unit's operand is linear, so its
// kink is found by interpolation. Both halves go on from the kink after it.
#include "ir/polyline.h"

#include "ir/operator.h"
#include "ir/units/unit.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_POINTS = 1024 };
// Of an output's size.
#define NOISE_SHARE 1e-13

typedef struct {
    const Graph *graph;
    InputSegment segment;
    Scratch scratch;
    Arena *arena;
    Polyline *line;
    size_t capacity, runs;
} PolylineWalk;

// The network at a share of the way.
typedef struct {
    double share;
    double *values;
} Station;

// A unit has two places for kinks.
typedef struct {
    size_t node, kink;
} KinkCursor;

static bool run_at(PolylineWalk *walk, double share, Station *station) {
    const Graph *graph = walk->graph;
    *station = (Station){share, calloc(graph->element_count, sizeof(double))};
    TRY(station->values && ++walk->runs <= MOST_POINTS);
    for (size_t i = 0; i < graph->variable_count[ROLE_INPUT]; i++)
        station->values[graph->variables[ROLE_INPUT][i]] =
            walk->segment.from[i] + share * (walk->segment.to[i] - walk->segment.from[i]);
    for (size_t n = 0; n < graph->node_count; n++)
        node_evaluate(&graph->nodes[n], &walk->scratch, station->values);
    return all_finite(station->values, graph->element_count);
}

static bool add_point(PolylineWalk *walk, Station station) {
    Polyline *line = walk->line;
    TRY(GROW(walk->arena, line->points, walk->capacity, (line->count + 1) * line->width));
    double *point = line->points + line->count++ * line->width;
    *point = station.share;
    for (size_t j = 1; j < line->width; j++)
        point[j] = station.values[walk->graph->variables[ROLE_OUTPUT][j - 1]];
    return true;
}

static Element winner(const Max *max, size_t group, const double *values) {
    Element best = max->candidates[max->starts[group]];
    for (uint32_t k = max->starts[group]; k < max->starts[group + 1]; k++)
        best = values[max->candidates[k]] > values[best] ? max->candidates[k] : best;
    return best;
}

// Where a kink is crossed, as a share of the whole way; or NaN.
static double find_crossing(const Node *node, size_t kink, Station a, Station b) {
    double before = 0;
    double after = 0;
    if (node->kind == OP_MAX) {
        Element first = winner(&node->max, kink / 2, a.values);
        Element last = winner(&node->max, kink / 2, b.values);
        before = a.values[first] - a.values[last];
        after = b.values[first] - b.values[last];
    } else {
        Pieces pieces = unit_all_pieces(node, kink / 2);
        double level = pieces.kinks <= (int)(kink % 2) ? NAN : kink % 2 ? pieces.end : pieces.knot;
        before = a.values[node->activation.source + kink / 2] - level;
        after = b.values[node->activation.source + kink / 2] - level;
    }
    bool crosses = (before < 0 && after > 0) || (before > 0 && after < 0);
    return crosses ? a.share + (b.share - a.share) * (before / (before - after)) : NAN;
}

static bool bends(const Node *node) {
    return node->kind == OP_MAX || (node->kind == OP_ACTIVATION && !node_is_staircase(node));
}

// Adds the points after `a`, up to `b`.
static bool refine(PolylineWalk *walk, Station a, Station b, KinkCursor at) {
    for (; at.node < walk->graph->node_count; at = (KinkCursor){at.node + 1, 0}) {
        const Node *node = &walk->graph->nodes[at.node];
        for (; bends(node) && at.kink < 2 * node->size; at.kink++) {
            double share = find_crossing(node, at.kink, a, b);
            if (!(a.share < share && share < b.share))
                continue;
            at.kink += node->kind != OP_MAX; // a third candidate may lie above two that meet
            Station middle;
            bool ok = run_at(walk, share, &middle) && refine(walk, a, middle, at) &&
                      refine(walk, middle, b, at);
            free(middle.values);
            return ok;
        }
    }
    return add_point(walk, b);
}

static void spread_through_linear(const Node *node, Block *block, bool *moves) {
    const Operator *op = node_operator(node);
    for (size_t b = 0, count = op->layout(node).count; b < count; b++) {
        op->block(node, b, block);
        for (const Tap *out = block->outputs; out < block->outputs + block->output_count; out++)
            for (const Tap *in = block->inputs;
                 !moves[out->element] && in < block->inputs + block->input_count; in++)
                moves[out->element] =
                    moves[in->element] && block->weights[out->weight + in->weight] != 0;
    }
}

// Other nodes may work on what the segment leaves fixed, as an encoder does on a known category.
static bool is_piecewise_linear(PolylineWalk *walk, bool *moves) {
    const Graph *graph = walk->graph;
    for (size_t i = 0; i < graph->variable_count[ROLE_INPUT]; i++)
        moves[graph->variables[ROLE_INPUT][i]] = walk->segment.from[i] != walk->segment.to[i];
    for (const Node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        if (node_is_linear(node)) {
            spread_through_linear(node, &walk->scratch.block, moves);
            continue;
        }
        Reads reads = node_operator(node)->reads(node);
        bool any = false;
        for (size_t k = 0; k < reads.count; k++)
            any |= moves[reads_at(reads, k)];
        TRY(!any || bends(node));
        if (any)
            memset(moves + node->first, true, node->size);
    }
    return true;
}

double polyline_bulge(const Polyline *line, size_t before, size_t middle, size_t after,
                      size_t output) {
    const double *a = polyline_point(line, before);
    const double *m = polyline_point(line, middle);
    const double *b = polyline_point(line, after);
    size_t j = output + 1;
    return m[j] - a[j] - (b[j] - a[j]) * ((*m - *a) / (*b - *a));
}

double polyline_noise(const Polyline *line, size_t output) {
    double size = 0;
    for (size_t k = 0; k < line->count; k++)
        size = greater(fabs(polyline_point(line, k)[output + 1]), size);
    return NOISE_SHARE * size;
}

// A kink may reach no output, or lie on another.
static void drop_straight_points(Polyline *line, double *noises) {
    for (size_t j = 0; j + 1 < line->width; j++)
        noises[j] = polyline_noise(line, j);
    size_t kept = 1;
    for (size_t k = 1; k < line->count; k++) {
        bool is_needed = k + 1 == line->count;
        for (size_t j = 0; j + 1 < line->width && !is_needed; j++)
            is_needed = fabs(polyline_bulge(line, kept - 1, k, k + 1, j)) > noises[j];
        if (is_needed)
            memmove(line->points + kept++ * line->width, polyline_point(line, k),
                    line->width * sizeof(double));
    }
    line->count = kept;
}

bool polyline_trace(const Graph *graph, InputSegment segment, Arena *arena, Polyline *line,
                    Error *error) {
    *line = (Polyline){.width = graph->variable_count[ROLE_OUTPUT] + 1};
    PolylineWalk walk = {graph, segment, .arena = arena, .line = line};
    bool *moves = NEW(arena, bool, graph->element_count);
    double *noises = NEW(arena, double, line->width);
    TRY(scratch_reserve(graph, arena, &walk.scratch, error) && arena_ok(arena, error));
    Station first = {0};
    Station last = {0};
    if (is_piecewise_linear(&walk, moves) && run_at(&walk, 0, &first) && run_at(&walk, 1, &last) &&
        add_point(&walk, first) && refine(&walk, first, last, (KinkCursor){0}))
        drop_straight_points(line, noises);
    else
        line->count = 0;
    free(first.values);
    free(last.values);
    return arena_ok(arena, error);
}
