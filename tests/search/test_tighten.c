#include "helpers/networks.h"
#include "helpers/suite.h"
#include "passes/passes.h"
#include "search/milp.h"
#include "search/search.h"
#include "search/tighten/tighten.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static void tighten(Problem *problem, BoundsLevel level, int threads) {
    Job job = unlimited_job(threads);
    Error error = {""};
    ASSERT_OK(pass_intervals(problem, &job, &error), error);
    ASSERT_OK(tighten_bounds(problem, level, &job, &error), error);
}

// Frees the values.
static void assert_enclosed(const Problem *problem, double *values) {
    const Bounds *bounds = &problem->bounds;
    for (size_t e = 0; e < problem->graph.element_count; e++)
        if (!(bounds->lower[e] <= values[e] && values[e] <= bounds->upper[e]))
            ck_abort_msg("element %zu: %.17g leaves [%.17g, %.17g]", e, values[e], bounds->lower[e],
                         bounds->upper[e]);
    for (size_t n = 0; n < problem->graph.node_count; n++) {
        const Node *node = &problem->graph.nodes[n];
        for (size_t i = 0; node->kind == OP_MAX && i < node->size; i++) {
            bool winner_kept = false;
            for (uint32_t k = node->max.starts[i]; k < node->max.starts[i + 1]; k++)
                winner_kept |= !bounds->dominated[node->max.first_candidate + k] &&
                               values[node->max.candidates[k]] == values[node->first + i];
            ck_assert(winner_kept);
        }
    }
    free(values);
}

static Answer extreme(Problem *problem, Sense sense, bool by_cbc) {
    Job job = unlimited_job(1);
    Error error = {""};
    Answer answer;
    problem->sense = sense;
    problem->objective = one_term(&problem->graph, ROLE_OUTPUT, 0, 1, 0);
    ASSERT_OK(by_cbc ? milp_solve(problem, &(MilpRoute){.gap = 1e-7}, &job, &answer, &error)
                     : search_solve(problem, &(SearchSettings){.attack = true, .gap = 1e-7}, &job,
                                    &answer, &error),
              error);
    return answer;
}

// Extreme points, found on intervals alone, press on the bounds harder than samples do.
START_TEST(no_point_leaves_the_bounds_and_the_optimum_stays) {
    Random random = {(uint64_t)_i};
    double scale = SCALES[_i % SCALE_COUNT];
    Problem problem = random_dag(&random, _i % 5 ? 4 : 22, 6, scale);
    Graph *graph = &problem.graph;
    tighten(&problem, LEVEL_IBP, 1);
    Answer extremes[] = {extreme(&problem, SENSE_MINIMIZE, false),
                         extreme(&problem, SENSE_MAXIMIZE, false)};
    for (BoundsLevel level = LEVEL_AUTO; level <= LEVEL_MILP; level++) {
        Bounds before = problem.bounds;
        tighten(&problem, level, 2);
        for (size_t e = 0; level > LEVEL_IBP && e < graph->element_count; e++)
            ck_assert(problem.bounds.lower[e] >= before.lower[e] &&
                      problem.bounds.upper[e] <= before.upper[e]);
        for (int sample = 0; sample < 100; sample++)
            assert_enclosed(&problem, sample_values(graph, &random));
        for (int k = 0; k < 2; k++) {
            double *values = malloc(graph->element_count * sizeof *values);
            assert_enclosed(&problem, memcpy(values, extremes[k].values,
                                             graph->element_count * sizeof *values));
        }
        Answer again = extreme(&problem, SENSE_MAXIMIZE, scale <= 10);
        ck_assert_double_eq_tol(again.objective, extremes[1].objective,
                                1e-6 * fmax(1, fabs(again.objective)));
        free(again.values);
    }
    free(extremes[0].values);
    free(extremes[1].values);
    graph_free(graph);
}

START_TEST(bounds_do_not_depend_on_the_threads) {
    Problem problem = random_mlp(&(Random){1}, (size_t[]){_i % 2 ? 3 : 150, 20, 18, 2}, 4, 1);
    BoundsLevel level = _i < 2 ? LEVEL_AUTO : LEVEL_LP;
    tighten(&problem, level, 1);
    Bounds alone = problem.bounds;
    tighten(&problem, level, 3);
    ck_assert_mem_eq(alone.lower, problem.bounds.lower,
                     problem.graph.element_count * sizeof(double));
    ck_assert_mem_eq(alone.upper, problem.bounds.upper,
                     problem.graph.element_count * sizeof(double));
    graph_free(&problem.graph);
}

// Y_0 = relu(X_0 + X_1) reaches 2 on the box, and 0.5 under X_0 + X_1 ≤ 0.5.
START_TEST(constraints_on_inputs_are_used) {
    Problem problem = random_mlp(&(Random){1}, (size_t[]){2, 1, 1}, 3, 1);
    for (int n = 1; n < 4; n += 2) {
        static const double ones[] = {1, 1};
        static const double zero = 0;
        problem.graph.nodes[n].dense.weights = ones;
        problem.graph.nodes[n].dense.bias = &zero;
    }
    Term terms[] = {{ROLE_INPUT, 0, 1}, {ROLE_INPUT, 1, 1}};
    require(&problem, (Formula){.expression = {terms, 2, .constant = -0.5}});
    tighten(&problem, (BoundsLevel)_i, 1);
    double upper = problem.bounds.upper[problem.graph.variables[ROLE_OUTPUT][0]];
    ck_assert(upper >= 0.5 && upper < (_i == LEVEL_ALPHA ? 0.6 : 0.5001));
    graph_free(&problem.graph);
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, no_point_leaves_the_bounds_and_the_optimum_stays, 0,
                        5 * SCALE_COUNT);
    tcase_add_loop_test(tests, bounds_do_not_depend_on_the_threads, 0, 4);
    tcase_add_loop_test(tests, constraints_on_inputs_are_used, LEVEL_ALPHA, LEVEL_MILP + 1);
}
