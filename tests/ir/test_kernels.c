// The kernels over tensors against plain loops over blocks, and gradients against differences.
#include "helpers/networks.h"
#include "helpers/suite.h"
#include "ir/gradient.h"
#include "ir/operator.h"

#include <stdlib.h>

static double *random_array(Graph *graph, size_t count, Random *random) {
    double *values = NEW(&graph->arena, double, count);
    for (size_t i = 0; i < count; i++)
        values[i] = random_below(random, 8) ? random_between(random, -1, 1) : 0;
    return values;
}

static int64_t draw(Random *random, int64_t least, int64_t most) {
    return least + (int64_t)random_below(random, (size_t)(most - least + 1));
}

static Window random_window(Random *random) {
    Window window = {.rank = (int)draw(random, 1, 3), .transposed = random_below(random, 3) == 0};
    for (int axis = 0; axis < window.rank; axis++) {
        int64_t most = axis == window.rank - 1 ? 40 : 4;
        window.input[axis] = draw(random, 1, most);
        window.output[axis] = draw(random, 1, most);
        window.kernel[axis] = draw(random, 1, 3);
        window.stride[axis] = draw(random, 1, 2);
        window.dilation[axis] = draw(random, 1, 2);
        window.pad_begin[axis] = draw(random, 0, 2);
    }
    return window;
}

static Node add_random_conv(Graph *graph, Random *random) {
    Conv conv = {.batch = (size_t)draw(random, 1, 2), .groups = (size_t)draw(random, 1, 3)};
    conv.in_channels = conv.groups * (size_t)draw(random, 1, 3);
    conv.out_channels = conv.groups * (size_t)draw(random, 1, 10);
    conv.window = random_window(random);
    const Window *window = &conv.window;
    add_input(graph, conv.batch * conv.in_channels * window_volume(window, window->input));
    conv.weights = random_array(
        graph, conv.out_channels * conv.in_channels * window_volume(window, window->kernel),
        random);
    conv.bias = random_array(graph, conv.out_channels, random);
    size_t size = conv.batch * conv.out_channels * window_volume(window, window->output);
    Node node = {OP_CONV, "conv", "Test", shape_vector(size), .conv = conv};
    Error error = {""};
    ASSERT_OK(graph_add(graph, &node, &error), error);
    return node;
}

START_TEST(panels_agree_with_blocks) {
    Random random = {(uint64_t)_i};
    Graph graph = {0};
    Node node = add_random_conv(&graph, &random);
    size_t count = graph.element_count;
    double *values = random_array(&graph, count, &random);
    double *gradient = random_array(&graph, count, &random);
    double *wanted_gradient = COPY(&graph.arena, double, gradient, count);
    double *lower = NEW(&graph.arena, double, count);
    double *upper = NEW(&graph.arena, double, count);
    for (size_t e = 0; e < count; e++) {
        lower[e] = e < node.first ? values[e] - fabs(gradient[e]) : -INFINITY;
        upper[e] = e < node.first ? values[e] : INFINITY;
    }
    Scratch scratch;
    Error error = {""};
    ASSERT_OK(scratch_reserve(&graph, &graph.arena, &scratch, &error), error);
    node_evaluate(&node, &scratch, values);
    node_enclose(&node, &scratch, lower, upper);
    conv_backward(&node, &scratch.panel, gradient);
    Block *block = &scratch.block;
    bool agree = true;
    for (size_t b = 0; b < CONV_OPERATOR.layout(&node).count; b++) {
        CONV_OPERATOR.block(&node, b, block);
        for (const Tap *out = block->outputs; out < block->outputs + block->output_count; out++) {
            double bias = CONV_OPERATOR.bias(&node, out->element - node.first);
            double sum = bias;
            for (const Tap *in = block->inputs; in < block->inputs + block->input_count; in++) {
                double weight = block->weights[out->weight + in->weight];
                sum += weight * values[in->element];
                wanted_gradient[in->element] += weight * gradient[out->element];
            }
            RowSum row = block_row(block, *out, lower, upper);
            agree &= fabs(values[out->element] - sum) < 1e-12 &&
                     fabs(lower[out->element] - row.lower - bias) < 1e-11 &&
                     fabs(upper[out->element] - row.upper - bias) < 1e-11;
        }
    }
    for (size_t e = 0; e < count; e++)
        agree &= fabs(gradient[e] - wanted_gradient[e]) < 1e-11;
    ck_assert(agree);
    graph_free(&graph);
}

// The rounding errors of a layer are computed from these, so every field counts.
START_TEST(a_panels_rows_are_those_of_its_blocks) {
    Random random = {(uint64_t)_i};
    Graph graph = {0};
    Node node = add_random_conv(&graph, &random);
    double *lower = random_array(&graph, graph.element_count, &random);
    double *upper = NEW(&graph.arena, double, graph.element_count);
    for (size_t e = 0; e < graph.element_count; e++)
        upper[e] = lower[e] + (double)random_below(&random, 2);
    Scratch scratch;
    Error error = {""};
    ASSERT_OK(scratch_reserve(&graph, &graph.arena, &scratch, &error), error);
    Panel *panel = &scratch.panel;
    panel_aim(&node, 0, panel);
    panel_gather_bounds(panel, lower, upper);
    RowSum rows[LANES];
    panel_rows(panel, 0, rows);
    for (int l = 0; l < panel->width; l++) {
        CONV_OPERATOR.block(&node, (size_t)l, &scratch.block);
        RowSum wanted = block_row(&scratch.block, scratch.block.outputs[0], lower, upper);
        ck_assert_uint_eq(rows[l].count, wanted.count);
        ck_assert_double_eq_tol(rows[l].positive, wanted.positive, 1e-12);
        ck_assert_double_eq_tol(rows[l].negative, wanted.negative, 1e-12);
        ck_assert_double_eq_tol(rows[l].operands, wanted.operands, 1e-12);
        ck_assert_double_eq_tol(rows[l].weights, wanted.weights, 1e-12);
    }
    graph_free(&graph);
}

START_TEST(a_gradient_predicts_a_small_step) {
    enum { INPUTS = 4 };
    Random random = {(uint64_t)_i};
    Problem problem = random_dag(&random, INPUTS, 6, 1);
    Graph *graph = &problem.graph;
    Element output = graph->variables[ROLE_OUTPUT][0];
    double *values = NEW(&graph->arena, double, graph->element_count);
    double *gradient = NEW(&graph->arena, double, graph->element_count);
    double x[INPUTS];
    for (size_t i = 0; i < INPUTS; i++)
        x[i] = random_between(&random, -1, 1);
    Error error = {""};
    gradient[output] = 1;
    ASSERT_OK(graph_evaluate(graph, x, values, &error), error);
    ASSERT_OK(graph_backpropagate(graph, values, 1, gradient, &error), error);
    for (size_t i = 0; i < INPUTS; i++) {
        double before = values[output];
        x[i] += 1e-7;
        ASSERT_OK(graph_evaluate(graph, x, values, &error), error);
        ck_assert_double_eq_tol((values[output] - before) / 1e-7, gradient[i], 1e-6);
    }
    graph_free(graph);
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, panels_agree_with_blocks, 0, 60);
    tcase_add_loop_test(tests, a_panels_rows_are_those_of_its_blocks, 0, 20);
    tcase_add_loop_test(tests, a_gradient_predicts_a_small_step, 0, 40);
}
