// Whatever a lane's box, splits and tuning, its ranges and its bound hold at every run inside it.
#include "helpers/curves.h"
#include "helpers/smooth_networks.h"
#include "helpers/suite.h"
#include "ir/execute.h"
#include "passes/bounds/sweep.h"
#include "passes/bounds/translate.h"
#include "passes/passes.h"

#include <stdlib.h>

enum { SAMPLES = 24, SEEDS = 8 * TEST_CURVE_COUNT };

typedef struct {
    Problem problem;
    Translation translation;
    Job job;
    CircuitBounds bounds;
    Sweep sweep;
    Wire output;
    Range boxes[LANES][SMOOTH_INPUTS];
    Restriction restrictions[LANES][2];
    double least[LANES];
} Batch;

static void open_batch(Batch *b, int seed, Random *random) {
    Error error = {""};
    b->problem = random_smooth_network(seed, random);
    b->job = unlimited_job(1);
    Circuit *circuit = &b->translation.circuit;
    ASSERT_OK(pass_intervals(&b->problem, &b->job, &error) &&
                  translate_graph(&b->translation, &b->problem, &b->problem.bounds, &error),
              error);
    b->output = translate_element(&b->translation, b->problem.graph.variables[ROLE_OUTPUT][0]);
    ASSERT_OK(
        circuit_finish(circuit, 1, &error) &&
            circuit_bounds_open(&b->bounds, circuit, &b->job, &b->problem.graph.arena, &error) &&
            sweep_open(&b->sweep, &b->bounds, &b->job, 0, &error) &&
            sweep_neurons(&b->sweep, seed % 5 ? crown_bounder() : alpha_bounder(4), 0,
                          circuit->stage_count, &error),
        error);
}

// Each lane gets a box, of a width from the whole region's down to a point's, and one split.
static void load_lanes(Batch *b, LaneRelaxation *relaxation, Slot output, Random *random) {
    const Cone *cone = relaxation->cone;
    relaxation_begin(relaxation, LANES);
    for (int l = 0; l < LANES; l++) {
        for (Wire i = 0; i < SMOOTH_INPUTS; i++) {
            double middle = (float)random_between(random, -1, 1);
            double radius = l == 0 ? 0 : pow(0.4, l - 2);
            b->boxes[l][i] = (Range){float_floor(FLOAT_32, fmax(middle - radius, -1)),
                                     float_floor(FLOAT_32, fmin(middle + radius, 1))};
        }
        for (const Tap *input = cone->inputs; input < cone->inputs + cone->input_count; input++)
            relaxation_narrow(relaxation, l, input->element, b->boxes[l][input->weight]);
        Slot slot = cone->slot_of[b->translation
                                      .wire_of[SMOOTH_INPUTS + random_below(random, SMOOTH_WIDTH)]];
        bool splits = slot < cone->slot_count;
        Restriction *split = &b->restrictions[l][1];
        b->restrictions[l][0] = (Restriction){output, l % 2 ? 1 : -1, true, .multiplier = 1};
        *split = (Restriction){slot, 1, .limit = random_between(random, -0.5, 1), .stride = 0.1};
        if (splits)
            relaxation_narrow(relaxation, l, slot, (Range){-INFINITY, split->limit});
        relaxation->restrictions[l] = (Restrictions){b->restrictions[l], 1 + splits};
        b->least[l] = -INFINITY;
    }
}

// As a search does between passes.
static void clip_lanes(Batch *b, LaneRelaxation *relaxation) {
    const Cone *cone = relaxation->cone;
    for (int l = 0; l < LANES; l += 2)
        for (const Tap *input = cone->inputs; input < cone->inputs + cone->input_count; input++) {
            Range *side = &b->boxes[l][input->weight];
            side->upper = float_floor(FLOAT_32, range_middle(*side));
            relaxation_narrow(relaxation, l, input->element, *side);
        }
}

