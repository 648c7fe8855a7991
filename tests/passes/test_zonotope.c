#include "helpers/networks.h"
#include "helpers/quad.h"
#include "helpers/suite.h"
#include "passes/bounds/affine_form.h"
#include "passes/bounds/zonotope.h"

#include <stdlib.h>

static const ZonotopeLimits AMPLE = {1000, 1 << 28};

// A lower bound on sign·Y_0 + shift over the problem's box.
static double least(Problem problem, double sign, double shift, ZonotopeLimits limits) {
    Arena arena = {0};
    Box box;
    Error error = {""};
    Job job = unlimited_job(2);
    ASSERT_OK(box_of_formula(&box, &problem.property, problem.graph.variable_count[ROLE_INPUT],
                             &arena, &error),
              error);
    problem.property =
        (Formula){.expression = {&(Term){ROLE_OUTPUT, 0, sign}, 1, .constant = shift}};
    double margin = 0;
    ASSERT_OK(zonotope_margin(&problem, &box, limits, &job, &margin, &error), error);
    arena_free(&arena);
    return margin;
}

START_TEST(it_encloses_every_kind_of_node) {
    Random random = {(uint64_t)_i};
    Problem problem = random_dag(&random, _i % 2 ? 3 : 40, 7, SCALES[_i % SCALE_COUNT]);
    double lower = least(problem, 1, 0, AMPLE);
    double upper = -least(problem, -1, 0, AMPLE);
    ck_assert(isfinite(upper - lower));
    for (int sample = 0; sample < 200; sample++) {
        double *values = sample_values(&problem.graph, &random);
        double y = values[problem.graph.variables[ROLE_OUTPUT][0]];
        ck_assert(lower <= y + 1e-13 * fabs(y) && y - 1e-13 * fabs(y) <= upper);
        free(values);
    }
    graph_free(&problem.graph);
}

static Quad evaluate_finely(const Graph *graph, double x) {
    Quad *values = calloc(graph->element_count, sizeof *values);
    for (const Node *node = graph->nodes; node < graph->nodes + graph->node_count; node++)
        for (size_t i = 0; i < node->size; i++) {
            Quad sum = node->kind == OP_DENSE ? node->dense.bias[i] : x;
            if (node->kind == OP_ACTIVATION)
                sum = values[node->activation.source + i];
            for (size_t c = 0; node->kind == OP_DENSE && c < node->dense.columns; c++)
                sum += node->dense.weights[i * node->dense.columns + c] *
                       values[node->dense.source + c];
            values[node->first + i] = node->kind == OP_ACTIVATION && sum < 0 ? 0 : sum;
        }
    Quad y = values[graph->variables[ROLE_OUTPUT][0]];
    free(values);
    return y;
}

// Intervals of rounding errors grow by about 10^15 through these layers.
START_TEST(it_stays_tight_where_double_precision_does_not) {
    enum { DEPTH = 22 };
    size_t widths[DEPTH];
    for (size_t layer = 0; layer < DEPTH; layer++)
        widths[layer] = layer == 0 || layer == DEPTH - 1 ? 1 : 100;
    Problem problem = random_mlp(&(Random){(uint64_t)_i}, widths, DEPTH, 0.25);
    double end = 0.3 + (_i % 2 ? 1e-9 : 0);
    set_box(&problem, 0.3, end);
    Quad ends[] = {evaluate_finely(&problem.graph, 0.3), evaluate_finely(&problem.graph, end)};
    double near = (double)ends[0];
    Quad wanted = (ends[0] < ends[1] ? ends[0] : ends[1]) - near;
    double found = least(problem, 1, -near, AMPLE);
    ck_assert(found <= wanted && found > wanted - 1e-6);
    graph_free(&problem.graph);
}

START_TEST(it_covers_stored_errors) {
    Random random = {1};
    Problem problem = random_mlp(&random, (size_t[]){1, 1}, 2, 1);
    Node *node = &problem.graph.nodes[1];
    node->dense.weights = (double[]){1};
    node->dense.bias = (double[]){0};
    set_box(&problem, 2, 2);
    node->rounding.stored = (StoredError){0.25, 0.125, .biases = (double[]){0.5}};
    ck_assert_double_eq_tol(least(problem, 1, 0, AMPLE), 2 - 0.5 - 0.25 - 0.5, 1e-4);
    node->rounding.stored.refinements = &(Refinement){0x1p-60, 0x1p-62, 0x1p-64};
    ck_assert_double_eq_tol(least(problem, 1, -2, AMPLE), 0x1p-59 + 0x1p-62 - 0x1p-64, 0x1p-72);
    set_box(&problem, 2, 2 + 0x1p-51);
    node->rounding.stored.refinements = &(Refinement){.weight = 0.5};
    ck_assert_double_le(least(problem, -1, 3, AMPLE), -1.5 * 0x1p-51);
    graph_free(&problem.graph);
}

// Twice double precision loses what lies 2^-120 below the terms, which the remainder must cover.
START_TEST(a_sum_covers_its_own_rounding) {
    const double terms[] = {1, 0x1p-60, 0x1p-130, -1, -0x1p-60};
    enum { COUNT = sizeof terms / sizeof *terms };
    Arena arena = {0};
    FormOperands operands;
    WideLanes chunk = {.high.at = {1}};
    AffineForm one = _i ? (AffineForm){.chunks = &chunk, 1, 1, 0} : (AffineForm){.center.high = 1};
    form_operands_reserve(&operands, COUNT, &arena);
    form_operands_begin(&operands, COUNT);
    for (uint32_t k = 0; k < COUNT; k++)
        form_operands_set(&operands, k, &one);
    AffineForm sum;
    ck_assert(forms_sum(&(FormSum){terms, .result = &sum}, 1, &operands, 0, &arena));
    ck_assert_double_ge(form_range(&sum).upper, 0x1p-130);
    ck_assert_double_le(form_range(&sum).upper, 0x1p-80);
    arena_free(&arena);
}

START_TEST(a_limit_ends_it_without_a_claim) {
    Problem problem = random_mlp(&(Random){1}, (size_t[]){4, 30, 30, 1}, 4, 1);
    ck_assert(isfinite(least(problem, 1, 0, AMPLE)));
    ck_assert(least(problem, 1, 0, (ZonotopeLimits){6, AMPLE.bytes}) == -INFINITY);
    ck_assert(least(problem, 1, 0, (ZonotopeLimits){AMPLE.generators, 4096}) == -INFINITY);
    graph_free(&problem.graph);
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, it_encloses_every_kind_of_node, 0, 120);
    tcase_add_loop_test(tests, it_stays_tight_where_double_precision_does_not, 0, 6);
    tcase_add_test(tests, it_covers_stored_errors);
    tcase_add_loop_test(tests, a_sum_covers_its_own_rounding, 0, 2);
    tcase_add_test(tests, a_limit_ends_it_without_a_claim);
}
