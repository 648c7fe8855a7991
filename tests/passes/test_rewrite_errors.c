// A rewritten layer must cover every network that its parts stood for.
#include "helpers/quad.h"
#include "helpers/rows.h"
#include "helpers/suite.h"
#include "ir/operator.h"
#include "passes/passes.h"

static Node add_layer(Graph *graph, const Node *source, OpKind kind, double weight, double bias,
                      Rounding rounding) {
    if (kind == OP_AFFINE)
        return add_row(graph, source, &weight, bias, rounding);
    Dense dense = {source->first,
                   1,
                   1,
                   1,
                   COPY(&graph->arena, double, &weight, 1),
                   COPY(&graph->arena, double, &bias, 1)};
    return add_node(graph, (Node){.kind = OP_DENSE, .rounding = rounding, .dense = dense}, 1);
}

// Returns the one layer that is left, or NULL if they stay apart.
static const Node *fuse(Problem *problem, const Node *last) {
    Job job = unlimited_job(1);
    Error error = {""};
    add_output(&problem->graph, last);
    ASSERT_OK(pass_fuse(problem, &job, &error), error);
    return problem->graph.node_count == 2 ? &problem->graph.nodes[1] : NULL;
}

typedef struct {
    Quad weight, bias;
} Line;

// Appends a layer with random errors, and takes `truth` through one that it stands for.
static Node add_doubtful(Graph *graph, const Node *source, OpKind kind, int exponent, int doubt,
                         Random *random, Line *truth) {
    double weight = random_near(random, exponent);
    weight = random_below(random, 4) ? weight : power_of_two_below(weight);
    weight = random_below(random, 16) ? weight : (double)random_below(random, 2);
    double bias = random_error(random, exponent);
    double bias_error = random_error(random, exponent + doubt);
    StoredError stored = {random_error(random, doubt), 0,
                          .biases = COPY(&graph->arena, double, &bias_error, 1)};
    stored.absolute = random_below(random, 2) ? random_error(random, exponent + doubt) : 0;
    Quad true_weight =
        weight + random_sign(random) * ((Quad)stored.relative * fabs(weight) + stored.absolute);
    *truth = (Line){true_weight * truth->weight,
                    true_weight * truth->bias + bias + random_sign(random) * bias_error};
    return add_layer(graph, source, kind, weight, bias, (Rounding){.stored = stored});
}

START_TEST(a_fused_layer_covers_its_parts) {
    const OpKind kinds[][2] = {{OP_DENSE, OP_AFFINE}, {OP_DENSE, OP_DENSE}, {OP_AFFINE, OP_AFFINE}};
    Random random = {1};
    int fused = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        Problem problem = {0};
        Line truth = {1, 0};
        Node last = add_input(&problem.graph, 1);
        for (int k = 0; k < 2; k++)
            last = add_doubtful(&problem.graph, &last, kinds[_i][k], trial % 3 ? 0 : -535,
                                trial % 2 ? -42 : -8, &random, &truth);
        const Node *node = fuse(&problem, &last);
        if (node) {
            double weight = *(node->kind == OP_DENSE ? node->dense.weights : node->affine.weights);
            RowSum bias = node_bias_row(node, 0);
            const StoredError *stored = &node->rounding.stored;
            Quad own_rounding = (Quad)0x1p-110 * fabs(weight);
            ck_assert(quad_abs(truth.weight - weight) - own_rounding <=
                      (Quad)stored->relative * fabs(weight) + stored->absolute);
            ck_assert(covers((Inexact){bias.lower, bias.bias_error}, truth.bias));
            fused++;
        }
        graph_free(&problem.graph);
    }
    ck_assert_int_gt(fused, TRIALS / 8);
}

START_TEST(a_merged_bias_covers_what_cancellation_hides) {
    const double ones[] = {1, 1, 1, 1, 1};
    const double quarters[] = {0.25, 0.25, 0.25, 0.25, 0.25};
    const double parts[] = {1, 0x1p-60, 0x1p-120, -1, -0x1p-60};
    const double specks[] = {DBL_TRUE_MIN, 0, 0, 0, 0};
    Problem problem = {0};
    add_input(&problem.graph, 1);
    Node inner = {.kind = OP_DENSE, .dense = {0, 1, 5, 1, ones, _i ? ones : parts}};
    inner.rounding.stored.biases = _i ? specks : NULL;
    add_node(&problem.graph, inner, 5);
    Node outer = {.kind = OP_DENSE, .dense = {1, 1, 1, 5, quarters, &(double){0}}};
    outer = add_node(&problem.graph, outer, 1);
    RowSum bias = node_bias_row(fuse(&problem, &outer), 0);
    ck_assert(_i ? bias.bias_error > 0 : covers((Inexact){bias.lower, bias.bias_error}, 0x1p-122));
    graph_free(&problem.graph);
}