static void check_run(const Batch *b, const LaneRelaxation *relaxation, int lane,
                      const double *values) {
    const Cone *cone = relaxation->cone;
    const Restriction *split = &b->restrictions[lane][1];
    for (Element e = SMOOTH_INPUTS;
         relaxation->restrictions[lane].count > 1 && e < SMOOTH_INPUTS + SMOOTH_WIDTH; e++)
        if (cone->slot_of[b->translation.wire_of[e]] == split->slot && values[e] > split->limit)
            return;
    ck_assert(relaxation->empty.at[lane] == 0);
    for (Element e = 0; e < b->problem.graph.element_count; e++) {
        Wire wire = b->translation.wire_of[e];
        if (wire == NO_WIRE || cone->slot_of[wire] >= cone->slot_count)
            continue;
        Range range = lane_range(relaxation, cone->slot_of[wire], lane);
        double slack = 1e-12 * (1 + fabs(values[e])); // the run's own, in double precision
        if (!(range.lower - slack <= values[e] && values[e] <= range.upper + slack))
            ck_abort_msg("element %u is %.17g, outside [%.17g, %.17g]", e, values[e], range.lower,
                         range.upper);
    }
    ck_assert_double_le(b->least[lane], b->restrictions[lane][0].side *
                                            values[b->problem.graph.variables[ROLE_OUTPUT][0]]);
}

static void check_lane(const Batch *b, const LaneRelaxation *relaxation, int lane, Random *random) {
    const Graph *graph = &b->problem.graph;
    Error error = {""};
    double *values = calloc(graph->element_count, sizeof *values);
    for (int sample = 0; sample < SAMPLES; sample++) {
        double x[SMOOTH_INPUTS];
        for (int i = 0; i < SMOOTH_INPUTS; i++) {
            Range side = b->boxes[lane][i];
            x[i] = sample >= 8       ? (float)random_between(random, side.lower, side.upper)
                   : sample >> i & 1 ? side.upper
                                     : side.lower;
        }
        ASSERT_OK(
            graph_execute(graph, sample % 2 ? EXECUTION_PLAIN : EXECUTION_WIDE, x, values, &error),
            error);
        check_run(b, relaxation, lane, values);
    }
    free(values);
}

START_TEST(ranges_and_bounds_hold_in_every_lane) {
    Random random = {_i};
    Batch *b = calloc(1, sizeof *b);
    open_batch(b, _i, &random);
    LaneRelaxation *relaxation = &b->sweep.workspaces->relaxation;
    Cone *cone = &b->sweep.workspaces->cone;
    cone_of_wires(cone, b->bounds.ranges, &b->output, 1);
    if (!relaxation->cone) // dead ReLUs have left nothing smooth
        relaxation_reserve(relaxation, cone, NULL, SMOOTH_INPUTS, &b->problem.graph.arena);
    relaxation_open(relaxation, _i % 7 ? cone->input_count : (size_t)_i % 3);
    load_lanes(b, relaxation, cone->slot_of[b->output], &random);
    relaxation_draw(relaxation);
    for (int l = 0; _i % 4 < 2 && l < LANES; l += 3)
        relaxation_localize(relaxation, l);
    relaxation_draw(relaxation);
    bool open[LANES];
    memset(open, true, sizeof open);
    for (int step = 0; step < 6; step++) {
        Lagrangian lagrangian = lagrangian_of(relaxation);
        for (int l = 0; l < LANES; l++)
            b->least[l] = fmax(lagrangian_bound(&lagrangian, l), b->least[l]);
        if (step == 1)
            clip_lanes(b, relaxation);
        tuning_step(relaxation, &lagrangian, open, 0.4F);
    }
    for (int l = 0; l < LANES; l++) {
        ck_assert_double_gt(b->least[l], -INFINITY);
        check_lane(b, relaxation, l, &random);
    }
    sweep_close(&b->sweep);
    circuit_free(&b->translation.circuit);
    graph_free(&b->problem.graph);
    free(b);
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, ranges_and_bounds_hold_in_every_lane, 0, SEEDS);
}
