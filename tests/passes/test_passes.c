#include "frontend/validate.h"
#include "helpers/networks.h"
#include "helpers/suite.h"
#include "ir/box.h"
#include "passes/passes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static void run(bool (*pass)(Problem *, const Job *, Error *), Problem *problem) {
    Job job = unlimited_job(1);
    Error error = {""};
    ASSERT_OK(pass(problem, &job, &error) && graph_check(&problem->graph, &error), error);
}

static double output_at(const Problem *problem, uint64_t seed) {
    double *values = sample_values(&problem->graph, &(Random){seed});
    double output = values[problem->graph.variables[ROLE_OUTPUT][0]];
    free(values);
    return output;
}

static void simplify_and_compare(Problem *problem) {
    double before[8];
    for (uint64_t seed = 0; seed < 8; seed++)
        before[seed] = output_at(problem, seed);
    run(pass_fuse, problem);
    run(pass_sparsify, problem);
    run(pass_pool_first, problem);
    for (uint64_t seed = 0; seed < 8; seed++)
        ck_assert_double_eq_tol(output_at(problem, seed), before[seed], 1e-11);
}

START_TEST(simplifying_keeps_the_function) {
    for (uint64_t seed = 0; seed < 500; seed++) {
        Problem problem = random_dag(&(Random){seed}, 4, 8, 1);
        simplify_and_compare(&problem);
        graph_free(&problem.graph);
    }
}

static Node append(Graph *graph, Node node, size_t size) {
    Error error = {""};
    node.shape = shape_vector(size);
    node.name = node.name ? node.name : "added";
    ASSERT_OK(graph_add(graph, &node, &error), error);
    return node;
}

// Dense, dense, scaling, ReLU, max: three nodes are left, unless a port watches the ReLU.
START_TEST(a_chain_is_fused_and_pooled_first) {
    Problem problem = {0};
    Graph *graph = &problem.graph;
    Random random = {1};
    Node last = add_input(graph, 3);
    last = add_dense(graph, &last, 5, 1, &random);
    last = add_dense(graph, &last, 2, 1, &random);
    Affine scaling = {(uint32_t[]){0, 1, 2}, (Element[]){last.first, last.first + 1},
                      (double[]){2, -3}, (double[]){1, 0.5}};
    last = append(graph, (Node){.kind = OP_AFFINE, .affine = scaling}, 2);
    Node relu = add_relu(graph, &last);
    Max max = {.starts = (uint32_t[]){0, 2}, .candidates = (Element[]){relu.first, relu.first + 1}};
    last = append(graph, (Node){.kind = OP_MAX, .max = max}, 1);
    add_output(graph, &last);
    if (_i)
        add_output(graph, &relu);
    simplify_and_compare(&problem);
    ck_assert_uint_eq(graph->node_count, 4);
    ck_assert_int_eq(graph->nodes[3].kind, _i ? OP_MAX : OP_ACTIVATION);
    graph_free(graph);
}

// With a batch of two, and a weight in twenty or in five.
START_TEST(a_layer_of_zeros_becomes_sparse) {
    enum { ROWS = 50, COLUMNS = 100 };
    Problem problem = {0};
    Graph *graph = &problem.graph;
    Random random = {1};
    double *weights = NEW(&graph->arena, double, ROWS *COLUMNS + ROWS);
    for (size_t k = 0; k < ROWS * COLUMNS + ROWS; k++)
        weights[k] = random_below(&random, _i ? 5 : 20) ? 0 : random_between(&random, -1, 1);
    Node last = add_input(graph, 2 * COLUMNS);
    Dense dense = {last.first, 2, ROWS, COLUMNS, weights, weights + ROWS * COLUMNS};
    last = append(graph, (Node){.kind = OP_DENSE, .dense = dense}, 2 * ROWS);
    last = add_relu(graph, &last);
    last = add_dense(graph, &last, 1, 1, &random);
    add_output(graph, &last);
    simplify_and_compare(&problem);
    ck_assert_int_eq(graph->nodes[1].kind, _i ? OP_DENSE : OP_AFFINE);
    graph_free(graph);
}

START_TEST(validation_names_every_refused_node) {
    Problem problem = {0};
    add_input(&problem.graph, 1);
    Pool pool = {.window = {.rank = 1, .dilation = {2}}, .ceil_mode = true};
    Max max = {.starts = (uint32_t[]){0, 1}, .candidates = (Element[]){0}, .pool = &pool};
    append(&problem.graph, (Node){OP_MAX, "pool", "MaxPool", .max = max}, 1);
    append(&problem.graph, (Node){OP_UNSUPPORTED, "soft", "Tanh", .unsupported = {"smooth"}}, 1);
    Error error = {""};
    ck_assert(!graph_validate(&problem.graph, &error));
    const char *words[] = {"'pool'", "dilation=1", "ceil_mode=False", "'soft' (Tanh): smooth"};
    for (size_t k = 0; k < 4; k++)
        ck_assert_msg(strstr(error.message, words[k]), "%s", error.message);
    graph_free(&problem.graph);
}

// X_0, X_1 ≥ 0 and X_0 + 2·X_1 ≤ 3, with X_0 ≤ 1 or X_0 ≤ 2 or something impossible.
START_TEST(the_box_follows_sums_and_branches) {
    Problem problem = {0};
    Graph *graph = &problem.graph;
    Formula below[3];
    for (int k = 0; k < 3; k++)
        below[k] = (Formula){.expression = one_term(graph, ROLE_INPUT, 0, 1, k < 2 ? -1 - k : 9)};
    Term terms[] = {{ROLE_INPUT, 0, 1}, {ROLE_INPUT, 1, 2}};
    Formula parts[] = {{.expression = {terms, 2, .constant = -3}},
                       {FORMULA_OR, .children = below, .child_count = 3},
                       {.expression = one_term(graph, ROLE_INPUT, 0, -1, 0)},
                       {.expression = one_term(graph, ROLE_INPUT, 1, -1, 0)}};
    Box box;
    Error error = {""};
    Formula all = {FORMULA_AND, .children = parts, .child_count = 4};
    ASSERT_OK(box_of_formula(&box, &all, 3, &graph->arena, &error), error);
    ck_assert(!box.empty && box.lower[0] == 0 && box.upper[0] == 2 && isinf(box.upper[2]));
    ck_assert(box.upper[1] >= 1.5 && box.upper[1] < 1.5 + 1e-12);
    ASSERT_OK(box_narrow(&box, &below[2], &error), error);
    ck_assert(box.empty);
    graph_free(graph);
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, simplifying_keeps_the_function);
    tcase_add_loop_test(tests, a_chain_is_fused_and_pooled_first, 0, 2);
    tcase_add_loop_test(tests, a_layer_of_zeros_becomes_sparse, 0, 2);
    tcase_add_test(tests, validation_names_every_refused_node);
    tcase_add_test(tests, the_box_follows_sums_and_branches);
}