// 100·x + bias, then scale·y + 3, in half precision.
static const Node *fuse_scaling(Problem *problem, double bias, double scale, RunError run) {
    run.format = float_format(FLOAT_16);
    Node last = add_input(&problem->graph, 1);
    last = add_layer(&problem->graph, &last, OP_DENSE, 100, bias,
                     (Rounding){.run = {run.format, .products = 1, .late_scale = 2}});
    last = add_layer(&problem->graph, &last, OP_AFFINE, scale, 3, (Rounding){.run = run});
    return fuse(problem, &last);
}

START_TEST(an_absorbed_scaling_may_still_run_apart) {
    Problem problems[4] = {0};
    const Node *node =
        fuse_scaling(problems, -1, 4, (RunError){.products = 2, .bias_additions = 1});
    const RunError *run = &node->rounding.run;
    ck_assert(run->products == 3 && run->bias_additions == 2 && run->bias_sizes[0] == 7);
    ck_assert(run->late_scale >= 8 && run->early_gain >= 100);
    run = &fuse_scaling(problems + 1, 500, 0.5, (RunError){.late_scale = 50})->rounding.run;
    ck_assert(run->late_scale >= 50 && run->early_gain >= 500);
    // Dividing 100·x by a small deviation overflows, though a small gain follows.
    run = &fuse_scaling(problems + 2, 0, 1, (RunError){.early_gain = 1000})->rounding.run;
    ck_assert(run->early_gain >= 100 * 1000);
    // Flushing this scale loses a hundred times more than flushing a weight.
    ck_assert_ptr_null(fuse_scaling(problems + 3, 0, 0x1p-15, (RunError){.products = 1}));
    for (int k = 0; k < 4; k++)
        graph_free(&problems[k].graph);
}

START_TEST(layers_that_a_runtime_rounds_between_stay_apart) {
    Problem problem = {0};
    Node last = add_input(&problem.graph, 1);
    for (int k = 0; k < 2; k++)
        last = add_layer(&problem.graph, &last, _i / 2 ? OP_DENSE : OP_AFFINE, 3, 0,
                         (Rounding){.run = {k == _i % 2 ? float_format(FLOAT_32) : NULL}});
    ck_assert_ptr_null(fuse(&problem, &last));
    graph_free(&problem.graph);
}

START_TEST(a_sparse_layer_keeps_its_errors) {
    enum { SIDE = 64, BOTH = 2 * SIDE };
    static const double zeros[SIDE * SIDE];
    double errors[BOTH] = {1};
    Problem problem = {0};
    add_input(&problem.graph, BOTH);
    Node node = {.kind = OP_DENSE, .dense = {0, 2, SIDE, SIDE, zeros, zeros}};
    node.rounding =
        (Rounding){{0, _i, .biases = errors}, {float_format(FLOAT_32), .bias_sizes = errors}};
    node = add_node(&problem.graph, node, BOTH);
    add_output(&problem.graph, &node);
    Job job = unlimited_job(1);
    Error error = {""};
    ASSERT_OK(pass_sparsify(&problem, &job, &error), error);
    ck_assert(problem.graph.nodes[1].kind == (_i ? OP_DENSE : OP_AFFINE));
    RowSum second_sample = node_bias_row(&problem.graph.nodes[1], SIDE);
    ck_assert(second_sample.bias_error == 1 && second_sample.positive == 0.5);
    graph_free(&problem.graph);
}

START_TEST(zeros_that_may_not_be_zero_still_multiply) {
    const double one = 1;
    for (int weight = 0; weight < 2; weight++) {
        Problem problem = {0};
        Node last = add_input(&problem.graph, 1);
        last = add_layer(&problem.graph, &last, OP_DENSE, weight, 0,
                         (Rounding){.stored = {.biases = &one}});
        last =
            add_layer(&problem.graph, &last, OP_DENSE, 0, 0, (Rounding){.stored = {.absolute = 1}});
        const Node *node = fuse(&problem, &last);
        ck_assert(weight ? !node : node_bias_row(node, 0).bias_error >= 1);
        graph_free(&problem.graph);
    }
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_fused_layer_covers_its_parts, 0, 3);
    tcase_add_loop_test(tests, a_merged_bias_covers_what_cancellation_hides, 0, 2);
    tcase_add_test(tests, an_absorbed_scaling_may_still_run_apart);
    tcase_add_loop_test(tests, layers_that_a_runtime_rounds_between_stay_apart, 0, 4);
    tcase_add_loop_test(tests, a_sparse_layer_keeps_its_errors, 0, 2);
    tcase_add_test(tests, zeros_that_may_not_be_zero_still_multiply);
}
